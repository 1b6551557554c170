"""Every outcome is one or more yes-or-no questions, so one kind of model serves for all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from nephrokit.clinical.headers import (
    AGE,
    CREATININE,
    EGFR,
    EVENT,
    FIBROSIS,
    FOLLOW_UP,
    PROTEINURIA,
    SEX,
)
from nephrokit.clinical.patients import FEMALE, MALE
from nephrokit.outputs.columns import Column

USED_COLUMNS = (AGE, SEX, CREATININE, EGFR, PROTEINURIA, FOLLOW_UP, EVENT, FIBROSIS)
STAGE, RAISED, NEPHROTIC = "ckd_stage", "raised_creatinine", "nephrotic_proteinuria"
STAGES = {
    "ckd_stage_2_or_more": 90,
    "ckd_stage_3_or_more": 60,
    "ckd_stage_4_or_more": 30,
    "ckd_stage_5": 15,
}
SURVIVALS = {"survival_1_year": 1, "survival_3_years": 3, "survival_5_years": 5}
NORMAL_CREATININE_MG_DL = {FEMALE: 1.1, MALE: 1.3}
NEPHROTIC_G_DAY = 3.5
LEAST_OF_EACH = 5  # patients with either answer

QUESTIONS = {
    **{
        name: Column(
            f"CKD stage {name.removeprefix('ckd_stage_').replace('_', ' ')}",
            f"Probability of an eGFR under {egfr}",
        )
        for name, egfr in STAGES.items()
    },
    RAISED: Column("Raised creatinine", "Probability of over 1.3 mg/dL in a man, 1.1 in a woman"),
    NEPHROTIC: Column("Nephrotic proteinuria", "Probability of over 3.5 g a day"),
    **{
        name: Column(f"{years}-year renal survival", f"Probability of no event by year {years}")
        for name, years in SURVIVALS.items()
    },
}


@dataclass(frozen=True)
class Answers:
    """A row a patient and a column a question. An unknown answer has no weight."""

    truth: pd.DataFrame
    weights: pd.DataFrame

    @classmethod
    def of(cls, patients: pd.DataFrame) -> "Answers":
        given = patients.reindex(columns=USED_COLUMNS)
        limit = given[SEX].map(NORMAL_CREATININE_MG_DL).astype(float)
        margins = {name: egfr - given[EGFR] for name, egfr in STAGES.items()}
        margins |= {
            RAISED: given[CREATININE] - limit,
            NEPHROTIC: given[PROTEINURIA] - NEPHROTIC_G_DAY,
        }
        # Rounded, so that a value on the limit stays there through a change of unit.
        truth = (
            pd.DataFrame(margins).round(9).apply(lambda m: (m > 0).astype(float).where(m.notna()))
        )
        weights = truth.notna().astype(float)
        followed = given[[FOLLOW_UP, EVENT]].dropna().round(9)
        for name, years in SURVIVALS.items():
            truth[name], weights[name] = _survival(followed[FOLLOW_UP], followed[EVENT] == 1, years)
        return cls(truth, weights.fillna(0))

    @property
    def learnable(self) -> list[str]:
        rarer = np.minimum((self.truth == 0).sum(), (self.truth == 1).sum())
        return list(self.truth.columns[rarer >= LEAST_OF_EACH])

    def modelled(self) -> "Answers":
        """The learnable questions. A stage needs all of its own, even those that are rare."""
        names = set(self.learnable)
        names |= set(STAGES) if names & set(STAGES) else set()
        ordered = [name for name in QUESTIONS if name in names]
        return Answers(self.truth[ordered], self.weights[ordered])

    def of_rows(self, rows: np.ndarray) -> "Answers":
        return Answers(self.truth.iloc[rows], self.weights.iloc[rows])


def probabilities(logits: pd.DataFrame) -> pd.DataFrame:
    """Survival never rises with time, nor the chance of reaching a stage with the stage."""
    table = expit(logits)
    for series in (STAGES, SURVIVALS):
        names = list(table.filter(series))
        table[names] = table[names].cummin(axis=1)
    return table


def stage_of(table: pd.DataFrame) -> pd.Series:
    """From answers, the stage; from probabilities, its median."""
    steps = table[list(STAGES)]
    return (1 + (steps > 0.5).sum(axis=1)).where(steps.notna().all(axis=1)).astype("Int64")


def _survival(years: pd.Series, event: pd.Series, horizon: float) -> tuple[pd.Series, pd.Series]:
    """Those censored before the horizon are unknown. The others stand for them too, each weighted
    by the inverse of the Kaplan-Meier chance of being followed for so long.
    """
    failed = event & (years <= horizon)
    known = failed | (years >= horizon)
    times, censored = np.unique(years[~event], return_counts=True)
    at_risk = censored + (years.to_numpy() > times[:, None]).sum(axis=1)
    followed = np.cumprod([1, *(1 - censored / at_risk)])
    chance = followed[np.searchsorted(times, years[known].clip(upper=horizon))]
    return (~failed[known]).astype(float), pd.Series(1 / chance, years.index[known])
