import json
import shutil

import cv2
import numpy as np
import pytest
import shapely
import torch
from making import flat, write_json
from PIL import Image

import nephrokit
from nephrokit import Layer
from nephrokit.errors import ModelError, TrainingError
from nephrokit.inference.card import SHIPPED, load_model, shipped_names
from nephrokit.inference.runtime import OnnxPredictor
from nephrokit.networks.predictor import TorchPredictor
from nephrokit.networks.slim import Network
from nephrokit.networks.weights import inherit, to_torch
from nephrokit.outputs.files import read_summary
from nephrokit.training import fit
from nephrokit.training.loss import partial_loss, teacher_loss
from nephrokit.training.patches import Patches
from nephrokit.training.recipe import load_recipe
from nephrokit.training.sample import Sample
from nephrokit.training.vocabulary import (
    ANYTHING,
    ARTERY,
    LABELS,
    PLAIN_STROMA,
    STROMA,
    STRUCTURES,
    TUBULE,
    VIABLE,
    bits,
    rivals,
)
from nephrokit.window import Window

RECIPE = """
name = "spots"
role = "tubules"
mpp = 1.0
blocks = [1, 1, 1]
encoder = ""
steps = 150
batch = 4
patch_px = 64
learning_rate = 0.004
decoding = { classes = ["rest", "tubule", "artery"], groups = [["tubule", "artery"]], rim_px = 2 }
learns = { rest = ["stroma"], tubule = ["tubule"], artery = ["artery"] }
sampling = { within = { tubule = 1 } }
"""


@pytest.fixture
def lab(tmp_path):
    """Six dark spots to learn, and a validation row whose mask does not exist."""
    pixels, mask = flat(192, 128), np.zeros((128, 192), np.uint8)
    for centre in ((x, y) for x in (32, 96, 160) for y in (32, 96)):
        cv2.circle(pixels, centre, 18, (90, 30, 100), -1)
        cv2.circle(mask, centre, 18, 5, -1)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    Image.fromarray(mask).save(tmp_path / "a.mask.png")
    (tmp_path / "index.csv").write_text(
        "image,mask,split,um_per_px,labelled\n"
        "a.png,a.mask.png,train,1,tubule artery\n"
        "b.png,b.mask.png,validation,1,tubule\n"
    )
    (tmp_path / "spots.toml").write_text(RECIPE)
    return tmp_path


def test_a_trained_model_is_used_by_segment(cli, lab):
    cli("train", lab / "spots.toml", lab, "--out", lab / "model")
    layers = nephrokit.segment(nephrokit.open_slide(lab / "a.png", 1), models=[lab / "model"])
    assert shapely.area(layers.shapes(Layer.TUBULES)) == pytest.approx(
        [np.pi * 18**2] * 6, rel=0.15
    )
    assert layers.origin.drawn_by[Layer.TUBULES].evidence == "untested"
    with pytest.raises(TrainingError, match="already holds a model"):
        nephrokit.train(lab / "spots.toml", lab, lab / "model")

    # The first release's cards knew neither kinds nor parts.
    card = json.loads((lab / "model/card.json").read_text())
    del card["decoding"]["kinds"], card["decoding"]["parts"]
    write_json(lab / "model/card.json", card)
    cli("analyze", lab / "a.png", "--mpp", 1, "--model", lab / "model", "--out", lab / "out")
    summary = read_summary(lab / "out/a.png")
    assert (summary["tubules"], summary["proximal_tubules"]) == (6, None)
    assert Layer.LUMENS not in nephrokit.read_annotations(lab / "out/a.png/annotations.json")


def test_a_stopped_run_resumes_to_the_same_weights(lab, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(fit, "TEACHER_FROM_STEP", 0)
    seen = []

    def stop_once_halfway(step, done):
        if step.startswith("Training"):
            seen.append(done)
            if len(seen) == 3:
                raise KeyboardInterrupt

    (lab / "spots.toml").write_text(RECIPE + "self_teaching = 1")
    options = {"steps": 6, "device": "cpu", "progress": stop_once_halfway}
    with pytest.raises(KeyboardInterrupt):
        nephrokit.train(lab / "spots.toml", lab, lab / "stopped", **options)
    resumed = nephrokit.train(lab / "spots.toml", lab, lab / "stopped", **options)
    assert len(seen) == 6
    assert (
        resumed.weights
        == nephrokit.train(lab / "spots.toml", lab, lab / "straight", **options).weights
    )


def test_a_shipped_model_can_be_fine_tuned(lab):
    tuned = nephrokit.train("tubules", lab, lab / "model", model="tubules", steps=2)
    shipped = load_model("tubules")
    assert tuned.card.trained_steps == shipped.card.trained_steps + 2
    heads = (to_torch(model).head.parameters() for model in (tuned, shipped))
    for ours, theirs in zip(*heads, strict=True):
        assert 0 < (ours - theirs).abs().max() < 0.01


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_models_agree_in_torch_and_onnx_runtime(name, cortex):
    model, pixels = load_model(name), np.ascontiguousarray(cortex[:256, :320])
    in_torch = TorchPredictor(model, "cpu")(pixels)
    assert abs(in_torch - OnnxPredictor(model)(pixels)).max() < 1e-3


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_cards_are_complete_and_match_their_recipes(name):
    card, recipe = load_model(name).card, load_recipe(name)
    assert card.sources and card.limits and card.evidence
    assert (card.mpp, card.blocks, card.decoding) == (recipe.mpp, recipe.blocks, recipe.decoding)


def test_altered_weights_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "regions", tmp_path / "copy")
    (folder / "weights.onnx").write_bytes(b"other")
    with pytest.raises(ModelError, match="does not match its card"):
        load_model(folder)


def test_partial_labels_narrow_each_other():
    sample, box = Sample(flat(40, 40)), Window(0, 0, 40, 40)
    square = np.array([[5, 5], [15, 5], [15, 15], [5, 15]], float)
    sample.add_field(box, ["artery"], [("artery", square), ("unknown", square + 20)])
    assert sample.allowed[10, 10] == ARTERY | ANYTHING ^ STRUCTURES
    assert sample.allowed[0, 0] & STRUCTURES == STRUCTURES ^ ARTERY
    assert sample.allowed[30, 30] & STRUCTURES == STRUCTURES
    assert (sample.depth > 0).sum() == 100
    sample.add_field(box, ["tubule", "glomerulus"], [("viable", square)])
    assert sample.allowed[0, 0] & STRUCTURES == PLAIN_STROMA
    assert sample.allowed[10, 10] & STRUCTURES == ARTERY | VIABLE  # a conflict allows either


def has(sample, x, y, name):
    """True or False if the labels settle it, else None."""
    left = sample.allowed[y, x] & rivals(LABELS[name])
    return None if left & LABELS[name] and left & ~LABELS[name] else bool(left & LABELS[name])


def test_kinds_and_parts_keep_their_whole():
    sample = Sample(flat(60, 40))
    square = np.array([[5, 5], [25, 5], [25, 25], [5, 25]], float)
    outlines = [
        ("lumen", square / 2 + 7),
        ("arteriole", square),
        ("tubule", np.add(square, (30, 0))),
    ]
    sample.add_field(sample.extent, ["artery", "lumen"], outlines)
    names = ("artery", "arteriole", "muscular", "lumen")
    assert [has(sample, 15, 15, name) for name in names] == [True, True, False, True]
    assert [has(sample, 6, 6, name) for name in names] == [True, True, False, False]
    assert [has(sample, 45, 15, name) for name in ("tubule", "distal")] == [True, None]
    assert sample.depth[15, 15] == sample.depth[15, 45]  # the lumen's edge is not the vessel's


def test_a_mask_of_one_kind_leaves_other_tubules_possible():
    sample, codes = Sample(flat(40, 40)), np.zeros((40, 40), np.uint8)
    codes[5:15, 5:15] = 7
    sample.add_mask(codes, ["distal"])
    assert [has(sample, 10, 10, name) for name in ("tubule", "distal")] == [True, True]
    assert [has(sample, 30, 30, name) for name in ("tubule", "distal")] == [None, False]


def test_a_pasted_object_brings_its_labels():
    host, donor = Sample(flat(200, 200, (250, 250, 250))), Sample(flat(200, 200, (40, 40, 40)))
    host.add_field(host.extent, ["tubule", "artery"], [])
    square = np.array([[90, 90], [110, 90], [110, 110], [90, 110]], float)
    donor.add_field(donor.extent, [], [("artery", square)])
    recipe = load_recipe("tubules").model_copy(update={"pasting": 1, "batch": 40, "patch_px": 64})
    batch = Patches([host, donor], recipe).batch(0)
    grey, is_artery = batch.plain[:, ::2, ::2, 0], batch.allowed & STRUCTURES == ARTERY
    on_host = np.median(grey, axis=(1, 2)) > 200
    assert is_artery[on_host].sum() > 200
    assert ((grey < 100) == is_artery)[on_host].mean() > 0.97
    assert (grey[on_host][is_artery[on_host]] < 100).mean() > 0.9


def test_learning_only_details_moves_no_outline(lab, cortex):
    Image.fromarray(np.asarray(Image.open(lab / "a.mask.png")) // 5 * 4).save(lab / "a.mask.png")
    index = lab / "index.csv"
    index.write_text(index.read_text().replace("tubule artery", "tuft"))
    tuned = nephrokit.train("tufts", lab, lab / "model", model="glomeruli", steps=2)
    before, after = (OnnxPredictor(m)(cortex[:128, :128]) for m in (load_model("glomeruli"), tuned))
    moved = abs(before - after).max(axis=(1, 2)) > 1e-5
    assert np.array(tuned.card.decoding.channels)[moved].tolist() == ["tuft"]


def test_a_network_inherits_channels_by_name(cortex):
    parent = to_torch(load_model("tubules"))
    decoding = parent.decoding.model_copy(update={"kinds": {}})
    child = Network(decoding, (1, 1, 1)).eval()
    inherit(child, parent)
    pixels = torch.from_numpy(cortex[None, :64, :64].copy())
    kept = [parent.decoding.channels.index(name) for name in decoding.channels]
    assert torch.allclose(child(pixels), parent(pixels)[:, kept], atol=1e-5)


def certain(recipe, *names):
    logits = torch.tensor([20.0 if name in names else 0 for name in recipe.decoding.channels])
    return logits.reshape(1, -1, 1, 1).expand(1, -1, 4, 4)


def test_a_kind_is_learned_only_where_it_is_known():
    recipe, depth = load_recipe("tubules"), torch.zeros(1, 4, 4)

    def regret(*labels):
        allowed = torch.full((1, 4, 4), ANYTHING & ~rivals(bits(labels)) | bits(labels))
        wrong, right = (certain(recipe, "tubule", kind) for kind in ("proximal", "distal"))
        return partial_loss(wrong, allowed, depth, recipe) - partial_loss(
            right, allowed, depth, recipe
        )

    assert regret("tubule") == 0
    assert regret("tubule", "distal") > 1


def test_the_teacher_cannot_overrule_a_label():
    recipe, depth = load_recipe("tubules"), torch.ones(1, 4, 4)
    student, teacher = certain(recipe, "tubule"), certain(recipe, "artery")
    losses = [
        teacher_loss(student, teacher, torch.full((1, 4, 4), allowed), depth, recipe)
        for allowed in (TUBULE, STROMA, TUBULE | ARTERY)
    ]
    assert losses[0] == losses[1] == 0
    assert losses[2] > 10


def test_the_loss_accepts_any_allowed_class():
    recipe = load_recipe("tubules")
    allowed = torch.full((1, 4, 4), STROMA | TUBULE | ANYTHING ^ STRUCTURES)
    sure_of = [certain(recipe, name) for name in ("background", "tubule", "artery")]
    losses = [
        partial_loss(logits, allowed, torch.zeros(1, 4, 4), recipe).item() for logits in sure_of
    ]
    assert losses[:2] == pytest.approx([0, 0], abs=1e-4)
    assert losses[2] > 10


def test_no_shipped_label_lies_on_a_kept_out_image(data):
    rows = (data / "tissue/index.csv").read_text().splitlines()
    kept_out = ["tissue/" + row.split(",")[1] for row in rows if ",validation," in row]
    kept_out += ["fields/ucla/case04", "fields/ucla/case07", "fields/ucla/case09_pas", "nuclei/"]
    fields = [
        json.loads(line)
        for file in SHIPPED.glob("labels/*.jsonl")
        for line in file.read_text().splitlines()
    ]
    assert len(fields) > 300
    for field in fields:
        assert not field["image"].startswith(tuple(kept_out))
        assert field["box"][0] + field["box"][2] <= 11_500


@pytest.mark.parametrize(
    ("change", "cause"),
    [(("steps", "stepz"), "step"), (('["stroma"]', '["fat"]'), "unknown labels")],
)
def test_a_faulty_recipe_names_its_fault(lab, change, cause):
    (lab / "spots.toml").write_text(RECIPE.replace(*change))
    with pytest.raises(TrainingError, match=cause):
        load_recipe(lab / "spots.toml")
