"""A task as a process under girder_worker: its arguments, progress, log, cancel and exit status."""

import gc
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from nephrokit.archive.girder import Girder
from nephrokit.archive.jobs import FAILED
from nephrokit.archive.receipt import headline
from nephrokit.archive.spec import API_URL, TOKEN, Spec
from nephrokit.archive.task import Task
from nephrokit.errors import NephrokitError, SettingError, explained
from nephrokit.run import Products

# Where each step starts and ends on the job's one bar. In any other, the bar waits.
_SPANS = {
    "Fetching the slide": (0.0, 0.06),
    "Finding tissue": (0.06, 0.1),
    "Outlining regions": (0.1, 0.14),
    "Outlining glomeruli": (0.14, 0.27),
    "Outlining tubules": (0.27, 0.6),
    "Measuring": (0.6, 0.7),
    "Writing": (0.7, 0.77),
    "Uploading files": (0.77, 0.8),
    "Posting layers": (0.8, 1.0),
    "Done": (1.0, 1.0),
}


def run_task(
    name: str, xml: str, work: Callable[[Task], Products], arguments: Sequence[str]
) -> int:
    gc.set_threshold(100_000)  # outlines are many small objects, and form no cycles
    # Cancel sends SIGTERM. As an exception, it lets the task withdraw what it has posted.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    spec, bar = Spec(xml), _Bar()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            made = _run(name, spec, work, arguments, Path(scratch), bar)
        except Exception as error:
            if not isinstance(error, NephrokitError | OSError):
                traceback.print_exc()
            cause = spec.in_labels(explained(error).replace(f"{scratch}/", ""))
            bar.show(cause)
            _log(FAILED + cause)
            return 1
    bar("Done", 1)
    _log(f"Analysed {made.record.slide.name} on the {made.record.device} device.")
    for measure, value in headline(made.morphometry.summary if made.morphometry else {}).items():
        _log(f"  {measure}: {value:g}")
    for note in made.record.warnings:
        _log(f"Note: {note}")
    return 0


def _run(
    name: str,
    spec: Spec,
    work: Callable[[Task], Products],
    arguments: Sequence[str],
    scratch: Path,
    bar: "_Bar",
) -> Products:
    parameters = spec.parse(arguments)
    if not (parameters[API_URL] and parameters[TOKEN]):
        raise SettingError(f"Submit {API_URL} and {TOKEN} blank, and the archive fills them in.")
    girder = Girder(parameters[API_URL])
    girder.setToken(parameters[TOKEN])
    try:
        return work(Task(girder, name, parameters, scratch, bar))
    finally:
        girder.revoke_job_token()


class _Bar:
    def __init__(self) -> None:
        self._step, self._position, self._shown_at = "", 0.0, 0.0

    def __call__(self, step: str, done: float) -> None:
        start, end = _SPANS.get(step, (0, 0))
        self._position = max(self._position, start + done * (end - start))
        if step != self._step or time.monotonic() - self._shown_at > 0.5:
            self._step, self._shown_at = step, time.monotonic()
            self.show(step)

    def show(self, comment: str) -> None:
        # One write, since the worker reads the tags a chunk at a time.
        sys.stdout.write(
            f"<filter-progress>{self._position:.3f}</filter-progress>"
            f"<filter-comment>{escape(comment)}</filter-comment>\n"
        )
        sys.stdout.flush()


def _log(line: str) -> None:
    """On stderr, where the worker does not look for tags in a slide's name."""
    print(line, file=sys.stderr, flush=True)
