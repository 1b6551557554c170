"""Linear regressions with a fixed effect for each site."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from nephrokit.clinical.headers import AGE, CREATININE, EGFR, SEX, SITE
from nephrokit.clinical.patients import FEMALE, MALE

ERRORS = ("robust", "classical", "cluster")
ESTIMATES = ["coefficient", "ci_low", "ci_high", "p_value"]
LEAST_RESIDUAL_DF = 2


def regressions(patients: pd.DataFrame, features: Sequence[str], errors: str) -> pd.DataFrame:
    """Each feature on age, sex and creatinine; and on eGFR, in creatinine's place."""
    given = patients.filter([AGE, SEX, CREATININE, EGFR]).dropna(axis=1, how="all")
    if SEX in given:
        given[SEX] = given[SEX].map({FEMALE: 0.0, MALE: 1.0})
    first = [name for name in given if name != EGFR]
    models = [(first, first)] * bool(first)
    if EGFR in given:
        models.append(([name for name in given if name != CREATININE], [EGFR]))
    rows = []
    for feature in features:
        for terms, reported in models:
            fitted = fit(patients[feature], given[terms], sites_of(patients), errors)
            rows += [{"feature": feature, "term": t, **fitted.loc[t]} for t in reported]
    table = pd.DataFrame(rows, columns=["feature", "term", *ESTIMATES, "n", "r_squared"])
    table.insert(6, "p_adjusted", table.groupby("term")["p_value"].transform(bonferroni))
    return table.astype({"n": int})


def sites_of(patients: pd.DataFrame) -> pd.Series:
    return patients[SITE] if SITE in patients else pd.Series("", patients.index)


def bonferroni(p_values: pd.Series) -> pd.Series:
    return (p_values * p_values.count()).clip(upper=1)


def fit(outcome: pd.Series, terms: pd.DataFrame, sites: pd.Series, errors: str) -> pd.DataFrame:
    """A row a term, over the patients with every value. What the data cannot tell is empty."""
    known = outcome.notna() & terms.notna().all(axis=1) & sites.notna()
    y, x = outcome[known].to_numpy(float), terms[known].to_numpy(float)
    indicators = pd.get_dummies(sites[known].astype(str)).to_numpy(float)
    estimates, r_squared = np.full((x.shape[1], len(ESTIMATES)), np.nan), np.nan
    if len(y) and np.ptp(y) > 1e-12 * np.abs(y).max():
        design = np.column_stack([x, indicators])
        inverse = np.linalg.pinv(design, rtol=1e-10)
        residuals = y - design @ (inverse @ y)
        df = len(y) - round(np.trace(inverse @ design))
        if df >= LEAST_RESIDUAL_DF:
            influence = inverse[: x.shape[1]]
            if errors == "cluster":
                variances = _clustered(influence * residuals, indicators, df)
            else:
                leverage = np.einsum("ij,ji->i", design, inverse)
                variances = influence**2 @ _noise(residuals, leverage, df, errors)
            estimates = t_test(influence @ y, np.sqrt(variances), df)
            # A term that the others determine has no coefficient of its own.
            estimates[~np.isclose((influence @ x).diagonal(), 1)] = np.nan
            r_squared = 1 - residuals.var() / y.var()
    return pd.DataFrame(estimates, terms.columns, ESTIMATES).assign(n=len(y), r_squared=r_squared)


def t_test(estimate: np.ndarray, error: np.ndarray, df: float | np.ndarray) -> np.ndarray:
    """The columns of `ESTIMATES`, with a 95% interval."""
    half = stats.t.ppf(0.975, df) * error
    with np.errstate(all="ignore"):
        p_value = 2 * stats.t.sf(np.abs(estimate / error), df)
    return np.column_stack([estimate, estimate - half, estimate + half, p_value])


def _noise(residuals: np.ndarray, leverage: np.ndarray, df: int, errors: str) -> np.ndarray:
    """Each patient's variance: HC3, or the common one, which is all that a lone patient has."""
    common = np.full(len(residuals), residuals @ residuals / df)
    own = (leverage < 1 - 1e-8) & (errors == "robust")
    return np.divide(residuals**2, (1 - leverage) ** 2, out=common, where=own)


def _clustered(scores: np.ndarray, indicators: np.ndarray, df: int) -> np.ndarray:
    """CR1. With few sites it is far too small."""
    patients, sites = indicators.shape
    correction = sites / (sites - 1) * (patients - 1) / df if sites > 1 else np.nan
    return np.asarray(correction * ((scores @ indicators) ** 2).sum(axis=1))
