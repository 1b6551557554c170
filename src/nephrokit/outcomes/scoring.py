"""Scores held-out predictions. Each patient counts by a weight, which allows for censoring."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nephrokit.outcomes.questions import STAGE, STAGES, Answers, stage_of

DRAWS = 2000
MODEL, BASELINE = "model", "fibrosis score"


class Scored(NamedTuple):
    """The patients with a known answer and a prediction."""

    truth: np.ndarray
    probability: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, answers: Answers, predicted: pd.DataFrame, name: str) -> "Scored":
        columns = pd.concat([answers.truth[name], predicted[name], answers.weights[name]], axis=1)
        return cls(*columns.dropna().to_numpy().T)

    def roc(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """False and true positive rates, for each row of weights."""
        order = np.argsort(-self.probability)
        last_of_ties = np.append(np.diff(self.probability[order]) != 0, True)
        false, true = (
            np.insert(
                (weights * (self.truth == answer))[..., order].cumsum(-1)[..., last_of_ties],
                0,
                0,
                -1,
            )
            for answer in (0, 1)
        )
        with np.errstate(invalid="ignore"):  # a draw may have one answer only
            return false / false[..., -1:], true / true[..., -1:]

    def aucs(self) -> np.ndarray:
        """The AUC, then that of each bootstrap draw. Equally many patients get the same draws."""
        n = len(self.truth)
        draws = np.random.default_rng(0).multinomial(n, np.full(n, 1 / n), DRAWS)
        false, true = self.roc(np.vstack([np.ones(n), draws]) * self.weights)
        return np.asarray(np.trapezoid(true, false))

    def calibration(self, bins: int = 5) -> np.ndarray:
        """Mean predicted and observed shares, in bins of equally many patients."""
        parts = np.array_split(np.argsort(self.probability), min(bins, len(self.truth)))
        both = np.column_stack([self.probability, self.truth])
        return np.array([np.average(both[part], 0, self.weights[part]) for part in parts]).T


def confusion(answers: Answers, predicted: pd.DataFrame, name: str) -> np.ndarray:
    """True classes down, predicted ones across."""
    if name == STAGE:
        stages = pd.concat([stage_of(answers.truth), stage_of(predicted)], axis=1).dropna()
        cells, weights, classes = tuple(stages.to_numpy(int).T - 1), 1.0, len(STAGES) + 1
    else:
        truth, probability, weights = Scored.of(answers, predicted, name)  # type: ignore[assignment]
        cells, classes = (truth.astype(int), (probability > 0.5).astype(int)), 2
    matrix = np.zeros((classes, classes))
    np.add.at(matrix, cells, weights)
    return matrix


def agreement(matrix: np.ndarray) -> dict[str, float]:
    """With over two classes, F1 is the mean over those that occur."""
    shares = matrix / matrix.sum()
    true, called, accuracy = shares.sum(axis=1), shares.sum(axis=0), np.trace(shares)
    above_chance = accuracy - true @ called
    with np.errstate(invalid="ignore", divide="ignore"):
        f1 = 2 * shares.diagonal() / (true + called)
        varies = min(np.count_nonzero(true), np.count_nonzero(called)) > 1
        return {
            "accuracy": accuracy,
            "f1": f1[1] if len(matrix) == 2 else np.nanmean(f1),
            "mcc": above_chance / np.sqrt((1 - true @ true) * (1 - called @ called))
            if varies
            else np.nan,
            "kappa": above_chance / (1 - true @ called),
        }


def metrics(answers: Answers, predictions: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """A row for each outcome and predictor. The stage's AUC is the mean over its questions."""
    steps = [name for name in answers.learnable if name in STAGES]
    outcomes = ({STAGE: steps} if steps else {}) | {name: [name] for name in answers.learnable}
    rows = []
    for outcome, names in outcomes.items():
        for predictor, predicted in predictions.items():
            scored = Scored.of(answers, predicted, names[0])
            if len(set(scored.truth)) < 2:
                continue
            aucs = _aucs(answers, predicted, names)
            row: dict[str, Any] = {
                "outcome": outcome,
                "predictor": predictor,
                "patients": len(scored.truth),
            }
            row |= _with_interval("auc", aucs) | agreement(confusion(answers, predicted, outcome))
            if outcome != STAGE:
                errors = (scored.probability - scored.truth) ** 2
                row |= {
                    "brier": np.average(errors, weights=scored.weights),
                    "positives": scored.truth.sum(),
                }
            if predictor == BASELINE:
                ours = _aucs(answers, predictions[MODEL].where(predicted.notna()), names)
                row |= _with_interval("model_gain", ours - aucs)
            rows.append(row)
    return pd.DataFrame(rows)


def _aucs(answers: Answers, predicted: pd.DataFrame, names: list[str]) -> np.ndarray:
    return np.asarray(
        np.mean([Scored.of(answers, predicted, name).aucs() for name in names], axis=0)
    )


def _with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = pd.Series(values[1:]).quantile([0.025, 0.975])
    return {name: values[0], f"{name}_ci_low": low, f"{name}_ci_high": high}
