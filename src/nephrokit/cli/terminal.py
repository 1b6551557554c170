"""What the commands print. Markup is off, so that file names stay text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console

from nephrokit.progress import Progress

if TYPE_CHECKING:
    from nephrokit.job import Result

output = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal; in a log, a line every half minute."""
    if not errors.is_terminal:
        yield _Lines()
        return
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
    )
    with bars.Progress(
        *columns, console=errors, transient=True, redirect_stdout=output.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda step, done: bar.update(task, description=step, completed=done)


class _Lines:
    def __init__(self) -> None:
        self._printed_at = errors.get_time()

    def __call__(self, step: str, done: float) -> None:
        if errors.get_time() - self._printed_at > 30:
            self._printed_at = errors.get_time()
            errors.print(f"{step} {done:.0%}")


def show(result: Result) -> None:
    record = result.record
    took = "already done" if result.skipped else f"{sum(record.timings_s.values()):.1f} s"
    report = result.folder / "report.html"
    print(f"{record.slide.name} ({took}): {report if record.measurement_key else result.folder}")
    if record.measurement_key:
        summary = result.summary
        names = ("glomeruli", "sclerotic_glomeruli", "tubules", "arteries")
        counts = (f"{summary[n]:,} {n.replace('_', ' ')}" for n in names if summary[n] is not None)
        print(f"  {summary['tissue_area_mm2']:.2f} mm2 of tissue", *counts, sep=", ")
    for warning in record.warnings:
        print(f"  Note: {warning}")


def report(outcome: str, notes: Iterable[str]) -> None:
    print(outcome, *(f"  Note: {note}" for note in notes), sep="\n")


def complain(message: object) -> None:
    errors.print(f"Error: {message}", style="red")
