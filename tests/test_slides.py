import shutil

import cv2
import numpy as np
import pytest
import tifffile
from making import flat, write_mirax, write_tiff
from PIL import Image

from nephrokit import open_slide
from nephrokit.errors import PixelSizeError, SlideError
from nephrokit.slides import find_slides
from nephrokit.window import Window


def whole(slide, mpp):
    return slide.read(slide.extent(mpp), mpp)


@pytest.mark.parametrize("tile", [(256, 256), None])
@pytest.mark.parametrize(
    ("resolution", "unit", "expected"),
    [
        ((20_000, 20_000), "centimeter", (0.5, 0.5)),
        ((50_800, 50_800), "inch", (0.5, 0.5)),
        (((10**7, 263), (10**7, 263)), "centimeter", (0.263, 0.263)),
        ((40_000, 20_000), "centimeter", (0.25, 0.5)),
    ],
)
def test_resolution_tags(tmp_path, tile, resolution, unit, expected):
    options = {"resolution": resolution, "resolutionunit": unit, "tile": tile}
    path = write_tiff(tmp_path / "a.tif", flat(300, 300), **options)
    assert open_slide(path).pixel_size == pytest.approx(expected)


@pytest.mark.parametrize("dpi", [None, 72, 300])
def test_a_missing_or_printers_pixel_size_is_never_guessed(tmp_path, dpi):
    options = {"resolution": (dpi, dpi), "resolutionunit": "inch"} if dpi else {}
    path = write_tiff(tmp_path / "a.tif", flat(300, 300), **options)
    with pytest.raises(PixelSizeError, match="--mpp"):
        open_slide(path)
    assert open_slide(path, mpp=0.4).pixel_size == (0.4, 0.4)


def test_contradicting_a_plausible_pixel_size_takes_an_override(tmp_path):
    path = write_tiff(tmp_path / "a.tif", flat(300, 300), mpp=0.252)
    assert open_slide(path, 0.25).pixel_size == pytest.approx((0.252, 0.252))
    assert open_slide(path, 0.5, override_mpp=True).pixel_size == (0.5, 0.5)
    with pytest.raises(PixelSizeError, match="--override-mpp"):
        open_slide(path, 0.5)
    for senseless in (0, -1, 40, float("nan")):
        with pytest.raises(PixelSizeError, match="not between"):
            open_slide(path, senseless, override_mpp=True)


@pytest.mark.parametrize("steps", [(), (2, 4, 8), (4, 16)])
@pytest.mark.parametrize("mpp", [0.25, 0.263, 1.0, (0.25, 0.5)])
def test_a_landmark_is_at_the_same_microns_at_any_scale(tmp_path, mpp, steps):
    size = np.broadcast_to(mpp, 2)
    pixels = flat(*(400 / size).round().astype(int), (255, 255, 255))
    (left, top), (right, bottom) = (np.array([[280, 100], [320, 160]]) / size).round().astype(int)
    pixels[top:bottom, left:right] = 0
    slide = open_slide(write_tiff(tmp_path / "a.tif", pixels, mpp, steps))
    for scale in (1.0, 2.5):
        window = Window.around(*np.array([200, 50, 390, 300]) / scale)
        moments = cv2.moments(255 - slide.read(window, scale)[..., 0])
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5 + window[:2]
        assert centre * scale == pytest.approx([300, 130], abs=0.25)


@pytest.mark.parametrize("bits", [12, 16])
@pytest.mark.parametrize("tile", [(256, 256), None])
def test_deep_camera_pixels_read_as_their_eight_bit_form(tmp_path, cortex, bits, tile):
    deep = (cortex * ((2**bits - 1) / 255)).round().astype(np.uint16)
    assert (
        whole(open_slide(write_tiff(tmp_path / "a.tif", deep, tile=tile), 1), 1) == cortex
    ).all()


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tif"])
def test_plain_images(tmp_path, cortex, name):
    Image.fromarray(cortex).save(tmp_path / name)
    assert (whole(open_slide(tmp_path / name, 1), 1) == cortex).all()


def test_ome_tiff_gives_its_pixel_size(tmp_path, cortex):
    metadata = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite(tmp_path / "a.ome.tif", cortex, tile=(256, 256), metadata=metadata)
    assert (whole(open_slide(tmp_path / "a.ome.tif"), 0.5) == cortex).all()


def test_a_long_slide_with_no_pyramid(tmp_path):
    path = write_tiff(
        tmp_path / "a.tif", flat(20_000, 512, (200, 100, 50)), 0.25, compression="zlib"
    )
    assert np.unique(whole(open_slide(path), 8).reshape(-1, 3), axis=0).tolist() == [[200, 100, 50]]


def test_transparent_areas_are_white(tmp_path):
    Image.new("RGBA", (50, 50), (0, 0, 0, 0)).save(tmp_path / "a.png")
    assert (whole(open_slide(tmp_path / "a.png", 1), 1) == 255).all()


def test_a_scanned_area_with_an_origin_is_read_as_the_viewers_crop_it(
    tmp_path, cortex, monkeypatch
):
    import openslide

    pixels = flat(2048, 2048, (255, 255, 255))
    pixels[512:1112, 1024:1824] = cortex
    path = write_tiff(tmp_path / "a.tif", pixels, 1, steps=(4,))
    bounds = {"x": "1024", "y": "512", "width": "800", "height": "600"}
    stored = openslide.OpenSlide.properties.fget
    with_bounds = {f"openslide.bounds-{name}": value for name, value in bounds.items()}
    monkeypatch.setattr(
        openslide.OpenSlide, "properties", property(lambda s: {**stored(s), **with_bounds})
    )
    slide = open_slide(path)
    assert (whole(slide, 1) == cortex).all()
    for step in (2, 4):
        reduced = cv2.resize(cortex, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
        assert cv2.absdiff(whole(slide, step), reduced).mean() < 3


@pytest.mark.parametrize("name", ["notes.svs", "notes.tif", "notes.png", "notes.dcm"])
def test_text_is_refused_by_name(tmp_path, name):
    (tmp_path / name).write_text("not a slide")
    with pytest.raises(SlideError, match=f"{name} is damaged, incomplete or not a slide"):
        open_slide(tmp_path / name, 1)


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_a_truncated_file_is_refused(tmp_path, cortex, name):
    path = tmp_path / name
    write_tiff(path, cortex) if name == "a.tif" else Image.fromarray(cortex).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(SlideError, match=f"{name}.*truncated"):
        whole(open_slide(path, 1), 1)


def test_a_corrupt_tile_is_an_error_not_a_hole(tmp_path, cortex):
    path = write_tiff(tmp_path / "a.tif", cortex, 1, compression="zlib")
    with tifffile.TiffFile(path) as tiff, path.open("r+b") as file:
        file.seek(tiff.pages.first.dataoffsets[5])
        file.write(bytes(2000))
    with pytest.raises(SlideError, match=r"a\.tif has damaged or missing pixels"):
        whole(open_slide(path), 1)


def test_a_lone_mirax_file_is_not_taken_for_its_thumbnail(tmp_path, cortex):
    Image.fromarray(cortex).save(tmp_path / "a.mrxs", "JPEG")
    with pytest.raises(SlideError, match=r"Slidedat\.ini"):
        open_slide(tmp_path / "a.mrxs", 1)


def test_a_mirax_slide_is_read_from_its_folder(tmp_path, section):
    pixels = section[:512, 1024:1536]
    slide = open_slide(write_mirax(tmp_path / "a.mrxs", pixels, mpp=1))
    assert (slide.read(slide.extent(1), 1) == pixels).all()


def test_any_file_of_a_dicom_series_opens_it_whole_and_once(tmp_path, data):
    for name in ("boxes_0.dcm", "boxes_1.dcm"):
        shutil.copy(data / "formats/slides" / name, tmp_path)
    sizes = {open_slide(file, 1, override_mpp=True).width_px for file in tmp_path.iterdir()}
    assert sizes == {16}
    assert len(find_slides([tmp_path])) == 1


def test_a_real_svs(data):
    slide = open_slide(data / "formats/slides/CMU-1-Small-Region.svs")
    assert (slide.width_px, slide.height_px, slide.pixel_size) == (2220, 2967, (0.499, 0.499))


def test_folders_give_their_slides_once_and_nothing_else(tmp_path):
    for name in ("a.SVS", "deep/b.ndpi", "c.mrxs", "c/preview.jpg", "notes.txt", "._a.svs"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_slides([tmp_path, tmp_path / "a.SVS"])
    assert [path.name for path in found] == ["a.SVS", "c.mrxs", "b.ndpi"]
    (tmp_path / "empty").mkdir()
    with pytest.raises(SlideError, match="holds no slides"):
        find_slides([tmp_path / "empty"])
