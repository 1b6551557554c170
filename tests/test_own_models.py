"""Training on a lab's slides, and the networks other than our own."""

import os
import pickle

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from making import disc, flat, write_tiff
from PIL import Image
from test_training import RECIPE

import nephrokit
from nephrokit import Layer, Layers, Outline, load_model
from nephrokit.annotations import aperio
from nephrokit.cases import find_cases, splitting
from nephrokit.errors import ModelError
from nephrokit.inference.card import Architecture
from nephrokit.inference.engine import Tiling, detect
from nephrokit.inference.runtime import OnnxPredictor
from nephrokit.networks.predictor import TorchPredictor
from nephrokit.networks.weights import to_torch
from nephrokit.training.blocks import samples_of
from nephrokit.training.recipe import load_recipe
from nephrokit.training.vocabulary import ANYTHING, STRUCTURES, TUBULE
from nephrokit.window import Window

CENTRES = [(x, y) for x in range(32, 384, 64) for y in (32, 96)]


def spotted(folder, name):
    """Dark spots all over, of which only those on the left are outlined."""
    pixels = flat(384, 128)
    for centre in CENTRES:
        cv2.circle(pixels, centre, 18, (90, 30, 100), -1)
    left = [Outline(str(n), disc(x + 0.5, y + 0.5, 18.3)) for n, (x, y) in enumerate(CENTRES[:6])]
    region = {"ROI": [Outline("r", shapely.box(0, 0, 192, 128))]}
    write_tiff(folder / f"{name}.tif", pixels, mpp=1)
    layers = Layers({Layer.TUBULES: left, Layer.ARTERIES: [], Layer.GLOMERULI: []}, others=region)
    (folder / f"{name}.xml").write_bytes(aperio.dump(layers))


@pytest.fixture
def study(tmp_path):
    for name in "ab":
        spotted(tmp_path / "study", name)
    return tmp_path / "study"


def losses_fall(folder, to):
    curves = pd.read_csv(folder / "losses.csv").groupby("member")["loss"]
    return all(each.tail(3).mean() < to * each.head(2).mean() for _, each in curves)


def test_from_slides_to_a_scored_model_in_one_file(cli, study, tmp_path):
    (tmp_path / "spots.toml").write_text(RECIPE)
    printed = cli("train", tmp_path / "spots.toml", study, "--out", tmp_path / "mine").stdout
    assert "Images trained on: 1. Patients: 1." in printed and "Patients kept out: " in printed
    scores = pd.read_csv(tmp_path / "mine/scores.csv").set_index(["class", "model"])
    assert scores.loc[("tubules", "new"), ["true_objects", "f1"]].tolist() == [6, 1]
    (tmp_path / "mine.zip").write_bytes(load_model(tmp_path / "mine").as_zip())
    layers = nephrokit.segment(
        nephrokit.open_slide(study / "a.tif"), models=[tmp_path / "mine.zip"]
    )
    assert len(layers[Layer.TUBULES]) == 12
    drawn_by = layers.origin.drawn_by[Layer.TUBULES]
    assert (drawn_by.model, drawn_by.evidence) == ("mine", "tested on kept-out labels")


def test_nothing_is_learned_outside_the_annotated_region(study):
    with find_cases(study)[0][0].open() as labelled:
        [sample] = samples_of(labelled, mpp=1)
    assert (sample.allowed[:, 192:] == ANYTHING).all() and sample.allowed.shape[1] > 192
    tubular = sample.allowed & STRUCTURES == TUBULE
    assert tubular.sum() == pytest.approx(6 * np.pi * 18.3**2, rel=0.02)
    assert not (sample.allowed[:, :192][~tubular[:, :192]] & TUBULE).any()


def test_no_patient_is_on_both_sides(tmp_path):
    rows = [f"{n}.tif,{n}.xml,patient {n // 3}" for n in range(30)]
    (tmp_path / "index.csv").write_text("\n".join(["image,annotations,patient", *rows]))
    taught, kept_out = splitting.split(find_cases(tmp_path)[0], 0.2)
    assert len(kept_out) == 6 and not {c.patient for c in taught} & {c.patient for c in kept_out}
    folds = [{case.patient for case in fold} for fold in splitting.folds(taught, 5)]
    assert sum(map(len, folds)) == len(set().union(*folds)) == 8 and all(folds)


@pytest.mark.parametrize("mask", ["masks/a.png", "images/a_mask.png", "images/A.mask.png"])
def test_images_find_their_masks(tmp_path, mask):
    for name, pixels in {"images/a.jpg": flat(64, 64), mask: np.eye(64, dtype="uint8") * 5}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    Image.fromarray(flat(64, 64)).save(tmp_path / "images/b.jpg")
    [case], [note] = find_cases(tmp_path, mpp=1)
    with case.open() as labelled:
        assert list(labelled.layers) == [Layer.TUBULES] and "b.jpg" in note


def test_the_ensemble_learns_and_serves_two_roles(needs, study, tmp_path):
    needs("segmentation_models_pytorch")
    small = {
        "members": 2,
        "steps": 40,
        "patch_px": 64,
        "batch": 2,
        "learning_rate": 0.004,
        "tile_px": 128,
    }
    small["architecture"] = Architecture(name="Unet", backbone="resnet18")
    recipe = load_recipe("unet-ensemble").model_copy(update=small)
    trained = nephrokit.train(recipe, study, tmp_path / "nets", keep_out=0)
    assert losses_fall(tmp_path / "nets", to=0.5)
    layers = nephrokit.segment(slide := nephrokit.open_slide(study / "a.tif"), models=[trained])
    assert len(layers[Layer.TUBULES]) == 12
    assert layers.origin.drawn_by[Layer.GLOMERULI].model == "nets"
    pixels = slide.read(Window(0, 0, 128, 96), 1)
    agree = np.isclose(
        TorchPredictor(trained, "cpu")(pixels), OnnxPredictor(trained)(pixels), atol=1e-3
    )
    assert agree.mean() > 0.999  # a near tie may go either way


def test_a_misspelt_architecture_is_named_before_any_reading(needs, tmp_path):
    needs("segmentation_models_pytorch")
    (tmp_path / "a.toml").write_text(RECIPE + 'architecture = { name = "Unot" }')
    with pytest.raises(ModelError, match=r"Unot on resnet18 cannot be built.*deeplabv3plus"):
        nephrokit.train(tmp_path / "a.toml", tmp_path / "nowhere", tmp_path / "out")


def test_a_detectron2_checkpoint_trains_and_runs_as_in_its_own_predictor(needs, study, tmp_path):
    needs("detectron2")
    from detectron2.engine import DefaultPredictor

    from nephrokit.networks.panoptic import configuration

    small = {"steps": 8, "patch_px": 64, "batch": 2, "mpp": 1.0}
    recipe = load_recipe("panoptic").model_copy(update=small)
    nephrokit.train(recipe, study, tmp_path / "fpn", keep_out=0)
    assert losses_fall(tmp_path / "fpn", to=0.9)
    published = (tmp_path / "fpn/weights.pth").rename(tmp_path / "model_final.pth")
    cfg = configuration()
    cfg.MODEL.WEIGHTS = str(published)
    pixels = nephrokit.open_slide(study / "a.tif").read(Window(0, 0, 64, 64), 1)
    theirs, seen = DefaultPredictor(cfg)(pixels), []
    network = to_torch(model := load_model(published))
    network.body.register_forward_hook(lambda _, given, output: seen.extend(output))
    with torch.no_grad():
        network(torch.tensor(pixels[None]))
    assert torch.equal(seen[0]["sem_seg"], theirs["sem_seg"])
    assert torch.equal(seen[0]["instances"].scores, theirs["instances"].scores)
    assert model.card.tile_px + 2 * model.card.halo_px == 2048 and model.card.mpp == 0.25

    layers = nephrokit.segment(
        nephrokit.open_slide(write_tiff(tmp_path / "s.tif", flat(96, 96), 1)), models=[model]
    )
    assert {each.model for each in layers.origin.drawn_by.values()} == {"model_final.pth"}


def test_panoptic_segments_that_touch_are_stitched_across_tiles(needs):
    needs("detectron2")
    from nephrokit.networks.panoptic import as_channels

    ids = np.ones((128, 256), np.uint8)
    ids[20:50, 10:240], ids[50:80, 10:240], ids[90:120, 50:80] = 2, 3, 4
    segments = [{"id": 1, "isthing": False, "category_id": 2}]
    segments += [
        {"id": n, "isthing": True, "category_id": c, "score": 0.9}
        for n, c in ((2, 2), (3, 2), (4, 1))
    ]

    class Known:
        mpp, decoding = 1, load_recipe("panoptic").decoding

        def extent(self, mpp):
            return Window(0, 0, 256, 128)

        def read(self, window, mpp):
            return np.pad(ids, 32, "edge")[window.within(self.extent(mpp).grown(32))]

        def __call__(self, tile):
            return as_channels(tile, [s for s in segments if s["id"] <= tile.max()], self.decoding)

    found = detect(Known(), Known(), shapely.box(0, 0, 256, 128), Tiling(tile_px=64))
    things = found[found.classes != "medulla"]
    assert sorted(zip(things.classes, shapely.area(things.shapes), strict=True)) == [
        ("sclerotic", 900),
        ("tubule", 6900),
        ("tubule", 6900),
    ]


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["saved.pth", "pickled.pth", "pickled.pkl"])
def test_a_model_that_would_run_code_is_refused(biopsy, tmp_path, name):
    content = {"model": MakesAFolder(tmp_path / "it ran")}
    with (tmp_path / name).open("wb") as file:
        torch.save(content, file) if name == "saved.pth" else pickle.dump(content, file, 2)
    with pytest.raises(ModelError, match=r"refused.*run code"):
        nephrokit.segment(nephrokit.open_slide(biopsy), models=[tmp_path / name])
    assert not (tmp_path / "it ran").exists()
