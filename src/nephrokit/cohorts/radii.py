"""Each patient's distribution of radii."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from nephrokit import parallel
from nephrokit.analyses.regions import CORTEX, MEDULLA
from nephrokit.annotations import Layer
from nephrokit.cohorts.sources import Measured
from nephrokit.errors import TableError
from nephrokit.progress import Progress

STEP_UM, BINS = 0.25, 800
RADII_UM = (np.arange(BINS) + 0.5) * STEP_UM
LEAST_OBJECTS = 3
_KINDS = {
    "Cortical tubules": Layer.TUBULES,
    "Viable glomeruli": Layer.GLOMERULI,
    "Sclerotic glomeruli": Layer.SCLEROTIC,
}
_TYPES = {"layer": "category", "region": "category", "radius_um": float}


def densities(
    slides: Sequence[Measured], patients: pd.Series, progress: Progress
) -> dict[str, pd.DataFrame]:
    """For each kind of object, a kernel density over `RADII_UM` for each patient who has some."""
    counts = np.zeros((len(slides), len(_KINDS), BINS))
    for n, histograms in enumerate(parallel.in_order(_histograms, slides, None)):
        progress("Reading objects", n / len(slides))
        counts[n] = histograms
    found = {}
    for n, kind in enumerate(_KINDS):
        pooled = pd.DataFrame(counts[:, n]).groupby(patients.to_numpy()).sum()
        pooled = pooled[pooled.sum(axis=1) >= LEAST_OBJECTS]
        if len(pooled):
            found[kind] = pd.DataFrame(map(_smoothed, pooled.to_numpy()), pooled.index)
    return found


def _histograms(slide: Measured) -> np.ndarray:
    counts = np.zeros((len(_KINDS), BINS))
    if not (content := slide.objects_csv()):
        return counts
    try:
        objects = pd.read_csv(io.BytesIO(content), usecols=list(_TYPES), dtype=_TYPES)
    except ValueError as error:
        raise TableError(
            f"The objects.csv of {slide.slide.path} is damaged. Analyse it again."
        ) from error
    region, radii = objects["region"], objects["radius_um"].to_numpy()
    for n, layer in enumerate(_KINDS.values()):
        placed = region == CORTEX if layer == Layer.TUBULES else region != MEDULLA
        chosen = radii[(objects["layer"] == layer.value).to_numpy() & placed.to_numpy()]
        counts[n] = np.histogram(chosen, BINS, (0, BINS * STEP_UM))[0]
    return counts


def _smoothed(counts: np.ndarray) -> np.ndarray:
    """With Scott's bandwidth."""
    sd_um = np.sqrt(np.cov(RADII_UM, fweights=counts.astype(int)))
    bandwidth_um = max(sd_um * counts.sum() ** -0.2, STEP_UM)
    return np.asarray(gaussian_filter1d(counts, bandwidth_um / STEP_UM) / counts.sum() / STEP_UM)
