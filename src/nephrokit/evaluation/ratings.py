"""From a table of ratings to the agreement in it."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from nephrokit.clinical import values
from nephrokit.clinical.headers import PATIENT, SLIDE
from nephrokit.clinical.sheet import Sheet, as_text, read_sheet
from nephrokit.errors import TableError
from nephrokit.evaluation.agreement import intraclass, pairwise

RATER = "rater"
MOST_RATERS = 20
_SPELLINGS = {"subject": SLIDE, "case": SLIDE, "observer": RATER, "reader": RATER}


@dataclass(frozen=True)
class Agreement:
    ratings: dict[str, pd.DataFrame]  # by measure: a row a subject, and a column a rater
    tables: dict[str, pd.DataFrame]
    notes: list[str]


def agreement_in(path: Path) -> Agreement:
    """The table has a column for each rater, or a `rater` column and one for each measure."""
    sheet = read_sheet(path, _SPELLINGS)
    rest = [name for name in sheet.headers if name not in (SLIDE, PATIENT, RATER)]
    rated = [name for name in rest if values.is_numeric(sheet.cells[name])]
    ratings = _by_measure(sheet, rated) if rated else {}
    if not (rated and all(2 <= each.shape[1] <= MOST_RATERS for each in ratings.values())):
        raise TableError(
            f"{path} must hold numbers from 2 to {MOST_RATERS} raters: in a column for each, "
            "or in rows with a `rater` column."
        )
    overall = [{"measure": name} | intraclass(each) for name, each in ratings.items()]
    pairs = pd.concat(
        {name: pairwise(each) for name, each in ratings.items()}, names=["measure", None]
    )
    tables = {"icc": pd.DataFrame(overall), "pairs": pairs.reset_index("measure")}
    unused = ", ".join(sheet.headers[name].typed for name in rest if name not in rated)
    return Agreement(
        ratings, tables, [f"Columns left out, as they are not numbers: {unused}."] * bool(unused)
    )


def _by_measure(sheet: Sheet, rated: list[str]) -> dict[str, pd.DataFrame]:
    table = pd.DataFrame({sheet.headers[name].typed: values.numbers(sheet, name) for name in rated})
    table.index = pd.MultiIndex.from_frame(_keys(sheet))
    if RATER in sheet.headers:
        return {str(measure): column.unstack(RATER) for measure, column in table.items()}
    return {"rating": table}


def _keys(sheet: Sheet) -> pd.DataFrame:
    subject = SLIDE if SLIDE in sheet.headers else PATIENT
    keys = sheet.cells[[subject]].map(as_text)
    if RATER in sheet.headers:
        keys[RATER] = values.categories(sheet.cells[RATER])
    for line in keys.index[keys.duplicated() | keys.isna().any(axis=1) | (keys[subject] == "")]:
        raise sheet.error(line, subject, "Each row needs a subject, and may rate it only once.")
    return keys
