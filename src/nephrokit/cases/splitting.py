"""Divides cases by patient, so that no patient is on both sides of a score."""

from nephrokit.annotations.layers import make_id
from nephrokit.cases.case import Case
from nephrokit.errors import SettingError


def split(cases: list[Case], share: float) -> tuple[list[Case], list[Case]]:
    """Those to train on, and those kept out: as marked, or else a share of the patients."""
    if not 0 <= share < 1:
        raise SettingError("--keep-out is a share of the patients: at least 0, and under 1.")
    if any(case.kept_out is not None for case in cases):
        return [c for c in cases if not c.kept_out], [c for c in cases if c.kept_out]
    patients = shuffled_patients(cases)
    count = min(len(patients) - 1, max(1, round(share * len(patients)))) if share else 0
    out = set(patients[:count])
    return [c for c in cases if c.patient not in out], [c for c in cases if c.patient in out]


def folds(cases: list[Case], count: int) -> list[list[Case]]:
    """What each member of an ensemble leaves out. With too few patients, some leave out none."""
    patients = shuffled_patients(cases)
    if count == 1 or len(patients) == 1:
        return [[] for _ in range(count)]
    return [[case for case in cases if case.patient in patients[n::count]] for n in range(count)]


def shuffled_patients(cases: list[Case]) -> list[str]:
    """By a hash, so that the same patients tend to stay out as a study grows."""
    return sorted({case.patient for case in cases}, key=make_id)
