import cv2
import numpy as np
import pytest
from making import GLASS, flat, write_tiff

from nephrokit import open_slide
from nephrokit.analyses.tissue import find_tissue
from nephrokit.errors import SlideError

AREA_UM2 = 800 * 600


@pytest.fixture
def on_glass(cortex):
    pixels = flat(2400, 1600, GLASS)
    pixels[500:1100, 800:1600] = cortex
    return pixels


@pytest.fixture
def area_of(tmp_path):
    def area(pixels):
        return find_tissue(open_slide(write_tiff(tmp_path / "a.tif", pixels, 1))).shape.area

    return area


@pytest.mark.parametrize("lamp", [(1, 1, 1), (0.75, 0.75, 0.75), (1, 0.96, 0.9)])
@pytest.mark.parametrize("strength", [1, 0.25])
def test_grey_or_tinted_glass_and_pale_stain(on_glass, area_of, lamp, strength):
    faded = GLASS * (on_glass / GLASS) ** strength
    assert area_of((faded * lamp).astype(np.uint8)) == pytest.approx(AREA_UM2, rel=0.03)


@pytest.mark.parametrize("padding", [0, 255])
def test_unscanned_areas(on_glass, area_of, padding):
    on_glass[:, :700] = on_glass[:400] = on_glass[:, 1700:] = padding
    assert area_of(on_glass) == pytest.approx(AREA_UM2, rel=0.03)


@pytest.mark.parametrize("ink", [(30, 130, 90), (30, 60, 170), (25, 25, 30), (200, 30, 40)])
def test_pen_marks(on_glass, area_of, ink):
    cv2.ellipse(on_glass, (1200, 800), (900, 620), 0, 0, 330, ink, 160)
    noise = np.random.default_rng(0).normal(0, 4, on_glass.shape)
    noisy = np.clip(cv2.GaussianBlur(on_glass, (0, 0), 2) + noise, 0, 255).astype(np.uint8)
    assert area_of(noisy) == pytest.approx(AREA_UM2, rel=0.04)


@pytest.mark.parametrize("colour", [GLASS, (255, 255, 255), (180, 180, 180), (0, 0, 0)])
def test_a_blank_slide_has_none(area_of, colour):
    assert area_of(flat(600, 600, colour)) == 0


def test_a_field_with_no_glass_is_all_tissue(cortex, area_of):
    assert area_of(cortex) == pytest.approx(AREA_UM2, rel=0.01)


@pytest.mark.parametrize("name", ["test3-DAPI-2-(387).ndpi", "FOV7_HV110_P0500510000.ome.tiff"])
def test_real_fluorescence_is_refused(data, name):
    with pytest.raises(SlideError, match="fluorescence"):
        find_tissue(open_slide(data / "formats/slides" / name, 1, override_mpp=True))
