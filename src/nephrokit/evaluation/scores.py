"""The statistics of a segmentation, from tallies that add up over slides."""

import math
from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from nephrokit.evaluation.matching import ERRORS

AREAS = ["tp_um2", "fp_um2", "fn_um2", "tn_um2"]
COUNTS = ["matched", "unmatched", *ERRORS]
TALLIES = [*AREAS, *COUNTS, "iou_sum"]


def scores_of(tally: Mapping[str, float]) -> dict[str, float]:
    tp, fp, fn, tn = (tally[name] for name in AREAS)
    matched, missed = tally["matched"], tally["missed"]
    faulty = sum(tally[name] for name in ERRORS) - missed
    true, predicted = matched + tally["unmatched"], matched + faulty
    return {
        "dice": _ratio(2 * tp, 2 * tp + fp + fn),
        "iou": _ratio(tp, tp + fp + fn),
        "sensitivity": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "precision": _ratio(tp, tp + fp),
        "npv": _ratio(tn, tn + fn),
        "mcc": _ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        "true_area_um2": tp + fn,
        "f1": _ratio(2 * matched, true + predicted),
        "panoptic_quality": _ratio(2 * tally["iou_sum"], true + predicted),
        "true_objects": true,
        "predicted_objects": predicted,
        **{name: tally[name] for name in ("matched", *ERRORS)},
        "error_rate": _ratio(faulty + missed, predicted + missed),
    }


def score_table(tallies: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Pooled: the tallies are summed before any ratio is taken."""
    groups = tallies.groupby(by, sort=False)
    sums = groups[TALLIES].sum()
    scores = pd.DataFrame(map(scores_of, sums.to_dict("records")), sums.index)
    return pd.concat([groups["slide"].nunique().rename("slides"), scores], axis=1).reset_index()


def weighted_mean_dice(scores: pd.DataFrame) -> float:
    """Each class by its true area."""
    weights = scores["true_area_um2"]
    return _ratio((scores["dice"].fillna(0) * weights).sum(), weights.sum())


def paired_tests(tallies: pd.DataFrame) -> pd.DataFrame:
    """Wilcoxon's signed-rank test over patients, whose slides are not independent."""
    from scipy import stats

    by_patient, rows = score_table(tallies, ["class", "patient", "model"]), []
    for name, scored in by_patient.groupby("class", sort=False):
        for score in ("dice", "f1"):
            wide = scored.pivot(index="patient", columns="model", values=score)
            for first, second in combinations(tallies["model"].unique(), 2):
                gains = (wide[second] - wide[first]).dropna()
                p_value = stats.wilcoxon(gains).pvalue if gains.any() else 1.0
                if len(gains):
                    rows.append((name, score, first, second, len(gains), gains.mean(), p_value))
    columns = ["class", "score", "model", "other_model", "patients", "mean_gain", "p_value"]
    return pd.DataFrame(rows, columns=columns)


def bias_table(measures: pd.DataFrame) -> pd.DataFrame:
    """From a row for each model, slide and measure, with its `true` and `predicted` values."""
    known = measures.dropna().assign(bias=lambda rows: rows["predicted"] - rows["true"])
    table = known.groupby(["model", "measure"], sort=False).agg(
        slides=("bias", "size"),
        true_mean=("true", "mean"),
        bias=("bias", "mean"),
        sd=("bias", "std"),
    )
    relative = table["bias"] / table["true_mean"].where(table["true_mean"] != 0)
    return table.assign(relative_bias=relative).reset_index()


def _ratio(above: float, below: float) -> float:
    return above / below if below else math.nan
