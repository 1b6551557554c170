"""Outcome models: what they learn, what they cannot, and scores checked against scikit-learn."""

import shutil

import numpy as np
import pandas as pd
import pytest
from making_outcomes import scarred, write_study
from PIL import Image
from scipy import stats
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression

import nephrokit
from nephrokit import NephrokitError
from nephrokit.cli import main
from nephrokit.outcomes import scoring
from nephrokit.outcomes.frozen import Frozen
from nephrokit.outcomes.head import ridge_logistic
from nephrokit.outcomes.model import load_outcome_model
from nephrokit.outcomes.questions import RAISED, STAGES, SURVIVALS, Answers, probabilities, stage_of
from nephrokit.outcomes.validation import cross_validate, deal_folds
from nephrokit.progress import silent
from nephrokit.settings import Settings

MPP = 1.2
FOR_CREATININE = ["patient", "sex", "creatinine_mg_dl", "fibrosis_percent"]


@pytest.fixture(scope="module")
def study(tmp_path_factory, cortex):
    root = tmp_path_factory.mktemp("outcomes")
    clinical = write_study(root / "slides", [cortex], patients=20, side_px=192)
    clinical[FOR_CREATININE].to_csv(root / "clinical.csv", index=False)
    return root


@pytest.fixture(scope="module")
def trained(study):
    return nephrokit.train_outcome(
        study / "slides", study / "clinical.csv", study / "model", mpp=MPP
    )


def test_a_signal_in_the_images_is_learned_beside_the_baseline(study, trained):
    model, baseline = pd.read_csv(study / "model/metrics.csv").to_dict("records")
    assert model["auc"] > 0.9 and model["auc_ci_low"] > 0.6
    held_out = pd.read_csv(study / "model-results/held_out.csv")
    for row, column in ((model, "model"), (baseline, "fibrosis_score")):
        assert row["auc"] == pytest.approx(
            oracle.roc_auc_score(held_out["truth"], held_out[column]), abs=1e-5
        )
    assert baseline["model_gain"] == pytest.approx(model["auc"] - baseline["auc"], abs=1e-5)
    assert not any(b"p007" in file.read_bytes() for file in study.glob("model/*.[cj]*"))
    assert "Not learned" in (study / "model/evaluation.html").read_text()


def test_labels_shuffled_by_patient_score_at_chance(study, trained):
    slides = sorted(study.glob("slides/*.png"))
    patients = [slide.name[:4] for slide in slides]
    frozen = Frozen(slides, patients, study / "model-results", Settings(mpp=MPP), silent)
    rng, aucs = np.random.default_rng(0), []
    for _ in range(15):
        truth = pd.DataFrame({RAISED: rng.permutation(trained.held_out["truth"])})
        answers = Answers(truth, truth * 0 + 1)
        predicted = cross_validate(frozen.held_out_logits, answers, deal_folds(truth, 5), silent)
        aucs.append(oracle.roc_auc_score(truth[RAISED], predicted[RAISED]))
    assert 0.38 < np.mean(aucs) < 0.58


def test_predict_pools_a_patient_and_its_heat_map_points_at_the_scar(
    study, trained, cortex, tmp_path
):
    field, columns = cortex[:256, :512], np.broadcast_to(np.arange(512), (256, 512))
    for name, edge in (("x_healthy", 0), ("x_half", 256)):
        Image.fromarray(scarred(field, columns < edge)).save(tmp_path / f"{name}.png")
    (table := tmp_path / "patients.csv").write_text("patient,age\nx,1\nlost,2\n")
    found = nephrokit.predict(tmp_path, study / "model", tmp_path / "out", mpp=MPP, clinical=table)
    half, healthy = (each.outcomes[RAISED] for each in found.slides)
    assert healthy < 0.3 and half > 0.7 and healthy < found.patients[RAISED][0] < half
    assert "lost" in found.notes[0]
    cells = pd.read_csv(found.slides[0].folder / "heat_map.csv")
    scar = cells["right_px"] <= 256
    assert cells[RAISED][scar].min() > 0 > cells[RAISED][~scar].mean()
    assert "data:image/jpeg" in (found.slides[0].folder / "outcomes.html").read_text()


def test_a_model_is_checked_as_it_loads_and_never_overwritten(study, trained, tmp_path):
    with pytest.raises(NephrokitError, match="holds a model"):
        nephrokit.train_outcome(study / "slides", study / "clinical.csv", study / "model")
    copy = shutil.copytree(study / "model", tmp_path / "model")
    assert (load_outcome_model(copy / "card.json").head.slopes == trained.model.head.slopes).all()
    (copy / "head.npz").write_bytes(b"other")
    with pytest.raises(NephrokitError, match="do not match their card"):
        load_outcome_model(copy)


def test_one_image_under_two_patients_is_refused(study, tmp_path):
    slides = shutil.copytree(study / "slides", tmp_path / "slides")
    shutil.copy(slides / "p000_a.png", slides / "p001_b.png")
    with pytest.raises(NephrokitError, match=r"copy of .*p000_a.png, but of another patient"):
        nephrokit.train_outcome(slides, study / "clinical.csv", tmp_path / "model")


def test_the_commands_say_how_to_train_and_name_a_failed_slide(
    study, trained, tmp_path, monkeypatch, capsys
):
    def failure(*arguments):
        monkeypatch.setattr("sys.argv", ["nephrokit", *map(str, arguments)])
        with pytest.raises(SystemExit, match="1"):
            main()
        return capsys.readouterr()

    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    good, blank = study / "slides/p000_a.png", tmp_path / "blank.png"
    Image.new("RGB", (200, 200), "white").save(blank)
    predict = ["predict", good, blank, "--out", study / "model-results", "--mpp", MPP]
    assert "nephrokit train outcome SLIDES --clinical" in failure(*predict).err
    printed = failure(*predict, "--model", study / "model")
    assert f"{RAISED}: " in printed.out and "blank.png shows no tissue" in printed.err
    train = [
        "train",
        "outcome",
        good,
        "--clinical",
        study / "clinical.csv",
        "--out",
        tmp_path / "m",
    ]
    assert "None of the outcomes has 5 patients" in failure(*train).err


def test_inception_s_two_stages_learn_with_a_small_network(study, tmp_path):
    import timm
    import torch

    torch.manual_seed(0)
    small = timm.create_model("test_resnet", pretrained_cfg_overlay={"input_size": (3, 64, 64)})
    timm.models.save_for_hf(small, tmp_path / "small", safe_serialization=True)
    options = {"method": "inception", "encoder": str(tmp_path / "small"), "folds": 2, "epochs": 5}
    tuned = nephrokit.train_outcome(
        study / "slides", study / "clinical.csv", tmp_path / "model", mpp=MPP, **options
    )
    assert tuned.metrics["auc"][0] > 0.8
    scores = pd.read_csv(study / "clinical.csv").set_index("patient")["creatinine_mg_dl"]
    slides = [study / f"slides/{name}_a.png" for name in (scores.idxmin(), scores.idxmax())]
    best, worst = nephrokit.predict(slides, tmp_path / "model", tmp_path / "out", mpp=MPP).slides
    assert best.outcomes[RAISED] < worst.outcomes[RAISED]


def test_answers_follow_the_paper_s_limits():
    patients = pd.DataFrame(
        {
            "egfr": [90, 60, 59.9, 15, 14.9, None],
            "sex": [*"FFMMM", None],
            "creatinine_mg_dl": [97.24 / 88.4, 1.11, 1.3, 1.31, None, 5],
            "proteinuria_g_day": [3.5, 3.51, 0, 0, 0, None],
        }
    )
    truth = Answers.of(patients).truth.fillna(-1)
    assert stage_of(Answers.of(patients).truth).tolist() == [1, 2, 3, 4, 5, pd.NA]
    assert truth[RAISED].tolist() == [0, 1, 0, 1, -1, -1]
    assert truth["nephrotic_proteinuria"].tolist() == [0, 1, 0, 0, 0, -1]


def test_weighted_survival_is_kaplan_meier_s():
    rng = np.random.default_rng(0)
    failure, censoring = rng.exponential(4, (2, 300)).round()  # with ties, at the horizons too
    years, event = np.minimum(failure, censoring), failure <= censoring
    answers = Answers.of(pd.DataFrame({"follow_up_years": years, "event": event * 1.0}))
    curve = stats.ecdf(stats.CensoredData.right_censored(years, ~event)).sf
    for name, horizon in SURVIVALS.items():
        truth, weights = answers.truth[name], answers.weights[name]
        assert truth.isna().tolist() == list(~event & (years < horizon))
        assert (truth * weights).sum() / weights.sum() == pytest.approx(curve.evaluate(horizon))


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(1)
    health = rng.uniform(5, 110, 150)
    given = {
        "egfr": health,
        "follow_up_years": rng.exponential(health / 12),
        "event": rng.integers(2, size=150),
    }
    answers = Answers.of(pd.DataFrame(given)).modelled()
    noisy = answers.truth.fillna(0.5) * 2 - 1 + rng.normal(size=answers.truth.shape)
    predicted = probabilities(noisy.round(1))
    assert (predicted[list(SURVIVALS)].diff(axis=1).fillna(0) <= 0).all(axis=None)
    ours = scoring.metrics(answers, {"model": predicted}).set_index("outcome")

    def agreement(truth, called, average, **weights):
        return [
            oracle.f1_score(truth, called, average=average, **weights),
            oracle.matthews_corrcoef(truth, called, **weights),
            oracle.cohen_kappa_score(truth, called, **weights),
        ]

    name, shown = "survival_3_years", ["f1", "mcc", "kappa"]
    truth, probability, weights = scoring.Scored.of(answers, predicted, name)
    assert ours.loc[name, [*shown, "auc", "brier"]].tolist() == pytest.approx(
        [
            *agreement(truth, probability > 0.5, "binary", sample_weight=weights),
            oracle.roc_auc_score(truth, probability, sample_weight=weights),
            oracle.brier_score_loss(truth, probability, sample_weight=weights),
        ]
    )
    stages = [stage_of(table).astype(int) for table in (answers.truth, predicted)]
    assert ours.loc["ckd_stage", shown].tolist() == pytest.approx(agreement(*stages, "macro"))

    name = list(STAGES)[1]
    no, yes = (predicted[name][answers.truth[name] == n].to_numpy() for n in (0, 1))
    wins = (np.sign(yes[:, None] - no) + 1) / 2
    delong_se = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    width = ours.loc[name, "auc_ci_high"] - ours.loc[name, "auc_ci_low"]
    assert width == pytest.approx(2 * 1.96 * delong_se, rel=0.1)


def test_the_head_matches_scikit_learn():
    rng = np.random.default_rng(2)
    x, weights = rng.normal(size=(80, 5)), rng.uniform(1, 3, 80)
    y = (x[:, 0] + rng.normal(size=80) > 0.5) * 1.0
    ours, _ = ridge_logistic(np.column_stack([np.ones(80), x]), y, weights, penalty=1)
    theirs = LogisticRegression(tol=1e-8).fit(x, y, weights)
    assert ours == pytest.approx([*theirs.intercept_, *theirs.coef_[0]], abs=2e-3)
