"""Cross-validation by patient: no patient is scored by a model that saw any of their tissue."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from nephrokit.outcomes.head import fit_head
from nephrokit.outcomes.questions import Answers, probabilities
from nephrokit.progress import Progress, titled

HeldOut = Callable[[Answers, np.ndarray, np.ndarray, Progress], np.ndarray]
"""Learns from the patients in the first rows, and gives logits for those in the second."""


def deal_folds(truth: pd.DataFrame, folds: int) -> np.ndarray:
    """Each patient's fold. The rarest answers are dealt first, each where it is scarcest."""
    has = np.hstack([truth == 0, truth == 1, np.ones((len(truth), 1))])
    rarity = has / np.maximum(has.sum(axis=0), 1)
    shuffled = np.random.default_rng(0).permutation(len(truth))
    dealt, held = np.zeros(len(truth), int), np.zeros((folds, has.shape[1]))
    for patient in sorted(shuffled, key=lambda n: -rarity[n].max()):
        dealt[patient] = np.argmin(held @ rarity[patient])
        held[dealt[patient]] += has[patient]
    return dealt


def cross_validate(
    held_out: HeldOut, answers: Answers, folds: np.ndarray, progress: Progress
) -> pd.DataFrame:
    logits = np.zeros(answers.truth.shape)
    for fold in np.unique(folds):
        title = f"Fold {fold + 1} of {folds.max() + 1}"
        progress(title, fold / (folds.max() + 1))
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        logits[unseen] = held_out(answers, seen, unseen, titled(progress, title))
    return probabilities(pd.DataFrame(logits, answers.truth.index, answers.truth.columns))


def from_fibrosis(percent: np.ndarray) -> HeldOut:
    """The baseline: the same head on the pathologist's score alone, where there is one."""
    scores, known = percent[:, None], ~np.isnan(percent)

    def held_out(answers: Answers, seen: np.ndarray, unseen: np.ndarray, _: Progress) -> np.ndarray:
        seen = seen[known[seen]]
        head = fit_head(scores[seen, :0], scores[seen], answers.of_rows(seen))
        return np.where(known[unseen, None], head.logits(scores[unseen]), np.nan)

    return held_out
