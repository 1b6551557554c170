"""Describes sites or groups of patients, and tests their differences."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

from nephrokit.clinical.headers import SEX, SITE
from nephrokit.clinical.patients import MALE
from nephrokit.cohorts.regression import ESTIMATES, bonferroni, fit, sites_of, t_test

MALE_SHARE, COMBINED = "male_share", "(all)"
MOST_TABLES = 2_000_000  # that Fisher's test lists; beyond that it draws some
DRAWN_TABLES = 100_000
_PAIR = ["feature", "first", "second"]


def with_male_share(patients: pd.DataFrame) -> pd.DataFrame:
    if SEX not in patients:
        return patients
    return patients.assign(
        **{MALE_SHARE: (patients[SEX] == MALE).where(patients[SEX].notna()).astype(float)}
    )


def describe(patients: pd.DataFrame, features: Sequence[str], by: str) -> pd.DataFrame:
    """A row for each feature and level of the column `by`, and one for all patients."""
    levels = dict(list(patients.groupby(by))) if by in patients else {}
    rows = [
        (feature, level, part[feature].count(), part[feature].mean(), part[feature].std())
        for feature in features
        for level, part in (levels | {COMBINED: patients}).items()
    ]
    return pd.DataFrame(rows, columns=["feature", by, "n", "mean", "sd"])


def by_site(patients: pd.DataFrame, features: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table by site with ANOVA's or Fisher's p, and the same test for each pair of sites."""
    table = describe(patients, features, SITE)
    overall = {}
    pairs: list[tuple[str, str, str, float, float]] = []
    for feature, rows in table[(table[SITE] != COMBINED) & (table["n"] > 0)].groupby(
        "feature", sort=False
    ):
        if len(rows) > 1:
            n, mean, sd = (rows[name].to_numpy() for name in ("n", "mean", "sd"))
            a, b = np.triu_indices(len(rows), 1)
            test = _fisher_tests if feature == MALE_SHARE else _anova_tests
            overall[feature], p_values = test(n, mean, sd, a, b)
            sites = rows[SITE].to_numpy()
            pairs += zip(
                [feature] * len(a), sites[a], sites[b], mean[b] - mean[a], p_values, strict=True
            )
    p_value = pd.Series(overall, dtype=float)
    table["p_value"] = table["feature"].map(p_value)
    table["p_adjusted"] = table["feature"].map(bonferroni(p_value))
    paired = pd.DataFrame(pairs, columns=[*_PAIR, "difference", "p_value"])
    paired["p_adjusted"] = paired.groupby("feature")["p_value"].transform(bonferroni)
    return table, paired


def between_groups(patients: pd.DataFrame, features: Sequence[str], by: str) -> pd.DataFrame:
    """Welch's test for each pair of groups; with several sites, also within sites."""
    groups, sites, rows = dict(list(patients.groupby(by))), sites_of(patients), []
    for feature in features:
        for first, second in combinations(groups, 2):
            row = [feature, first, second, *_welch(groups[first][feature], groups[second][feature])]
            within = [np.nan, np.nan]
            if sites.nunique() > 1:
                is_second = patients[by].map({first: 0.0, second: 1.0}).to_frame()
                within = fit(patients[feature], is_second, sites, "robust").loc[
                    by, ["coefficient", "p_value"]
                ]
            rows.append([*row, *within])
    columns = [*_PAIR, "difference", *ESTIMATES[1:], "difference_within_sites", "p_within_sites"]
    table = pd.DataFrame(rows, columns=columns)
    table.insert(7, "p_adjusted", bonferroni(table["p_value"]))
    return table


def fisher_exact(hits: np.ndarray, sizes: np.ndarray) -> float:
    """The two-sided p for the hits in several groups. SciPy's is exact for two groups only."""
    hits, sizes = hits[np.argsort(sizes)], np.sort(sizes)
    is_listed = math.prod((sizes[:-1] + 1).tolist()) <= MOST_TABLES
    if is_listed:
        free = np.indices(sizes[:-1] + 1).reshape(len(sizes) - 1, -1).T
        tables = np.column_stack([free, hits.sum() - free.sum(axis=1)])
        tables = tables[(tables[:, -1] >= 0) & (tables[:, -1] <= sizes[-1])]
    else:
        tables = np.random.default_rng(0).multivariate_hypergeometric(
            sizes, hits.sum(), DRAWN_TABLES
        )
    both = np.vstack([hits, tables])
    log_odds = -(special.gammaln(both + 1) + special.gammaln(sizes - both + 1)).sum(axis=1)
    as_rare = log_odds <= log_odds[0] + 1e-7
    return float(special.softmax(log_odds[1:]) @ as_rare[1:] if is_listed else as_rare.mean())


def _fisher_tests(
    n: np.ndarray, share: np.ndarray, _: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[float, np.ndarray]:
    hits = np.rint(n * share).astype(int)
    pairs = np.column_stack([a, b])
    return fisher_exact(hits, n), np.array([fisher_exact(hits[pair], n[pair]) for pair in pairs])


def _anova_tests(
    n: np.ndarray, mean: np.ndarray, sd: np.ndarray, a: np.ndarray, b: np.ndarray
) -> tuple[float, np.ndarray]:
    """One-way ANOVA, and t tests with its pooled SD."""
    df, squares = n.sum() - len(n), np.nansum((n - 1) * sd**2)
    if not df or squares <= (1e-12 * np.abs(mean).max()) ** 2:
        return np.nan, np.full(len(a), np.nan)
    between = n @ (mean - np.average(mean, weights=n)) ** 2 / (len(n) - 1)
    errors = np.sqrt(squares / df * (1 / n[a] + 1 / n[b]))
    p_value = stats.f.sf(between / (squares / df), len(n) - 1, df)
    return p_value, t_test(mean[b] - mean[a], errors, df)[:, -1]


def _welch(first: pd.Series, second: pd.Series) -> np.ndarray:
    difference = second.mean() - first.mean()
    n = np.array([first.count(), second.count()])
    variances = np.array([first.var(), second.var()]) / np.maximum(n, 1)
    if not variances.sum() > (1e-12 * first.mean()) ** 2:
        return np.array([difference, np.nan, np.nan, np.nan])
    df = variances.sum() ** 2 / (variances**2 / (n - 1)).sum()
    return np.asarray(t_test(difference, np.sqrt(variances.sum()), df)[0])
