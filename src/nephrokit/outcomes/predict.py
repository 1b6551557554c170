"""A trained outcome model on new slides."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nephrokit.batch import all_done, each_slide
from nephrokit.clinical.headers import PATIENT, SLIDE
from nephrokit.clinical.matching import Named
from nephrokit.clinical.patients import ClinicalFile, join, left_out
from nephrokit.job import Job
from nephrokit.outcomes.columns import OUTCOME_COLUMNS
from nephrokit.outcomes.describing import Described, by_patient, describe_by_cell, drawn_by
from nephrokit.outcomes.heat_map import HeatMap
from nephrokit.outcomes.model import OutcomeModel, load_outcome_model
from nephrokit.outputs.bundle import write_bundle
from nephrokit.outputs.pages import render
from nephrokit.outputs.plots import as_data_url
from nephrokit.outputs.tables import as_csv, as_workbook
from nephrokit.progress import Progress, silent
from nephrokit.settings import Settings
from nephrokit.slides import find_slides

PathLike = str | os.PathLike[str]
FILES = ("outcomes.html", "outcomes.csv", "outcomes.xlsx", "heat_map.csv")


@dataclass(frozen=True)
class Prediction:
    outcomes: dict[str, Any]  # its row of outcomes.csv
    notes: list[str]
    described: Described

    @property
    def folder(self) -> Path:
        return self.described.result.folder

    def account(self) -> list[str]:
        """For a terminal or a log."""
        values = [f"{name}: {value:.2g}" for name, value in self.outcomes.items() if name != SLIDE]
        return values + [f"Note: {note}" for note in self.notes]


@dataclass(frozen=True)
class Predictions:
    slides: list[Prediction]
    patients: pd.DataFrame | None  # if a clinical table says whose the slides are
    notes: list[str]


def predict(
    slides: PathLike | Iterable[PathLike],
    model: PathLike | None,
    out: PathLike,
    *,
    clinical: PathLike | None = None,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Predictions:
    """Analyse each slide, and add its outcomes and heat map to its folder in `out`.

    The other keywords are those of `Settings`. If slides fail, `BatchError` is raised at the end.
    """
    loaded, shared = load_outcome_model(model), Settings(**settings)
    paths = find_slides([slides] if isinstance(slides, str | os.PathLike) else slides)
    named = [Named(str(path.absolute())) for path in paths]
    joined = (
        join(ClinicalFile(clinical, columns or {}, sheet).read(), named, ()) if clinical else None
    )
    done = all_done(each_slide(partial(_predict, loaded), paths, Path(out), shared, progress))
    if not joined:
        return Predictions(done, None, [])
    described = [done[n].described for n in joined.of_slides.index]
    patients = loaded.predict(*by_patient(described, joined.of_slides.tolist()))
    patients = patients.rename_axis(PATIENT).reset_index()
    notes = write_bundle(Path(out), "outcomes", {"outcomes_by_patient.csv": as_csv(patients)})
    return Predictions(done, patients, left_out(joined.unmatched) + notes)


def predict_slide(model: OutcomeModel, job: Job, progress: Progress) -> tuple[Prediction, HeatMap]:
    described, cells = describe_by_cell(model.encoder, job, progress)
    progress("Writing", 0)
    table = (
        model.predict(*by_patient([described], [job.slide.name])).rename_axis(SLIDE).reset_index()
    )
    [row], heat_map = table.to_dict("records"), HeatMap.of(job.slide, cells, model)
    notes = list(described.result.record.warnings)
    if model.card.measures and drawn_by([described]) != model.card.measured_by:
        notes.append("Other models drew the outlines that this one learned from. Train it again.")
    page = render(
        "outcomes.html",
        row=row,
        card=model.card,
        columns=OUTCOME_COLUMNS,
        notes=notes,
        picture=as_data_url(heat_map.figure(job.slide), "jpeg"),
    )
    contents = (
        page,
        as_csv(table),
        as_workbook({"outcomes": table}, OUTCOME_COLUMNS),
        as_csv(heat_map.table),
    )
    notes += write_bundle(
        described.result.folder, "outcomes", dict(zip(FILES, contents, strict=True))
    )
    return Prediction(row, notes, described), heat_map


def _predict(model: OutcomeModel, job: Job, progress: Progress) -> Prediction:
    """Without the heat map, which is too large to keep for each of many slides."""
    return predict_slide(model, job, progress)[0]
