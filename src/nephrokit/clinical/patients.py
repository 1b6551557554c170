"""A clinical table as a row a patient, checked, in our units, and joined to the slides."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from nephrokit.clinical import values
from nephrokit.clinical.headers import (
    AGE,
    CREATININE,
    EGFR,
    EVENT,
    FIBROSIS,
    FOLLOW_UP,
    PATIENT,
    PROTEINURIA,
    SEX,
    SITE,
    SLIDE,
    snake_case,
)
from nephrokit.clinical.matching import Named, id_key, match
from nephrokit.clinical.sheet import Sheet, as_text, read_sheet
from nephrokit.errors import SettingError, TableError

FEMALE, MALE = "F", "M"
ADULT_YEARS = 18
_SEXES = dict.fromkeys(("f", "female", "w", "woman"), FEMALE) | dict.fromkeys(
    ("m", "male", "man"), MALE
)
_EVENTS = dict.fromkeys(("1", "yes", "y", "true", "event"), 1.0) | dict.fromkeys(
    ("0", "no", "n", "false", "censored"), 0.0
)
# The least and most that can be true, and the usual reason for another value.
_PLAUSIBLE = {
    AGE: (0, 120, ""),
    CREATININE: (0.05, 30, ' For µmol/L, say so in the header, as in "creatinine_umol_l".'),
    EGFR: (0, 300, ""),
    PROTEINURIA: (0, 60, ' For mg a day, say so in the header, as in "proteinuria_mg_day".'),
    FOLLOW_UP: (0, 60, ' For months or days, say so in the header, as in "follow_up_months".'),
    FIBROSIS: (0, 100, ""),
}


@dataclass(frozen=True)
class ClinicalFile:
    path: str | os.PathLike[str]
    columns: Mapping[str, str] = field(default_factory=dict)  # the user's headers, to ours
    sheet: str | None = None

    def read(self) -> Sheet:
        return read_sheet(Path(self.path), self.columns, self.sheet)


@dataclass(frozen=True)
class Patients:
    table: pd.DataFrame  # by patient
    of_slides: pd.Series  # the patient, by the index of each slide that has one
    unmatched: pd.DataFrame  # name and reason
    notes: list[str]


def left_out(unmatched: pd.DataFrame) -> list[str]:
    return [f"Left out: {name}: {reason}" for name, reason in unmatched.to_numpy()]


def join(
    sheet: Sheet, slides: Sequence[Named], used: Collection[str], group: str | None = None
) -> Patients:
    """A fault in a `used` column is an error. Other columns are not read.

    The `group` column holds labels, even if they are numbers.
    """
    lines = match(sheet, slides)
    ids = sheet.cells[SLIDE if SLIDE in sheet.headers else PATIENT].map(as_text)
    if not lines:
        raise TableError(
            f'No row of {sheet.file} fits a slide: it has ids like "{ids.iloc[0]}", and the slides '
            f'have names like "{slides[0].path or slides[0].patient}". Give it a column `slide`.'
        )
    unmatched = [
        (slide.path or slide.patient, "no row in the clinical table")
        for n, slide in enumerate(slides)
        if n not in lines
    ] + [
        (name or "(no id)", f"line {line} of the clinical table has no slide")
        for line, name in ids.drop(list(set(lines.values()))).items()
    ]
    patients = _patient_ids(sheet, set(lines.values()))
    # A patient's values may stand only in the row of a slide that is not here.
    sheet = replace(sheet, cells=sheet.cells.loc[patients.index])
    table = pd.DataFrame(index=pd.Index(sorted(set(patients)), name=PATIENT))
    for name in (name for name in sheet.headers if name in used and name not in (SLIDE, PATIENT)):
        table[name] = _by_patient(sheet, _read(sheet, name, group).rename(name), patients)
    table = table[sorted(table)]
    return Patients(
        table,
        pd.Series({n: patients[line] for n, line in sorted(lines.items())}),
        pd.DataFrame(unmatched, columns=["name", "reason"]),
        _notes(sheet, table),
    )


def with_egfr(table: pd.DataFrame) -> pd.DataFrame:
    """CKD-EPI 2021, in mL/min/1.73 m2, for adults. It replaces any that the table gave."""
    if not {AGE, SEX, CREATININE} <= set(table):
        return table
    female = table[SEX] == FEMALE
    ratio = table[CREATININE] / np.where(female, 0.7, 0.9)
    egfr = (
        142
        * np.minimum(ratio, 1) ** np.where(female, -0.241, -0.302)
        * np.maximum(ratio, 1) ** -1.2
        * 0.9938 ** table[AGE]
        * np.where(female, 1.012, 1)
    )
    return table.assign(**{EGFR: egfr.where((table[AGE] >= ADULT_YEARS) & table[SEX].notna())})


def column_mapping(pairs: Sequence[str]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if pair.strip() and "=" not in pair]:
        raise SettingError(f'--column takes YOURS=OURS, as in "Centre=site", not "{malformed[0]}".')
    return dict(pair.rsplit("=", 1) for pair in pairs if pair.strip())


def _patient_ids(sheet: Sheet, matched: set[int]) -> pd.Series:
    """By line, for the patients who have a slide, each in one spelling."""
    if PATIENT not in sheet.headers:
        return sheet.cells.loc[sorted(matched), SLIDE].map(as_text)
    typed = sheet.cells[PATIENT].map(as_text)
    for line in sorted(matched):
        if values.is_missing(typed[line]):
            raise sheet.error(line, PATIENT, "Each slide needs its patient: fill in every row.")
    keys = typed.map(id_key)
    return typed.groupby(keys).transform("min")[keys.isin(keys[sorted(matched)])]


def _by_patient(sheet: Sheet, column: pd.Series, patients: pd.Series) -> pd.Series:
    name, column = column.name, column.dropna()
    first = column.groupby(patients).transform("first")
    for line in column.index[column != first]:
        raise sheet.error(
            line,
            name,
            f'Another row of patient {patients[line]} has "{as_text(first[line])}". '
            "Make them agree.",
        )
    return column.groupby(patients).first()


def _read(sheet: Sheet, name: str, group: str | None) -> pd.Series:
    if name == SEX:
        return values.coded(sheet, name, _SEXES, "Write F or M: codes differ between studies.")
    if name == EVENT:
        return values.coded(sheet, name, _EVENTS, "Write 1 for an event, 0 if censored.").astype(
            float
        )
    if name in _PLAUSIBLE:
        return _plausible(sheet, name)
    if name not in (SITE, group) and values.is_numeric(sheet.cells[name]):
        return values.numbers(sheet, name)
    return values.categories(sheet.cells[name])


def _plausible(sheet: Sheet, name: str) -> pd.Series:
    column, (least, most, advice) = values.numbers(sheet, name), _PLAUSIBLE[name]
    for line in column.index[(column < least) | (column > most)]:
        raise sheet.error(line, name, f"As {name}, it must be from {least} to {most}.{advice}")
    if name == FIBROSIS and 0 < column.max() <= 1 and (column % 1).any():
        raise sheet.error(column.idxmax(), name, "All are at most 1: write 30 for 30%, not 0.3.")
    return column


def _notes(sheet: Sheet, table: pd.DataFrame) -> list[str]:
    notes = [
        f"{name} is missing for {count} of {len(table)} patients."
        for name, count in table.isna().sum().items()
        if count
    ]
    if CREATININE in table and not snake_case(sheet.headers[CREATININE].typed).endswith("l"):
        unit_is_assumed = sheet.headers[CREATININE].factor == 1
        notes += [f'"{sheet.headers[CREATININE].typed}" is read as mg/dL.'] * unit_is_assumed
    if PATIENT not in sheet.headers:
        notes.append("The table has no column `patient`, so each row counts as one patient.")
    return notes
