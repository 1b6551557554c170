import numpy as np
import pandas as pd
import pytest
from making import flat, layers_of, write_tiff
from shapely import box
from sklearn import metrics

import nephrokit
from nephrokit import Layer, Layers, Outline, read_annotations
from nephrokit.annotations import geojson, histomicsui
from nephrokit.errors import AnnotationError, TableError
from nephrokit.evaluation.scores import TALLIES, paired_tests

WIDTH, HEIGHT = 600, 400
# The worked example of Shrout and Fleiss (1979): six targets and four judges.
JUDGED = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]


@pytest.fixture
def scored(tmp_path):
    """Scores one set of layers against another, on a slide that is all tissue."""

    def score(truth, predicted):
        slide = write_tiff(tmp_path / "a.tif", flat(WIDTH, HEIGHT), mpp=1)
        (tmp_path / "truth.json").write_bytes(histomicsui.dump(truth))
        (tmp_path / "found.json").write_bytes(histomicsui.dump(predicted))
        files = {"annotations": tmp_path / "truth.json", "predictions": [tmp_path / "found.json"]}
        return nephrokit.evaluate(slide, tmp_path / "out", **files)

    return score


def random_layers(rng):
    """Boxes on whole pixels, with the picture of their classes."""
    shapes, picture = {"tubules": [], "arteries": []}, np.zeros((HEIGHT, WIDTH), int)
    for left in range(0, WIDTH, 100):
        for top in range(0, HEIGHT, 100):
            (x, y), (right, bottom) = rng.integers(0, 40, 2), rng.integers(60, 100, 2)
            code = 1 + (rng.random() < 0.3)
            picture[top + y : top + bottom, left + x : left + right] = code
            shapes[list(shapes)[code - 1]].append(
                box(left + x, top + y, left + right, top + bottom)
            )
    return layers_of(**shapes), picture.ravel()


def test_area_scores_are_those_of_scikit_learn(scored):
    rng = np.random.default_rng(0)
    (truth, true), (predicted, found) = random_layers(rng), random_layers(rng)
    result = scored(truth, predicted)
    scores = result.scores.set_index("class")
    for code, layer in enumerate((Layer.TUBULES, Layer.ARTERIES), 1):
        pair, others = (true == code, found == code), (true != code, found != code)
        expected = {
            "dice": metrics.f1_score(*pair),
            "iou": metrics.jaccard_score(*pair),
            "sensitivity": metrics.recall_score(*pair),
            "specificity": metrics.recall_score(*others),
            "precision": metrics.precision_score(*pair),
            "npv": metrics.precision_score(*others),
            "mcc": metrics.matthews_corrcoef(*pair),
        }
        assert scores.loc[layer, list(expected)].to_dict() == pytest.approx(expected)
    weighted = metrics.f1_score(true, found, labels=[1, 2], average="weighted")
    assert result.tables["overall"]["weighted_mean_dice"].item() == pytest.approx(weighted)
    cells = result.tables["confusion"].set_index(["class", "predicted_class"])["area_um2"].unstack()
    order = ["background", Layer.TUBULES, Layer.ARTERIES]
    assert cells.loc[order, order].to_numpy() == pytest.approx(
        metrics.confusion_matrix(true, found)
    )


def test_each_kind_of_error_is_counted_and_drawn(scored, tmp_path):
    true = [box(50 * n, 0, 50 * n + 40, 40) for n in range(7)]
    exact, close, part, both = (
        true[0],
        box(50, 0, 80, 40),
        box(100, 0, 110, 40),
        box(150, 0, 240, 40),
    )
    found = layers_of(tubules=[exact, close, part, both, box(0, 99, 40, 139)], arteries=[true[5]])
    result = scored(layers_of(tubules=true), found)
    scores = result.scores.set_index("class")
    counts = scores.loc[Layer.TUBULES, ["matched", "partial", "fused", "missed", "false"]]
    assert counts.tolist() == [2, 1, 1, 1, 1] and scores.loc[Layer.ARTERIES, "wrong_class"] == 1
    # 2 matched, 3 other predictions and 5 other true objects, by Kirillov's formula.
    assert scores.loc[Layer.TUBULES, "panoptic_quality"] == pytest.approx(1.75 / (2 + 1.5 + 2.5))
    assert scores.loc[Layer.TUBULES, ["f1", "error_rate"]].tolist() == pytest.approx([1 / 3, 4 / 6])
    assert result.tables["bias"].set_index("measure").loc["tubules", "bias"] == -2
    errors = read_annotations(tmp_path / "out/errors of found.json on a.tif.geojson", as_drawn=True)
    assert errors.others["errors: missed"][0].shape.equals(true[6])
    assert errors.others["errors: fused"][0].shape.equals(both)


def test_only_the_annotated_region_and_classes_count(scored):
    inside, outside = box(10, 10, 60, 60), box(400, 10, 460, 60)
    region = {"Annotated region": [Outline("r", box(0, 0, 300, 400))]}
    truth = Layers({Layer.GLOMERULI: [Outline("g", inside)]}, others=region)
    found = layers_of(sclerotic=[inside, outside], tubules=[box(99, 99, 200, 200)])
    [row] = scored(truth, found).scores.to_dict("records")
    assert (row["class"], row["dice"], row["f1"]) == ("all_glomeruli", 1, 1)


def test_the_paired_test_counts_patients_and_not_slides():
    def tally(model, patient, slide, tp):
        keys = {"model": model, "patient": patient, "slide": (patient, slide), "class": "tubules"}
        return keys | dict.fromkeys(TALLIES, 0) | {"tp_um2": tp, "fn_um2": 100 - tp}

    gains = [
        (m, p, s, 50 + (m == "new") * (p + 1))
        for m in ("old", "new")
        for p in range(7)
        for s in "ab"
    ]
    [row] = paired_tests(pd.DataFrame(tally(*each) for each in gains)).to_dict("records")
    assert row["patients"] == 7 and row["mean_gain"] > 0
    assert row["p_value"] == pytest.approx(2 / 2**7)  # seven gains, of either sign by chance


def test_a_folder_of_slides_against_a_model_and_stored_results(cli, biopsy, tmp_path):
    [stored] = nephrokit.analyze(biopsy, tmp_path / "results")
    layers = read_annotations(stored.folder / "annotations.json")
    study = tmp_path / "<b>study"
    (study / "truth").mkdir(parents=True)
    biopsy.rename(study / "<b>.tif")
    stored.folder.rename(stored.folder.with_name("<b>.tif"))
    fewer = Layers({Layer.TUBULES: layers[Layer.TUBULES][10:]})
    (study / "truth/<b>.geojson").write_bytes(geojson.dump(fewer))
    options = (
        "--model",
        "shipped",
        "--predictions",
        tmp_path / "results",
        "--out",
        tmp_path / "out",
    )
    cli("evaluate", study, *options)
    scores = pd.read_csv(tmp_path / "out/scores.csv").query("`class` == 'tubules'")
    assert scores["model"].tolist() == ["shipped", "results"]
    assert scores["false"].tolist() == [10, 10] and scores["missed"].tolist() == [0, 0]
    assert "<b>" not in (tmp_path / "out/evaluation.html").read_text()

    (study / "truth/<b>.xml").write_text("<Annotations/>")
    with pytest.raises(AnnotationError, match="may be the outlines of"):
        nephrokit.evaluate(study)


def test_agreement_matches_the_worked_example_and_scikit_learn(cli, tmp_path):
    wide = pd.DataFrame(JUDGED, columns=list("ABCD")).rename_axis("Subject")
    wide.to_csv(tmp_path / "wide.csv", sep=";")
    cli("evaluate", tmp_path / "wide.csv", "--out", tmp_path / "out")
    [icc] = pd.read_csv(tmp_path / "out/icc.csv").to_dict("records")
    published = {"icc": 0.29, "icc_low": 0.02, "icc_high": 0.76, "icc_consistency": 0.71}
    assert {name: round(icc[name], 2) for name in published} == published

    long = wide.stack().rename_axis(["case", "rater"]).rename("ci").to_frame()
    long.assign(halves=long["ci"] / 2).to_csv(tmp_path / "long.csv")
    pairs = nephrokit.agreement(tmp_path / "long.csv").tables["pairs"]
    assert pairs.query("measure == 'halves'")["kappa_linear"].isna().all()
    for row in pairs.query("measure == 'ci'").itertuples():
        one, other = wide[row.rater], wide[row.other_rater]
        for weights in ("linear", "quadratic"):
            kappa = metrics.cohen_kappa_score(one, other, labels=range(11), weights=weights)
            assert getattr(row, f"kappa_{weights}") == pytest.approx(kappa)
        assert row.spearman == pytest.approx(one.rank().corr(other.rank()))
        assert row.limit_high == pytest.approx((other - one).mean() + 1.96 * (other - one).std())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,A\n1,2\n2,3\n", "from 2 to 20 raters"),
        ("slide,A,B\n1,2,3\n1,3,4\n", "only once"),
        ("slide,A,B\n1,2,3\n2,3,4\n3,1-2,4\n", 'A is "1-2"'),
    ],
)
def test_a_faulty_table_of_ratings(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(TableError, match=cause):
        nephrokit.agreement(tmp_path / "a.csv")
