"""`nephrokit dsa`: the commands that script a Digital Slide Archive."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nephrokit
from nephrokit.cli import options, terminal
from nephrokit.errors import SettingError

if TYPE_CHECKING:
    from nephrokit.archive.jobs import Job

app = typer.Typer(
    help="Script a Digital Slide Archive. The API key is read from GIRDER_API_KEY.",
    no_args_is_help=True,
)

Url = Annotated[str | None, typer.Option(help="The archive's API; GIRDER_API_URL by default.")]
Targets = Annotated[
    list[str],
    typer.Argument(metavar="TARGET", help="Items, folders or collections: ids, paths or pages."),
]


@app.command()
def register(
    image: Annotated[str, typer.Argument(help="A Docker image, such as nephrokit:0.1.0.")],
    folder: Annotated[str | None, typer.Option(help="In place of the task folder.")] = None,
    pull: Annotated[bool, typer.Option("--pull", help="Even if the server has it.")] = False,
    url: Url = None,
) -> None:
    """Add the image's tasks to the Analyses menu. Needs an admin's key."""
    print(f"Registered: {', '.join(nephrokit.Archive(url).register(image, folder, pull=pull))}")


@app.command()
def submit(
    task: Annotated[str, typer.Argument(help="Such as KidneyReport.")],
    targets: Targets,
    species: Annotated[str | None, typer.Option(metavar="human|mouse|rat")] = None,
    mpp: options.Mpp = None,
    region: options.Region = None,
    others: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Another parameter of the task."),
    ] = None,
    image: Annotated[str | None, typer.Option(help="The last registered by default.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Also the slides that are done.")] = False,
    wait: Annotated[bool, typer.Option(help="Until the jobs end.")] = True,
    url: Url = None,
) -> None:
    """Run a task on each slide that is not done yet."""
    shared = {"species": species, "mpp": mpp, "region": region}
    parameters: dict[str, Any] = {name: v for name, v in shared.items() if v is not None}
    for name, is_pair, value in (pair.partition("=") for pair in others or []):
        if not is_pair:
            raise SettingError(f'--set takes NAME=VALUE, not "{name}".')
        parameters[name.strip()] = value
    archive = nephrokit.Archive(url)
    with terminal.progress_bar() as progress:
        jobs = archive.submit(
            task, targets, image=image, again=again, progress=progress, **parameters
        )
        if wait:
            jobs = archive.wait(jobs, progress)
    _conclude(jobs)


@app.command("wait")
def wait_for(
    jobs: Annotated[list[str], typer.Argument(metavar="JOB", help="Ids of jobs or batches.")],
    url: Url = None,
) -> None:
    """Wait for jobs, and report each slide of a batch."""
    with terminal.progress_bar() as progress:
        ended = nephrokit.Archive(url).wait(jobs, progress)
    _conclude(ended)


@app.command()
def collect(
    targets: Targets,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Ending in .csv or .xlsx.")],
    url: Url = None,
) -> None:
    """Gather the slides' summaries in one table."""
    from nephrokit.archive.collecting import COLLECTED_COLUMNS
    from nephrokit.outputs.tables import as_csv, as_workbook

    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise SettingError(f"--out must end in .csv or .xlsx, and {out} does not.")
    with terminal.progress_bar() as progress:
        table = nephrokit.Archive(url).collect(targets, progress)
    out.parent.mkdir(parents=True, exist_ok=True)
    is_csv = out.suffix.lower() == ".csv"
    out.write_bytes(as_csv(table) if is_csv else as_workbook({"summary": table}, COLLECTED_COLUMNS))
    print(f"{out}: {_tally(table['status'].tolist())}")


def _conclude(jobs: list[Job]) -> None:
    for job in jobs:
        if job.status in ("failed", "cancelled"):
            terminal.complain(f"{job.name} {job.status}. {job.cause}".strip())
        else:
            print(f"{job.name}: {job.status}", *[f"as job {job.id}"] * (job.status == "running"))
    print(_tally([job.status for job in jobs]))
    raise typer.Exit(0 if all(job.ok or job.status == "running" for job in jobs) else 1)


def _tally(statuses: list[Any]) -> str:
    return ", ".join(f"{count} {status}" for status, count in Counter(statuses).items())
