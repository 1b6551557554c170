"""The shipped models through `segment`. benchmarks/accuracy.py scores them."""

import cv2
import numpy as np
import pytest
import shapely
from making import disc, write_tiff
from shapely import box

from nephrokit import Layer, geometry, measure, open_slide, segment
from nephrokit.analyses import envelopes
from nephrokit.annotations.layers import OBJECT_LAYERS
from nephrokit.inference.engine import Detections
from nephrokit.window import Window

MOUSE = "slides/mouse-kidney-he.tif"


def summary(slide, **options):
    species = options.get("species", "human")
    return measure(slide, segment(slide, **options), species=species).summary


def detections(confidence=1.0, **shapes):
    listed = [(name, shape) for name, each in shapes.items() for shape in each]
    names = np.array([name for name, _ in listed], object)
    return Detections(
        geometry.as_array(shape for _, shape in listed),
        names,
        np.full(len(listed), confidence),
        np.full(len(listed), "", object),
        np.full(len(listed), shapely.Polygon()),
    )


def test_the_result_does_not_depend_on_the_workers(tmp_path, section):
    slide = open_slide(write_tiff(tmp_path / "a.tif", section[200:1200, 700:2300], 1))
    assert segment(slide, workers=1).outlines == segment(slide, workers=3).outlines


def test_outlines_are_valid_and_envelopes_hold_their_objects(biopsy):
    layers = segment(open_slide(biopsy))
    objects = np.concatenate([layers.shapes(layer) for layer in OBJECT_LAYERS])
    regions = shapely.union_all([*layers.shapes(Layer.CORTEX), *layers.shapes(Layer.MEDULLA)])
    assert shapely.is_valid(objects).all()
    assert regions.buffer(0.2).covers(objects).all()
    assert box(0, 0, 800, 600).covers(regions)


def test_regions_that_tile_a_slide_add_up_to_it(biopsy):
    slide = open_slide(biopsy)
    whole, left, right = (
        summary(slide, region=r) for r in (None, "0,0,333,600", (333, 0, 467, 600))
    )
    assert 0 < left["tubules"] < right["tubules"]
    for name in ("tubules", "glomeruli", "cortex_area_mm2"):
        assert left[name] + right[name] == pytest.approx(whole[name], rel=0.01)


def test_glomeruli_prove_cortex_unless_alone_in_the_medulla():
    tissue = box(0, 0, 6000, 1000)
    glomeruli = [disc(500, 500, 80), disc(900, 500, 80), disc(5000, 500, 80)]
    found = {layer: detections() for layer in OBJECT_LAYERS} | {
        Layer.GLOMERULI: detections(viable=glomeruli)
    }
    regions, _ = envelopes.draw(tissue, tissue, detections(medulla=[tissue]), found)
    cortex, medulla = (shapely.union_all(regions[layer]) for layer in (Layer.CORTEX, Layer.MEDULLA))
    assert cortex.covers(glomeruli).tolist() == [True, True, False]
    assert cortex.area + medulla.area == pytest.approx(tissue.area)


def test_a_doubtful_medulla_takes_no_glomerulus_from_the_count_and_is_reported():
    core, lone = box(0, 0, 6000, 700), disc(3000, 350, 80)
    found = {layer: detections() for layer in OBJECT_LAYERS}
    found[Layer.GLOMERULI] = detections(viable=[lone])
    for confidence, doubtful in ((0.9, True), (0.99, False)):
        areas = detections(confidence, medulla=[core])
        regions, _ = envelopes.draw(core, core, areas, found)
        assert shapely.union_all(regions[Layer.CORTEX]).covers(lone) == doubtful
        assert len(envelopes.doubts(areas, regions[Layer.MEDULLA])) == doubtful


def test_kinds_and_parts_on_kept_out_biopsies(data):
    healthy, scarred = (
        open_slide(data / f"fields/ucla/{case}_pas.jpg", 0.588) for case in ("case04", "case09")
    )
    layers = segment(healthy)
    result = measure(healthy, layers)
    assert result.summary["proximal_tubules"] > result.summary["distal_tubules"] > 5
    assert result.summary["atrophic_share_of_cortical_tubules"] < 0.05
    assert summary(scarred)["atrophic_share_of_cortical_tubules"] > 0.25
    glomeruli = result.objects[result.objects["layer"] == Layer.GLOMERULI]
    assert 0.5 < glomeruli["tuft_area_um2"].sum() / glomeruli["area_um2"].sum() < 0.95
    wholes = shapely.union_all(layers.shapes(Layer.GLOMERULI)).buffer(0.2)
    assert wholes.covers(layers.shapes(Layer.TUFTS)).all()


def test_scar_is_not_called_tubule(data):
    healthy, scarred = (
        summary(open_slide(data / f"fields/ucla/{case}_pas.jpg", 0.588))[
            "interstitial_share_of_cortex"
        ]
        for case in ("case04", "case09")
    )
    assert scarred - healthy >= 0.2


def test_the_same_tissue_at_any_pixel_size(data, tmp_path):
    mouse = open_slide(data / MOUSE)
    pixels = mouse.read(Window(12_000, 400, 14_800, 3200), 0.5)
    names = (
        "cortex_area_mm2",
        "tubules",
        "tubular_share_of_cortex",
        "mean_cortical_tubular_radius_um",
    )
    results = []
    for mpp, steps in ((0.5, (2, 4)), (0.25, (4, 16)), (0.263, (2,)), (1, ())):
        how = cv2.INTER_AREA if mpp > 0.5 else cv2.INTER_CUBIC
        scan = cv2.resize(pixels, None, fx=0.5 / mpp, fy=0.5 / mpp, interpolation=how)
        found = summary(
            open_slide(write_tiff(tmp_path / "a.tif", scan, mpp, steps)), species="mouse"
        )
        results.append([found[name] for name in names])
    for result in results[1:]:
        assert result == pytest.approx(results[0], rel=0.03)


def test_cortex_and_medulla_on_the_half_of_the_kidney_kept_from_training(data):
    layers = segment(open_slide(data / MOUSE), species="mouse", region=(11_500, 0, 3000, 7000))
    cortex, medulla = (shapely.union_all(layers.shapes(r)) for r in (Layer.CORTEX, Layer.MEDULLA))
    assert cortex.contains(shapely.points([(13_000, 1000), (14_000, 1500), (12_600, 2000)])).all()
    assert medulla.contains(shapely.points([(11_800, 5000), (12_500, 4500)])).all()
    assert cortex.intersects(layers.shapes(Layer.GLOMERULI)).mean() > 0.95


def test_packed_tubules_overrule_other_tissue_and_stray_ones_are_dropped():
    tissue = box(0, 0, 2000, 1000)
    packed = [disc(x, y, 25) for x in range(30, 600, 60) for y in range(30, 1000, 60)]
    found = {layer: detections() for layer in OBJECT_LAYERS}
    found[Layer.TUBULES] = detections(tubule=[*packed, disc(1500, 500, 25)])
    regions, kept = envelopes.draw(tissue, tissue, detections(outside=[tissue]), found)
    assert len(kept[Layer.TUBULES]) == len(packed)
    assert shapely.area(regions[Layer.CORTEX]).sum() == pytest.approx(600 * 1000, rel=0.05)
