"""`evaluate` and `agreement`, from files on a disk to files on a disk."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from nephrokit.analyses.checks import require_on_slide
from nephrokit.annotations import Layers, read_annotations
from nephrokit.cases import Case, Labelled, find_cases
from nephrokit.cases.folder import case_of
from nephrokit.cases.index import Row
from nephrokit.cases.pairing import AnnotationFiles
from nephrokit.errors import AnnotationError, SettingError
from nephrokit.evaluation import pages, study
from nephrokit.evaluation.ratings import Agreement, agreement_in
from nephrokit.outputs.bundle import write_bundle
from nephrokit.progress import Progress, silent
from nephrokit.settings import Settings

PathLike = str | os.PathLike[str]


def evaluate(
    data: PathLike,
    out: PathLike | None = None,
    *,
    annotations: PathLike | None = None,
    models: Sequence[PathLike] = (),
    predictions: Sequence[PathLike] = (),
    species: str = "human",
    mpp: float | None = None,
    layer_names: Mapping[str, str] | None = None,
    device: str = "auto",
    workers: int | None = None,
    progress: Progress = silent,
) -> study.Evaluation:
    """Score `models` and stored `predictions` against the annotations in the folder `data`.

    `data` may also be one slide, with its true `annotations`. With nothing else to score, the
    shipped models are scored. If the folder's index keeps slides out of training, only those count.
    """
    settings = Settings(species, layer_names=layer_names or {}, device=device, workers=workers)
    cases, notes = _cases(Path(data), annotations, mpp, settings)
    stored = [(Path(each), partial(_stored, _finder(Path(each)))) for each in predictions]
    candidates = study.named([*study.model_candidates(models, not stored), *stored])
    result = study.score(cases, candidates, settings, progress)
    result = replace(result, notes=[*notes, *result.notes])
    if out is not None:
        files = pages.evaluation_files(result) | pages.error_files(result)
        result.notes.extend(write_bundle(Path(out), "evaluation", files))
    return result


def agreement(ratings: PathLike, out: PathLike | None = None) -> Agreement:
    """ICC, weighted kappa, Spearman's correlation and limits of agreement, from a table."""
    result = agreement_in(Path(ratings))
    if out is not None:
        result.notes.extend(write_bundle(Path(out), "agreement", pages.agreement_files(result)))
    return result


def _cases(
    data: Path, annotations: PathLike | None, mpp: float | None, settings: Settings
) -> tuple[list[Case], list[str]]:
    if data.is_file() != bool(annotations):
        raise SettingError("Give a folder of annotated slides, or one slide with --annotations.")
    if annotations:
        row = Row(data, annotations=Path(annotations))
        return [case_of(row, data.name, mpp, settings.layer_names)], []
    cases, notes = find_cases(data, mpp, settings.layer_names)
    if not cases:
        raise AnnotationError(" ".join([f"{data} holds no annotated slide.", *notes]))
    if kept_out := [case for case in cases if case.kept_out]:
        return kept_out, [f"Only the {len(kept_out)} slides that are not for training are scored."]
    return cases, notes


def _finder(predictions: Path) -> Callable[[Path], Path | None]:
    if not predictions.exists():
        raise AnnotationError(f"{predictions} does not exist.")
    return (lambda _: predictions) if predictions.is_file() else AnnotationFiles(predictions).of


def _stored(
    find: Callable[[Path], Path | None],
    case: Case,
    labelled: Labelled,
    settings: Settings,
    _: Progress,
) -> Layers:
    slide = labelled.slide
    if not (file := find(slide.path)):
        raise AnnotationError(f"The predictions have no file for {case.name}.")
    layers = read_annotations(
        file, names=settings.layer_names, slide_px=slide.size_px, as_drawn=True
    )
    require_on_slide(slide.name, slide.size_px, layers)
    return layers
