"""What is asked of a cohort, and what is found."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nephrokit.clinical.patients import left_out
from nephrokit.cohorts.regression import ERRORS
from nephrokit.errors import SettingError


@dataclass(frozen=True)
class Questions:
    group: str | None = None
    colour_by: str | None = None
    features: Sequence[str] = ()
    errors: str = "robust"

    def __post_init__(self) -> None:
        if self.errors not in ERRORS:
            raise SettingError(f"--errors is {', '.join(ERRORS)}, not {self.errors}.")
        if isinstance(self.features, str):
            object.__setattr__(self, "features", [self.features])


@dataclass(frozen=True)
class Cohort:
    tables: dict[str, pd.DataFrame]  # by the name of the CSV file
    notes: list[str]
    species: str
    features: list[str]
    questions: Questions
    radii: dict[str, pd.DataFrame]

    def account(self) -> list[str]:
        """For a terminal or a log."""
        return [
            f"{len(self.tables['patients'])} patients, {len(self.tables['slides'])} slides",
            *left_out(self.tables["unmatched"]),
            *(f"Note: {note}" for note in self.notes),
        ]
