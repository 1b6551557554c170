"""The definitions of the columns in a cohort's tables."""

from collections.abc import Iterable

from nephrokit.outputs.columns import COLUMNS, Column

STUDY_COLUMNS = {
    "patient": Column("Patient", "The patient's id in the clinical table"),
    "slides": Column("Slides", "How many slides were pooled"),
    "site": Column("Site", "The patient's site, or (all)"),
    "group": Column("Group", "The patient's group, or (all)"),
    "age": Column("Age, years", "Age in years"),
    "sex": Column("Male sex", "F or M. As a term, men less women"),
    "male_share": Column("Men", "The share of patients who are men"),
    "creatinine_mg_dl": Column("Creatinine, mg/dL", "Serum creatinine in mg/dL"),
    "egfr": Column("eGFR, mL/min/1.73 m²", "CKD-EPI 2021 from creatinine, age and sex, for adults"),
    "feature": Column("Feature", "A column of the patients' table"),
    "term": Column("Term", "age, sex, creatinine_mg_dl, or from a second model egfr"),
    "coefficient": Column("Coefficient", "The change in the feature for one unit of the term"),
    "ci_low": Column("Interval, low", "The low end of the 95% confidence interval"),
    "ci_high": Column("Interval, high", "The high end of the 95% confidence interval"),
    "p_value": Column("p", "Two-sided, and not adjusted for multiple tests"),
    "p_adjusted": Column(
        "Adjusted p",
        "Bonferroni. regressions and table1: over the features. site_pairs: over a feature's "
        "pairs. group_pairs: over all rows",
    ),
    "n": Column("Patients", "The patients who have the values needed"),
    "r_squared": Column("R²", "The share of variance that the model explains, sites included"),
    "mean": Column("Mean", "The mean over patients"),
    "sd": Column("SD", "The sample standard deviation over patients"),
    "first": Column("First", "One site or group of a pair"),
    "second": Column("Second", "The other"),
    "difference": Column("Difference", "The second's mean less the first's"),
    "difference_within_sites": Column("Within sites", "The difference, with site effects"),
    "p_within_sites": Column("p within sites", "Its p value with HC3 errors, not adjusted"),
    "name": Column("Name", "A slide, or the id in a row of the clinical table"),
    "reason": Column("Reason", "Why it was left out"),
}


def defined(names: Iterable[str]) -> dict[str, Column]:
    own = {name: Column(name, "A column of your own table") for name in names}
    return own | COLUMNS | STUDY_COLUMNS
