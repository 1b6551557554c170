"""Cohort statistics, against planted effects and against statsmodels and SciPy."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from making_cohorts import noise_by_site, objects_of, patients_of, summary_of, write_result
from scipy import stats

import nephrokit
from nephrokit import NephrokitError
from nephrokit.cohorts import comparisons
from nephrokit.cohorts.pooling import pool
from nephrokit.cohorts.radii import RADII_UM
from nephrokit.cohorts.regression import ESTIMATES, fit

AWKWARD = ["=1+1", r"<b>$\x$"]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Glomerular radius rises 20 um a mg/dL, and one group has a third fewer podocytes."""
    rng, root = np.random.default_rng(0), tmp_path_factory.mktemp("cohort")
    clinical = patients_of(40, rng).assign(diagnosis=AWKWARD * 20)
    for row in clinical.itertuples():
        objects = objects_of(
            rng, 60, 400, 45 + 20 * row.creatinine_mg_dl + 9 * (row.site == "Seoul")
        )
        podocytes = rng.normal(3 - (row.diagnosis == AWKWARD[0]), 0.3)
        write_result(
            root / "results", row.slide, objects, rng, podocyte_density_per_1e4_um3=podocytes
        )
    write_result(root / "results", "stray.svs", objects, rng)
    clinical.to_csv(root / "clinical.csv", index=False)
    return root, nephrokit.cohort(root / "results", root / "clinical.csv", root / "out")


def estimates(model, term):
    return [model.params[term], *model.conf_int().loc[term], model.pvalues[term]]


def test_planted_effects_are_recovered(planted):
    root, found = planted
    table = pd.read_csv(root / "out/regressions.csv").set_index(["feature", "term"])
    radius = table.loc["mean_glomerular_radius_um"]
    assert list(radius.index) == ["age", "sex", "creatinine_mg_dl", "egfr"]
    effect = radius.loc["creatinine_mg_dl"]
    assert 15 < effect["ci_low"] < 20.4 < effect["ci_high"] < 25  # lognormal: the mean is 2% more
    assert 0 < effect["p_value"] < effect["p_adjusted"] < 1e-6
    assert radius.loc["egfr", "ci_high"] < 0 and radius.loc["age", "p_adjusted"] > 0.05
    best = found.tables["group_pairs"].sort_values("p_value").iloc[0]
    assert best["feature"] == "podocyte_density_per_1e4_um3" and best["second"] == AWKWARD[0]
    assert best["ci_low"] < -1 < best["ci_high"] < -0.5
    assert best["difference_within_sites"] == pytest.approx(-1, abs=0.3)


def test_a_patient_s_radii_are_centred_on_their_mean(planted):
    _, found = planted
    densities = found.radii["Viable glomeruli"]
    means = densities @ RADII_UM / densities.sum(axis=1)
    assert means.to_numpy() == pytest.approx(
        found.tables["patients"]["mean_glomerular_radius_um"], abs=0.1
    )


def test_the_files_keep_text_as_text_and_name_what_was_left_out(planted):
    out = planted[0] / "out"
    page = (out / "cohort.html").read_text()
    assert "&lt;b&gt;$" in page and "<b>$" not in page and "stray.svs" in page
    assert page.count("data:image/png") == 3
    assert "'=1+1" in (out / "groups.csv").read_text()
    cells = [
        cell
        for sheet in openpyxl.load_workbook(out / "cohort.xlsx")
        for row in sheet
        for cell in row
    ]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_a_cohort_s_ranges_go_in_a_report_without_segmenting_again(planted, biopsy, tmp_path):
    root, found = planted
    [first] = nephrokit.analyze(biopsy, tmp_path / "out")
    [second] = nephrokit.analyze(biopsy, tmp_path / "out", reference=root / "out/reference.json")
    areas = found.tables["patients"]["mean_glomerular_area_um2"]
    page = (second.folder / "report.html").read_text()
    assert f"{areas.mean():,.0f} ± {areas.std():,.0f}" in page and "own cohort of 40" in page
    assert second.record.segmentation_key == first.record.segmentation_key
    with pytest.raises(NephrokitError, match="for human kidney"):
        nephrokit.analyze(biopsy, tmp_path, species="rat", reference=root / "out/reference.json")


def test_the_donors_match_statsmodels(cli, data, tmp_path):
    file = data / "cohort/hubmap-donors.csv"
    names = ["--column", "source=site", "--column", "mgv=glomerular_volume_um3"]
    cli(
        "cohort",
        file,
        "--clinical",
        file,
        "--out",
        tmp_path,
        *names,
        "--feature",
        "glomerular_volume_um3",
    )
    ours = pd.read_csv(tmp_path / "regressions.csv").set_index("term")
    model = smf.ols("mgv ~ age + sex + source", pd.read_csv(file)).fit(cov_type="HC3", use_t=True)
    assert ours["n"].tolist() == [35, 35]
    for term, theirs in (("age", "age"), ("sex", "sex[T.M]")):
        assert ours.loc[term, ESTIMATES].tolist() == pytest.approx(estimates(model, theirs))


@pytest.mark.parametrize("errors", ["classical", "cluster"])
def test_the_other_errors_match_statsmodels(errors):
    rng = np.random.default_rng(1)
    patients = patients_of(79, rng)
    patients["y"] = noise_by_site(patients, rng).mask(patients.index < 4)
    known = patients.dropna()
    options = {
        "cov_type": "cluster",
        "cov_kwds": {"groups": known["site"].factorize()[0], "df_correction": False},
    }
    model = smf.ols("y ~ age + creatinine_mg_dl + site", known).fit(
        use_t=True, **options if errors == "cluster" else {}
    )
    ours = fit(patients["y"], patients[["age", "creatinine_mg_dl"]], patients["site"], errors)
    assert ours.loc["age"].tolist() == pytest.approx([*estimates(model, "age"), 75, model.rsquared])


def test_with_no_effect_and_three_sites_the_default_rejects_one_in_twenty():
    rng, p_values = np.random.default_rng(2), {"robust": [], "cluster": []}
    for _ in range(30):
        patients = patients_of(79, rng)
        terms = patients[["age", "creatinine_mg_dl"]].assign(sex=patients["sex"] == "M")
        for noise in (noise_by_site(patients, rng) for _ in range(10)):
            for errors, found in p_values.items():
                found += fit(noise, terms, patients["site"], errors)["p_value"].tolist()
    assert 0.03 < np.mean(np.less(p_values["robust"], 0.05)) < 0.07
    assert np.mean(np.less(p_values["cluster"], 0.05)) > 0.15


def test_a_term_that_the_site_determines_is_empty_and_a_lone_patient_does_no_harm():
    rng = np.random.default_rng(3)
    terms = pd.DataFrame({"age": rng.normal(50, 9, 21), "sex": [0] * 10 + [1] * 11})
    sites, y = pd.Series([*"a" * 10, *"b" * 10, "c"]), pd.Series(rng.normal(size=21))
    ours = fit(y, terms, sites, "robust")[ESTIMATES]
    without = fit(y[:20], terms[["age"]][:20], sites[:20], "robust")[ESTIMATES]
    assert ours.loc["sex"].isna().all()
    assert ours.loc["age"].tolist() == pytest.approx(without.loc["age"].tolist())


def test_table_1_and_groups_match_scipy_and_statsmodels():
    patients = patients_of(79, np.random.default_rng(4))
    ages = [part["age"] for _, part in patients.groupby("site")]
    table, pairs = comparisons.by_site(patients, ["age", "creatinine_mg_dl"])
    assert table["p_value"][0] == pytest.approx(stats.f_oneway(*ages).pvalue)
    assert table["p_adjusted"][0] == pytest.approx(min(1, 2 * table["p_value"][0]))
    theirs = (
        smf.ols("age ~ site", patients).fit().t_test_pairwise("site", "bonferroni").result_frame
    )
    assert pairs["p_adjusted"][:3].tolist() == pytest.approx(theirs["pvalue-bonferroni"].tolist())
    welch = stats.ttest_ind(ages[1], ages[0], equal_var=False)
    ours = comparisons.between_groups(patients, ["age"], "site").loc[0, ESTIMATES[1:]]
    assert ours.tolist() == pytest.approx([*welch.confidence_interval(), welch.pvalue])


@pytest.mark.parametrize(
    ("hits", "sizes"),
    [([2, 9], [10, 12]), ([29, 2, 20], [43, 8, 28]), ([9, 14, 20, 15, 12, 17], [30] * 6)],
)
def test_fisher_s_test_matches_scipy(hits, sizes):
    hits, sizes = np.array(hits), np.array(sizes)
    method = stats.MonteCarloMethod(n_resamples=100_000, rng=1) if len(hits) > 2 else None
    expected = stats.fisher_exact([hits, sizes - hits], method=method).pvalue
    assert comparisons.fisher_exact(hits, sizes) == pytest.approx(
        expected, rel=0.06 if method else 1e-9
    )


def test_pooled_slides_measure_as_one_slide_of_all_their_tissue():
    rng = np.random.default_rng(5)
    parts = [
        (objects_of(rng, 200, 20), 2e6, 4e5),
        (objects_of(rng, 40, 1, 90), 9e5, 1e5),
        (objects_of(rng, 10, 0), 1e5, 2e4),
    ]
    slides = pd.DataFrame([summary_of(*part) for part in parts], dtype=float)
    whole = summary_of(pd.concat(part[0] for part in parts), 3e6, 5.2e5)
    pooled = pool(slides, pd.Series(["a"] * 3)).loc["a"].to_dict()
    assert len(pooled) > 45
    assert pooled == pytest.approx({name: whole[name] for name in pooled})


def test_a_rerun_keeps_what_a_person_wrote_and_never_replaces_an_input(tmp_path):
    table, out = tmp_path / "patients.csv", tmp_path / "out"
    table.write_text("slide,group,=x\na,u,1\nb,v,2\n")
    nephrokit.cohort(table, table, out)
    (out / "table1.csv").write_text("mine")
    found = nephrokit.cohort(table, table, out, columns={"group": "other"})
    [kept] = out.glob("*.kept-*")
    assert kept.read_text() == "mine" and kept.name in found.notes[-1]
    assert not (out / "groups.csv").exists()
    with pytest.raises(NephrokitError, match="would be replaced"):
        nephrokit.cohort(table, table, tmp_path)
    with pytest.raises(NephrokitError, match="duplicate"):
        nephrokit.cohort([table, table], table, out)
