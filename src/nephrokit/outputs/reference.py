"""The ranges that a report sets beside a slide's measures: a cohort's own, or published ones.

Those are from Table 1 of "Correlating Deep Learning-Based Automated Reference Kidney
Histomorphometry with Patient Demographics and Creatinine".
"""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from nephrokit.errors import SettingError, one_line


class Reference(BaseModel):
    format_version: Literal[1] = 1
    source: str
    species: str
    ranges: dict[str, tuple[FiniteFloat, FiniteFloat]]  # mean and SD


def read_reference(file: str | os.PathLike[str], species: str) -> Reference:
    try:
        reference = Reference.model_validate_json(Path(file).read_text("utf-8-sig"))
    except ValueError as error:
        raise SettingError(
            f"{file} is not the reference.json of `nephrokit cohort`: {one_line(error)}."
        ) from error
    if reference.species != species:
        raise SettingError(f"{file} is for {reference.species} kidney, but --species is {species}.")
    return reference


HEALTHY_ADULTS = {
    "glomeruli_per_cortical_mm2": (2.51, 0.72),
    "sclerotic_glomeruli_per_cortical_mm2": (0.20, 0.17),
    "glomerular_share_of_cortex": (0.05, 0.01),
    "mean_glomerular_area_um2": (19_487, 4_134),
    "sd_glomerular_area_um2": (9_350, 3_242),
    "mean_glomerular_radius_um": (65.39, 7.33),
    "sd_glomerular_radius_um": (17.27, 2.93),
    "mean_sclerotic_glomerular_area_um2": (8_188, 1_713),
    "sd_sclerotic_glomerular_area_um2": (3_804, 1_751),
    "mean_sclerotic_glomerular_radius_um": (42.51, 4.72),
    "sd_sclerotic_glomerular_radius_um": (10.59, 3.37),
    "glomerulosclerosis_ratio": (0.07, 0.06),
    "tubules_per_cortical_mm2": (175.10, 43.57),
    "tubular_share_of_cortex": (0.51, 0.08),
    "mean_cortical_tubular_area_um2": (3_084, 885),
    "sd_cortical_tubular_area_um2": (3_481, 1_719),
    "mean_cortical_tubular_radius_um": (20.13, 2.62),
    "sd_cortical_tubular_radius_um": (7.55, 1.33),
    "glomerulus_to_tubule_ratio": (0.09, 0.02),
    "arteries_per_cortical_mm2": (5.97, 1.82),
    "arterial_share_of_cortex": (0.04, 0.02),
    "mean_luminal_ratio": (0.27, 0.06),
}
PUBLISHED = Reference(
    source="79 healthy adults' PAS nephrectomy sections, outlined by another network",
    species="human",
    ranges=HEALTHY_ADULTS,
)
