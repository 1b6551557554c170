"""Agreement between raters, one of whom may be the product."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

MOST_GRADES = 11  # whole numbers with no more steps than this are grades, and get a kappa
FEWEST_SUBJECTS = 3


def intraclass(ratings: pd.DataFrame) -> dict[str, float]:
    """Shrout and Fleiss's ICC(2,1), with McGraw and Wong's 95% interval, and their ICC(3,1)."""
    values = ratings.dropna().to_numpy(float)
    n, k = values.shape
    if n < FEWEST_SUBJECTS or not np.ptp(values):
        return {"raters": k, "subjects": n}
    rows, columns = k * values.mean(1).var(ddof=1), n * values.mean(0).var(ddof=1)
    residuals = values - values.mean(1, keepdims=True) - values.mean(0) + values.mean()
    error = (residuals**2).sum() / ((n - 1) * (k - 1))
    rest = k * columns + (k * n - k - n) * error

    def icc(f: float) -> float:
        return float(n * (rows - f * error) / (f * rest + n * rows))

    a, b = k * icc(1) * columns, (n * (1 - icc(1)) + k * icc(1) * (n - 1)) * error
    with np.errstate(invalid="ignore"):  # perfect agreement has no interval
        freedom = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
        consistency = (rows - error) / (rows + (k - 1) * error)
    low, high = (icc(stats.f.ppf(tail, n - 1, freedom)) for tail in (0.975, 0.025))
    return {
        "raters": k,
        "subjects": n,
        "icc": icc(1),
        "icc_low": low,
        "icc_high": high,
        "icc_consistency": consistency,
    }


def pairwise(ratings: pd.DataFrame) -> pd.DataFrame:
    values = ratings.stack().dropna()
    are_grades = (values % 1 == 0).all() and values.max() - values.min() < MOST_GRADES
    rows = []
    for first, second in combinations(ratings, 2):
        both = ratings[[first, second]].dropna()
        row = {"rater": first, "other_rater": second, "subjects": len(both)}
        if len(both) >= FEWEST_SUBJECTS:
            one, other = both.to_numpy(float).T
            bias, spread = (other - one).mean(), 1.96 * (other - one).std(ddof=1)
            row |= {"bias": bias, "limit_low": bias - spread, "limit_high": bias + spread}
            if np.ptp(one) and np.ptp(other):
                row["spearman"], row["p_value"] = stats.spearmanr(one, other)
            if are_grades and np.ptp(both.to_numpy()):
                row["kappa_linear"] = weighted_kappa(one, other, 1)
                row["kappa_quadratic"] = weighted_kappa(one, other, 2)
        rows.append(row)
    return pd.DataFrame(rows)


def weighted_kappa(one: np.ndarray, other: np.ndarray, power: int) -> float:
    """Weighted by the distance between grades, also across a grade that nobody gave."""
    by_chance = (abs(one[:, None] - other) ** power).mean()
    return float(1 - (abs(one - other) ** power).mean() / by_chance)
