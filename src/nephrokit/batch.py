"""Runs a job on each of many slides. One bad slide fails by name, and the rest finish."""

import gc
import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nephrokit.analyses.compartments import choose_models
from nephrokit.errors import NephrokitError, SettingError, explained
from nephrokit.inference.card import Model
from nephrokit.job import Job, Result, Verb
from nephrokit.progress import Progress, silent, titled
from nephrokit.settings import Settings
from nephrokit.slides import Slide, find_slides, open_slide

SlideLike = Slide | str | os.PathLike[str]
Done = TypeVar("Done")
Work = Callable[[Job, Progress], Done]


@dataclass(frozen=True)
class Failure:
    slide: Path
    error: Exception

    def __str__(self) -> str:
        cause = explained(self.error)
        return cause if str(self.slide) in cause else f"{self.slide}: {cause}"


class BatchError(NephrokitError):
    """Some slides failed. The others finished, and are in `results`."""

    def __init__(self, failures: list[Failure], results: list[Any]) -> None:
        super().__init__("\n".join(map(str, failures)))
        self.failures, self.results = failures, results


def analyze(
    slides: SlideLike | Iterable[SlideLike],
    out: str | os.PathLike[str],
    *,
    progress: Progress = silent,
    **settings: Any,
) -> list[Result]:
    """Segment, measure and report on slides or folders of them, into `out/<slide's file name>/`.

    The keywords are those of `Settings`. If slides fail, `BatchError` is raised at the end.
    """
    given = [slides] if isinstance(slides, Slide | str | os.PathLike) else slides
    return all_done(run_batch("analyze", given, Path(out), Settings(**settings), progress))


def all_done(batch: Iterable[Done | Failure]) -> list[Done]:
    outcomes = list(batch)
    results = [outcome for outcome in outcomes if not isinstance(outcome, Failure)]
    if failures := [outcome for outcome in outcomes if isinstance(outcome, Failure)]:
        raise BatchError(failures, results) from failures[0].error
    return results


def run_batch(
    verb: Verb, given: Iterable[SlideLike], out: Path, settings: Settings, progress: Progress
) -> Iterator[Result | Failure]:
    return each_slide(partial(_run_verb, verb), given, out, settings, progress)


def each_slide(
    work: Work[Done], given: Iterable[SlideLike], out: Path, settings: Settings, progress: Progress
) -> Iterator[Done | Failure]:
    """Here, or on the workers of `settings.scheduler`, to which `work` is sent as a pickle."""
    given = list(given)
    slides: list[Slide | Path] = [each for each in given if isinstance(each, Slide)]
    slides += find_slides(each for each in given if not isinstance(each, Slide))
    if settings.annotations and len(slides) != 1:
        raise SettingError(f"--annotations are for one slide, and {len(slides)} were given.")
    models = list(choose_models(settings.models).values())
    out.mkdir(parents=True, exist_ok=True)
    if settings.scheduler:
        yield from _on_cluster(work, slides, out, settings, models, progress)
        return
    for number, each in enumerate(slides, 1):
        path = each if isinstance(each, Path) else each.path
        title = f"{path.name} ({number} of {len(slides)})" if len(slides) > 1 else path.name
        try:
            yield work(_job(each, out, settings, models), titled(progress, title))
        except Exception as error:  # whatever the cause, the other slides are still wanted
            traceback.clear_frames(error.__traceback__)  # they hold the slide's pixels
            yield Failure(path, error)
        if number < len(slides):
            gc.collect()  # large-image's sources form cycles, which keep their files and caches


def _run_verb(verb: Verb, job: Job, progress: Progress) -> Result:
    return job.run(verb, progress)


def _on_cluster(
    work: Work[Done],
    slides: list[Slide | Path],
    out: Path,
    settings: Settings,
    models: list[Model],
    progress: Progress,
) -> Iterator[Done | Failure]:
    from nephrokit.cluster import on_workers

    paths = [each for each in slides if isinstance(each, Path)]
    if len(paths) < len(slides):
        raise SettingError("With a scheduler, give the slides' paths: each worker opens its own.")
    # A worker has another working folder.
    portable = replace(settings, annotations=[Path(f).absolute() for f in settings.annotations])
    remote = partial(_on_worker, work, out.absolute(), portable, models)
    outcomes = on_workers(remote, paths, out, str(settings.scheduler), progress)
    for path, outcome in zip(paths, outcomes, strict=True):
        yield Failure(path, outcome) if isinstance(outcome, Exception) else outcome


def _on_worker(
    work: Work[Done], out: Path, settings: Settings, models: list[Model], slide: Path, cores: int
) -> Done:
    settings = replace(settings, scheduler=None, workers=settings.workers or cores)
    try:
        return work(_job(slide, out, settings, models), silent)
    finally:
        gc.collect()


def _job(slide: Slide | Path, out: Path, settings: Settings, models: list[Model]) -> Job:
    if isinstance(slide, Path):
        slide = open_slide(slide, settings.mpp, settings.override_mpp)
    return Job(slide, out, settings, models)
