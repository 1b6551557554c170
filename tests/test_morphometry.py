import math
from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from making import GLASS, disc, flat, layers_of, write_tiff
from shapely import affinity, box

from nephrokit import Layer, Layers, geometry, measure, open_slide, read_annotations
from nephrokit.analyses.regions import locate
from nephrokit.analyses.summary import weibel_gomez_volume_um3, wilson_interval
from nephrokit.errors import AnnotationError
from nephrokit.outputs.reference import HEALTHY_ADULTS

CORTEX, MEDULLA = box(0, 0, 1000, 1000), box(1000, 0, 1500, 1000)
KIDNEY = {
    "cortex": [CORTEX],
    "medulla": [MEDULLA],
    "glomeruli": [disc(200, 200, 60), disc(500, 200, 80), disc(800, 200, 100), disc(1250, 800, 60)],
    "sclerotic": [disc(200, 500, 40)],
    "tubules": [box(100, 700, 300, 740), box(400, 700, 460, 760), box(1100, 100, 1130, 400)],
    "arteries": [disc(700, 600, 50)],
}


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    return open_slide(write_tiff(tmp_path_factory.mktemp("flat") / "a.tif", flat(1500, 1000), 1))


@pytest.mark.parametrize("mpp", [(1, 1), (0.5, 0.5), (0.5, 2)])
def test_known_shapes_at_any_pixel_size(tmp_path, mpp):
    pixels = flat(1500, 1000)
    cv2.circle(pixels, (700, 600), 20, GLASS, -1)
    pixels = cv2.resize(pixels, None, fx=1 / mpp[0], fy=1 / mpp[1])
    in_px = {
        name: geometry.scaled(geometry.as_array(s), 1 / np.array(mpp)) for name, s in KIDNEY.items()
    }
    result = measure(open_slide(write_tiff(tmp_path / "a.tif", pixels, mpp)), layers_of(**in_px))
    glomerular = math.pi * np.array([60, 80, 100]) ** 2
    taken = glomerular.sum() + math.pi * (40**2 + 50**2) + 11_600
    expected = {
        "tissue_area_mm2": 1.5,
        "cortex_area_mm2": 1,
        "medulla_area_mm2": 0.5,
        "glomeruli": 3,
        "sclerotic_glomeruli": 1,
        "tubules": 3,
        "arteries": 1,
        "cortical_tubules": 2,
        "glomeruli_per_cortical_mm2": 3,
        "tubules_per_medullary_mm2": 2,
        "nephron_profiles_per_mm2": 7 / 1.5,
        "glomerulosclerosis_ratio": 0.25,
        "mean_glomerular_area_um2": glomerular.mean(),
        "sd_glomerular_area_um2": glomerular.std(ddof=1),
        "mean_glomerular_radius_um": 80,
        "sd_glomerular_radius_um": 20,
        "mean_sclerotic_glomerular_radius_um": 40,
        "mean_cortical_tubular_radius_um": 25,
        "mean_medullary_tubular_radius_um": 15,
        "tubular_share_of_cortex": 0.0116,
        "tubular_share_of_medulla": 0.018,
        "arterial_share_of_medulla": 0,
        "interstitial_share_of_cortex": 1 - taken / 1e6,
        "glomerulus_to_tubule_ratio": glomerular.sum() / 11_600,
    }
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, rel=2e-3)
    assert result.summary["mean_luminal_ratio"] == pytest.approx(0.4, abs=0.02)
    assert result.summary["sd_sclerotic_glomerular_radius_um"] is None
    assert set(HEALTHY_ADULTS) <= set(result.summary)
    row = result.objects.set_index("id").loc["GLOMERULI-3"]
    assert (row.region, row.x_px, row.y_px) == (
        "medulla",
        pytest.approx(1250 / mpp[0]),
        pytest.approx(800 / mpp[1]),
    )
    assert result.warnings == ("Glomeruli in the medulla, listed but not counted: 1.",)


def test_published_formulas():
    assert weibel_gomez_volume_um3(19_487) == pytest.approx(3.717e6, rel=1e-3)
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


@settings(max_examples=20)
@given(length=st.floats(40, 600), width=st.floats(10, 40), angle=st.floats(0, 180))
def test_a_straight_tubules_radius_is_half_its_width(slide, length, width, angle):
    tubule = affinity.rotate(box(400, 400, 400 + length, 400 + width), angle)
    [row] = measure(slide, layers_of(tubules=[tubule])).objects.itertuples()
    assert (row.radius_um, row.area_um2) == pytest.approx((width / 2, length * width), rel=0.01)


def test_holes_overlaps_and_overhangs_count_once(slide):
    ring = box(0, 0, 100, 100) - box(20, 20, 80, 80)
    tubules = [ring, box(200, 0, 300, 100), box(250, 0, 350, 100), box(920, 0, 1020, 100)]
    layers = layers_of(cortex=[CORTEX], glomeruli=[box(300, 0, 400, 100)], tubules=tubules)
    summary = measure(slide, layers).summary
    assert summary["tubular_share_of_cortex"] == pytest.approx((6400 + 10_000 + 8000) / 1e6)
    assert summary["interstitial_share_of_cortex"] == pytest.approx(1 - 34_400 / 1e6)


@pytest.mark.parametrize(("species", "count"), [("human", 0), ("mouse", 1)])
def test_least_areas_follow_the_species(slide, species, count):
    layers = layers_of(glomeruli=[box(0, 0, 30, 30)], tubules=[box(50, 0, 62, 12)])
    summary = measure(slide, layers, species=species).summary
    assert summary["glomeruli"] == summary["tubules"] == count


@pytest.mark.parametrize(
    ("wall", "glass"),
    [((150, 60, 140), GLASS), ((232, 205, 228), GLASS), ((100, 50, 95), (160,) * 3)],
)
def test_the_lumen_is_found_on_dark_pale_and_dim_slides(tmp_path, wall, glass):
    pixels = flat(600, 600, glass)
    cv2.circle(pixels, (300, 300), 100, wall, 100)
    slide = open_slide(write_tiff(tmp_path / "a.tif", pixels, 0.5))
    summary = measure(slide, layers_of(arteries=[disc(300, 300, 150)])).summary
    assert summary["mean_luminal_ratio"] == pytest.approx(1 / 3, abs=0.015)


def test_nothing_found_is_zero_and_nothing_known_is_empty(slide):
    empty = measure(slide, layers_of(cortex=[CORTEX])).summary
    assert (empty["glomeruli"], empty["arteries_per_cortical_mm2"], empty["medulla_area_mm2"]) == (
        0,
        0,
        0,
    )
    for name in ("glomerulosclerosis_ratio", "mean_luminal_ratio", "tubular_share_of_medulla"):
        assert empty[name] is None
    alone = measure(slide, Layers({Layer.GLOMERULI: layers_of(**KIDNEY)[Layer.GLOMERULI]})).summary
    assert alone["glomeruli"] == 4
    for name in (
        "tubules",
        "cortex_area_mm2",
        "glomerulosclerosis_ratio",
        "interstitial_share_of_cortex",
    ):
        assert alone[name] is None


def test_a_region_limits_counts_and_areas(slide):
    summary = measure(slide, layers_of(**KIDNEY), region="0,0,350,1000").summary
    names = (
        "tissue_area_mm2",
        "cortex_area_mm2",
        "glomeruli",
        "tubules",
        "tubular_share_of_cortex",
    )
    assert [summary[name] for name in names] == pytest.approx([0.35, 0.35, 1, 1, 8000 / 350_000])


def test_outlines_of_another_slide_are_refused(slide):
    with pytest.raises(AnnotationError, match="another slide or scale"):
        measure(slide, layers_of(tubules=[box(0, 0, 50, 50), box(3000, 0, 3050, 50)]))


def test_glomeruli_of_another_species_are_noticed(slide):
    small = layers_of(glomeruli=[disc(x, 100, 30) for x in (100, 200, 300)])
    assert "fits mouse" in measure(slide, small).warnings[0]
    assert measure(slide, small, species="mouse").fits_species


def test_serial_sections_are_counted_apart(tmp_path):
    pixels = flat(3000, 500, GLASS)
    for left in (100, 1100, 2100):
        pixels[50:450, left : left + 500] = flat(1, 1)
    glomeruli = [disc(x, 250, 50) for x in (200, 1200, 1400, 2200, 2350, 2500)]
    slide = open_slide(write_tiff(tmp_path / "a.tif", pixels, 1))
    assert measure(slide, layers_of(glomeruli=glomeruli)).sections["glomeruli"].tolist() == [
        1,
        2,
        3,
    ]


def test_fragments_measure_as_their_envelopes(slide):
    tubules = [disc(x, y, 50.5) for x in range(150, 1400, 100) for y in range(150, 900, 100)]
    taken = shapely.union_all(tubules)
    pieces = {
        name: geometry.polygons_of(envelope - taken)
        for name, envelope in (("cortex", CORTEX), ("medulla", MEDULLA))
    }
    assert len(pieces["cortex"]) > 50
    whole = measure(slide, layers_of(cortex=[CORTEX], medulla=[MEDULLA], tubules=tubules)).summary
    rebuilt = measure(slide, layers_of(**pieces, tubules=tubules)).summary
    assert pd.Series(rebuilt).to_numpy() == pytest.approx(
        pd.Series(whole).to_numpy(), rel=0.01, abs=1e-6, nan_ok=True
    )


def test_objects_beside_a_trimmed_cortex_do_not_extend_it(slide):
    tubules = [box(x, 0, x + 40, 40) for x in (100, 501, 900)]
    result = measure(slide, layers_of(cortex=[box(0, 0, 500, 1000)], tubules=tubules))
    assert result.objects["region"].tolist() == ["cortex", "neither", "neither"]
    assert result.summary["cortex_area_mm2"] == 0.5


def test_the_older_plugins_glomeruli_are_all_in_its_rebuilt_cortex(data):
    layers = read_annotations(*(data / "formats/histomicsui").glob("*.json"))
    shapes = {layer: geometry.scaled(layers.shapes(layer), (0.25, 0.25)) for layer in Layer}
    pieces = shapes.pop(Layer.CORTEX), shapes.pop(Layer.MEDULLA)
    objects = np.concatenate(list(shapes.values()))
    regions = locate(objects, *pieces)
    assert regions.rebuilt
    assert set(regions.of_objects) == {"cortex"}
    covered = geometry.areas_within(objects, regions.cortex)
    assert covered == pytest.approx(shapely.area(objects), rel=0.02, abs=5)
    least = shapely.union_all(np.concatenate([objects, pieces[0]])).area
    assert least <= regions.cortex.area <= 1.5 * least
    assert '"tubules" has 178 of its 1682 elements' in " ".join(layers.warnings)


def grouped(layers, **groups):
    changed = {
        Layer[name.upper()]: [
            replace(outline, group=group)
            for outline, group in zip(layers[Layer[name.upper()]], listed, strict=True)
        ]
        for name, listed in groups.items()
    }
    return Layers({**layers, **changed})


def test_kinds_are_counted_and_atrophy_is_a_share_of_cortical_tubules(slide):
    layers = grouped(
        layers_of(**KIDNEY), tubules=["Atrophic", "look again", "distal"], arteries=["arteriole"]
    )
    result = measure(slide, layers)
    assert result.objects["kind"].tolist()[-4:] == ["arteriole", "atrophic", "undefined", "distal"]
    counted = ("proximal_tubules", "distal_tubules", "atrophic_tubules", "undefined_tubules")
    assert [result.summary[name] for name in counted] == [0, 1, 1, 1]
    assert (result.summary["muscular_arteries"], result.summary["arterioles"]) == (0, 1)
    assert result.summary["atrophic_share_of_cortical_tubules"] == pytest.approx(8000 / 11_600)


def test_outlines_without_kinds_or_parts_leave_those_measures_empty(slide):
    result = measure(slide, grouped(layers_of(**KIDNEY), tubules=["checked", None, None]))
    for name in ("atrophic_tubules", "arterioles", "atrophic_share_of_cortical_tubules"):
        assert result.summary[name] is None
    assert result.objects[["tuft_area_um2", "lumen_area_um2"]].isna().all(axis=None)
    assert not any("not given" in warning for warning in result.warnings)


def test_parts_are_measured_within_their_objects_and_change_no_share(slide):
    tufts = [box(180, 180, 220, 220), box(470, 180, 500, 200), box(505, 180, 525, 200)]
    layers = layers_of(**KIDNEY, tufts=[*tufts, disc(1250, 800, 30)], lumens=[disc(700, 600, 90)])
    result, plain = measure(slide, layers), measure(slide, layers_of(**KIDNEY))
    assert result.objects["tuft_area_um2"].tolist()[:3] == pytest.approx([1600, 1000, 0])
    assert result.summary["mean_tuft_area_um2"] == pytest.approx(2600 / 3)
    assert result.objects["lumen_area_um2"].max() == pytest.approx(KIDNEY["arteries"][0].area)
    assert result.summary | {"mean_tuft_area_um2": None} == plain.summary
