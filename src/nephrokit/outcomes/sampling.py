"""A sample of each patient's tiles, held in memory for fine-tuning."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nephrokit.outcomes.tiles import Grid, tiles_of
from nephrokit.progress import Progress
from nephrokit.settings import Settings
from nephrokit.slides import open_slide

TILES_A_PATIENT = 32
DRAWS_AN_EPOCH = 8  # for each patient, so that all count alike


class Sample(NamedTuple):
    pixels: np.ndarray
    cover: np.ndarray
    owners: np.ndarray  # each tile's patient, numbered in the order of their ids

    def epoch(self, patients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Shuffled tiles of these patients. One with more tissue is drawn more often."""
        drawn = []
        for mine in (np.flatnonzero(self.owners == patient) for patient in patients):
            tissue = self.cover[mine].sum(axis=(1, 2))
            drawn.append(rng.choice(mine, DRAWS_AN_EPOCH, p=tissue / tissue.sum()))
        return rng.permutation(np.concatenate(drawn))


def sample_tiles(
    slides: Sequence[Path],
    patients: Sequence[str],
    grid: Grid,
    settings: Settings,
    progress: Progress,
) -> Sample:
    rng, counts, ids, rows = np.random.default_rng(0), Counter(patients), sorted(set(patients)), []
    for n, (path, patient) in enumerate(zip(slides, patients, strict=True)):
        progress("Reading tiles", n / len(slides))
        slide = open_slide(path, settings.mpp, settings.override_mpp)
        tiles = tiles_of(slide, grid, settings)
        for chosen in rng.permutation(len(tiles))[: -(-TILES_A_PATIENT // counts[patient])]:
            window, cover = tiles[chosen]
            rows.append((slide.read(window, grid.mpp), cover, ids.index(patient)))
    return Sample(*map(np.array, zip(*rows, strict=True)))
