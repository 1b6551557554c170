"""What an outcome model sees of a slide, and of a patient: features and morphometry."""

import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from nephrokit.annotations.layers import make_id
from nephrokit.cohorts.pooling import pool
from nephrokit.cohorts.sources import measures_in
from nephrokit.job import Job, Result
from nephrokit.outcomes.tiles import Cells, Encoder
from nephrokit.outputs.bundle import write_whole
from nephrokit.progress import Progress


class Described(NamedTuple):
    result: Result
    features: np.ndarray  # their mean over the tissue
    tissue_cells: float


def describe(encoder: Encoder, job: Job, progress: Progress) -> Described:
    return describe_by_cell(encoder, job, progress)[0]


def describe_by_cell(encoder: Encoder, job: Job, progress: Progress) -> tuple[Described, Cells]:
    """Both the morphometry and the cells are kept in the result folder, so a rerun resumes."""
    result = job.run("analyze", progress)
    record = result.record
    key = make_id(encoder.sha256, encoder.grid, record.slide.fingerprint, record.measurement_key)
    stored = result.folder / f".cells-{key}.npz"
    if not stored.is_file():
        found, content = encoder.cells(job.slide, job.settings, progress), io.BytesIO()
        np.savez(content, *found._replace(features=found.features.astype(np.float16)))
        for stale in result.folder.glob(".cells-*.npz"):
            stale.unlink()
        write_whole(stored, content.getvalue())
    with np.load(stored, allow_pickle=False) as arrays:
        cells = Cells(*arrays.values())
    return Described(result, cells.mean, cells.cover.sum()), cells


def by_patient(
    slides: Sequence[Described], patients: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The image features and the measures of all of each patient's tissue."""
    owners, tissue = pd.Series(patients), pd.Series([each.tissue_cells for each in slides])
    sums = (
        pd.DataFrame([each.features for each in slides]).mul(tissue, axis=0).groupby(owners).sum()
    )
    summaries = pd.DataFrame([measures_in(each.result.summary) for each in slides], owners.index)
    return sums.div(tissue.groupby(owners).sum(), axis=0), pool(summaries, owners)


def drawn_by(slides: Sequence[Described]) -> tuple[str, ...]:
    return tuple(
        sorted({by.sha256 for each in slides for by in each.result.record.models.values()})
    )
