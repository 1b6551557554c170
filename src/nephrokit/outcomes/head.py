"""The linear model on top of the features: ridge logistic regression for each question."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from nephrokit.outcomes.questions import Answers

# For features of unit total variance. With more shrinkage than the first, held-out scores would
# follow the training fold's prevalence, which runs against the truth and biases the AUC down.
PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01)
BIAS_PENALTY = 0.01  # keeps it finite when all answers agree


class Head(NamedTuple):
    """A missing feature takes the centre; one beyond what training saw, the nearest limit."""

    centre: np.ndarray
    low: np.ndarray
    high: np.ndarray
    slopes: np.ndarray  # features x questions
    biases: np.ndarray

    def logits(self, features: np.ndarray) -> np.ndarray:
        centred = np.nan_to_num(features.clip(self.low, self.high) - self.centre)
        return np.asarray(centred @ self.slopes + self.biases)


def fit_head(image: np.ndarray, measures: np.ndarray, answers: Answers) -> Head:
    """The two blocks of features weigh the same, however many columns each has."""
    table = pd.DataFrame(np.hstack([image, measures]))
    is_image = np.arange(table.shape[1]) < image.shape[1]
    centre, sd = table.mean().fillna(0).to_numpy(), table.std().to_numpy()
    if is_image.any():  # a channel that hardly ever fires is noise, and must not be blown up
        sd = np.where(is_image, np.hypot(sd, 0.1 * np.median(sd[is_image])), sd)
    block = np.where(is_image, image.shape[1], measures.shape[1])
    scale = np.divide(1, sd * np.sqrt(block), out=np.zeros(len(sd)), where=sd > 1e-9)
    scaled = np.nan_to_num((table.to_numpy() - centre) * scale)
    # The solution lies in the span of the patients, who are far fewer than the features.
    axes = np.linalg.svd(scaled, full_matrices=False)[2].T
    design = np.column_stack([np.ones(len(table)), scaled @ axes])
    fitted = np.column_stack(
        [
            _best_fit(design, answers.truth[name].to_numpy(), answers.weights[name].to_numpy())
            for name in answers.truth
        ]
    )
    low = table.min().mask(is_image).fillna(-np.inf).to_numpy()
    high = table.max().mask(is_image).fillna(np.inf).to_numpy()
    return Head(centre, low, high, scale[:, None] * (axes @ fitted[1:]), fitted[0])


def ridge_logistic(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """The coefficients, bias first, and the approximate leave-one-out loss, by Newton's method."""
    ridge, beta = np.array([BIAS_PENALTY, *[penalty] * (x.shape[1] - 1)]), np.zeros(x.shape[1])

    def loss(logits: np.ndarray) -> float:
        return float(weights @ (np.logaddexp(0, logits) - y * logits))

    def objective(at: np.ndarray) -> float:
        return loss(x @ at) + float(ridge @ at**2) / 2

    for _ in range(50):
        p = expit(x @ beta)
        slope, curvature = weights * (p - y), weights * p * (1 - p)
        hessian = (x.T * curvature) @ x + np.diag(ridge)
        step = np.linalg.solve(hessian, x.T @ slope + ridge * beta)
        if np.abs(step).max() < 1e-5:
            break
        while objective(beta - step) > objective(beta) + 1e-9:
            step /= 2
        beta = beta - step
    reach = np.einsum("ij,ji->i", x, np.linalg.solve(hessian, x.T))
    return beta, loss(x @ beta + slope * reach / (1 - curvature * reach))


def _best_fit(design: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> np.ndarray:
    known = weights > 0
    fits = (ridge_logistic(design[known], truth[known], weights[known], p) for p in PENALTIES)
    return min(fits, key=lambda fit: fit[1])[0]
