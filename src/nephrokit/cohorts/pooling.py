"""Pools a patient's slides into the measures that one slide of all that tissue would have."""

import re

import numpy as np
import pandas as pd

_AMOUNT = re.compile(
    r"(?!.*(mean|sd_|share|per_|ratio))"
    r"(.*_area_mm2|(.*_)?(glomeruli|tubules|arteries|arterioles|capsules|podocytes|nuclei))"
)
# What a measure is an average over, by the first pattern in its name: a sum of products of columns.
_OVER = {
    r"glomerulus_to_tubule|of_cortical_tubules": ["cortex_area_mm2 tubular_share_of_cortex"],
    r"of_cortex|per_cortical": ["cortex_area_mm2"],
    r"of_medulla|per_medullary": ["medulla_area_mm2"],
    r"nephron_profiles": ["cortex_area_mm2", "medulla_area_mm2"],
    r"glomerulosclerosis": ["glomeruli", "sclerotic_glomeruli"],
    r"podocyte_density": ["glomeruli mean_glomerular_area_um2"],
    r"sclerotic_glomerul": ["sclerotic_glomeruli"],
    r"glomerul|tuft|podocyte": ["glomeruli"],
    r"cortical_tubular": ["cortical_tubules"],
    r"medullary_tubular": ["medullary_tubules"],
    r"arterial|luminal": ["arteries"],
    r"": ["tissue_area_mm2"],
}


def is_amount(name: str) -> bool:
    """Counts and areas add up. They tell how much was sampled, and not what the kidney is like."""
    return bool(_AMOUNT.fullmatch(name))


def pool(slides: pd.DataFrame, patients: pd.Series) -> pd.DataFrame:
    """A row a patient. A slide's intervals have no meaning for the patient, and are dropped."""
    names = [name for name in slides if not name.endswith(("_ci_low", "_ci_high"))]
    return pd.DataFrame({name: _pooled(slides, name, patients) for name in names})


def _pooled(slides: pd.DataFrame, name: str, patients: pd.Series) -> pd.Series:
    column = slides[name]
    if is_amount(name):
        return column.groupby(patients).sum(min_count=1)
    weights = _weights(slides, name)
    mean = name.replace("sd_", "mean_", 1)
    if name.startswith("sd_") and mean in slides and weights.notna().all():
        return _pooled_sd(column, slides[mean], weights, patients)
    if name == "glomerular_volume_um3":  # a power of the mean area
        return _mean(column.clip(0) ** (2 / 3), weights, patients) ** 1.5
    return _mean(column, weights, patients)


def _weights(slides: pd.DataFrame, name: str) -> pd.Series:
    terms = next(terms for pattern, terms in _OVER.items() if re.search(pattern, name))
    products = [slides.reindex(columns=term.split()).prod(axis=1, skipna=False) for term in terms]
    return pd.concat(products, axis=1).sum(axis=1, min_count=1)


def _mean(column: pd.Series, weights: pd.Series, patients: pd.Series) -> pd.Series:
    """A patient's slides count equally if the weight of one is unknown."""
    unknown = (column.notna() & ~(weights > 0)).groupby(patients).transform("any")
    weights = weights.mask(unknown, 1).where(column.notna())
    shares = weights / weights.groupby(patients).transform("sum")
    return (column * shares).groupby(patients).sum(min_count=1)


def _pooled_sd(sd: pd.Series, mean: pd.Series, count: pd.Series, patients: pd.Series) -> pd.Series:
    apart = mean - patients.map(_mean(mean, count, patients))
    squares = ((count - 1) * sd**2).mask(count <= 1, 0) + (count * apart**2).fillna(0)
    counted = count.where(squares.notna()).groupby(patients).sum()
    pooled = np.sqrt(squares.groupby(patients).sum() / (counted - 1).where(counted > 1))
    return pooled.fillna(sd.groupby(patients).mean())
