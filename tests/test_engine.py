"""Known labels are painted into a picture, cut into tiles, and must come back exactly."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from nephrokit.inference.card import Decoding
from nephrokit.inference.engine import Tiling, detect
from nephrokit.tracing import trace
from nephrokit.window import Window

SIDE = 300


class Painted:
    """A picture whose red is an object's class and whose green marks its core."""

    def __init__(self, labels):
        same = np.ones((3, 3), np.uint8)
        core = (cv2.erode(labels, same) == labels) & (cv2.dilate(labels, same) == labels)
        kind = np.where(labels, 1 + labels % 2, 0)
        self.pixels = np.dstack([kind, core & (labels > 0), kind]).astype(np.uint8)
        self.reads = []

    def extent(self, mpp):
        return Window(0, 0, *self.pixels.shape[1::-1])

    def read(self, window, mpp):
        self.reads.append(window)
        rows, columns = np.ogrid[window.top : window.bottom, window.left : window.right]
        height, width, _ = self.pixels.shape
        return self.pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)]


class StandIn:
    mpp = 1.0
    decoding = Decoding(classes=("none", "even", "odd"), groups=(("even", "odd"),), rim_px=1)

    def __call__(self, pixels):
        kind, core = pixels[..., 0], pixels[..., 1]
        return np.array([kind == 0, kind == 1, kind == 2, core], np.float32)


def find(labels, tile_px, workers=1, predictor=None):
    everywhere = shapely.box(0, 0, *labels.shape[::-1])
    tiling = Tiling(tile_px, halo_px=8, workers=workers)
    return detect(Painted(labels), predictor or StandIn(), everywhere, tiling)


def pixels_of(mask):
    rows, columns = np.nonzero(mask)
    return shapely.coverage_union_all(shapely.box(columns, rows, columns + 1, rows + 1))


def canonical(found):
    shapes = shapely.normalize(shapely.simplify(shapely.normalize(found.shapes), 0))
    return sorted(zip(shapely.to_wkt(shapes), found.classes, strict=True))


@pytest.fixture(scope="module")
def awkward():
    labels = np.zeros((SIDE, SIDE), np.uint16)
    labels[5:15, :] = 1  # longer than any tile
    labels[15:25, 10:290] = 2  # and touching it all along
    labels[118:138, 118:138] = 3  # on a corner of four tiles
    labels[40:280, 30:38] = labels[40:280, 60:68] = labels[272:280, 30:68] = 4  # a U
    labels[40:272, 38:60] = 5  # which this fills
    labels[150:290, 150:290] = 6
    labels[160:280, 160:280] = 0  # a ring whose hole holds whole tiles
    labels[200:230, 200:230] = 7  # and an island
    labels[64:96, 192:224] = 8  # exactly on the grid
    labels[64:96, 224:256] = 9  # touching along a seam
    labels[100:104, 190:194] = 10  # its core is across a seam from its rim
    return labels, [pixels_of(labels == number) for number in range(1, 11)]


@pytest.mark.parametrize("workers", [1, 2, 5])
@pytest.mark.parametrize("tile_px", [17, 32, 64, 100, 128, 191, 1024])
def test_objects_of_any_length_are_joined_exactly(awkward, tile_px, workers):
    labels, truth = awkward
    found = find(labels, tile_px, workers)
    assert len(found) == len(truth)
    for number, shape in enumerate(truth, 1):
        [match] = np.flatnonzero(shapely.equals(found.shapes, shape))
        assert found.classes[match] == ("odd" if number % 2 else "even")


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), tile_px=st.integers(12, 150), workers=st.integers(1, 4))
def test_tangled_strokes_are_the_same_for_every_tiling(seed, tile_px, workers):
    rng = np.random.default_rng(seed)
    labels = np.zeros((160, 200), np.uint16)
    for number in range(1, 16):
        path = rng.integers(-20, 220, (3, 2)).astype(np.int32)
        cv2.polylines(labels, [path], False, 2 * number, int(rng.integers(4, 16)))
    whole = canonical(find(labels, 1024))
    assert len(whole) > 15
    assert canonical(find(labels, tile_px, workers)) == whole


@given(seed=st.integers(0, 10**6))
def test_tracing_keeps_every_pixel_of_noise(seed):
    labels = np.random.default_rng(seed).integers(0, 3, (9, 11), np.int32)
    numbers, shapes = trace(labels, Window(0, 0, 11, 9))
    assert numbers.tolist() == [1, 2]
    assert shapely.is_valid(shapes).all()
    for number, shape in zip(numbers, shapes, strict=True):
        assert shape.symmetric_difference(shapely.make_valid(pixels_of(labels == number))).area == 0


def test_an_object_takes_the_class_that_wins_over_all_its_tiles():
    class Wavering(StandIn):
        def __call__(self, pixels):
            inside = pixels[..., 0] > 0
            even = inside[:, 0].sum() == 0  # only the first tile sees the left end
            return np.array([~inside, inside * even, inside * ~even, pixels[..., 1]], np.float32)

    labels = np.zeros((40, 320), np.uint16)
    labels[10:30, 20:300] = 1
    found = find(labels, 64, predictor=Wavering())
    assert found.classes.tolist() == ["odd"]
    assert found.confidence.tolist() == [1]


def test_doubtful_objects_are_dropped_by_class():
    class Doubtful(StandIn):
        decoding = StandIn.decoding.model_copy(update={"least_confidence": {"odd": 0.8}})

        def __call__(self, pixels):
            return 0.75 * super().__call__(pixels)

    labels = np.zeros((40, 80), np.uint16)
    labels[10:30, 10:30], labels[10:30, 50:70] = 1, 2
    found = find(labels, 16, predictor=Doubtful())
    assert (found.classes.tolist(), found.confidence.tolist()) == (["even"], [0.75])


def test_tiles_that_disagree_by_a_pixel_do_not_join_neighbours():
    class Shifty(StandIn):
        calls = 0

        def __call__(self, pixels):
            self.calls += 1
            return np.roll(super().__call__(pixels), self.calls % 2, axis=1)

    labels = np.zeros((60, 300), np.uint16)
    labels[10:30, 5:295], labels[30:50, 5:295] = 1, 3
    found = find(labels, 64, predictor=Shifty())
    assert shapely.area(found.shapes) == pytest.approx([20 * 290] * 2, rel=0.02)


def test_only_the_wanted_tiles_are_read():
    picture = Painted(np.ones((2000, 2000), np.uint16))
    detect(picture, StandIn(), shapely.box(700, 700, 760, 760), Tiling(256, 32))
    assert picture.reads == [Window(640, 640, 800, 800)]


def test_raising_from_progress_stops_the_work():
    def cancel(done):
        raise KeyboardInterrupt

    picture = Painted(np.ones((640, 640), np.uint16))
    with pytest.raises(KeyboardInterrupt):
        detect(picture, StandIn(), shapely.box(0, 0, 640, 640), Tiling(32, 8, 2), cancel)
    assert len(picture.reads) <= 5


def test_tiles_that_disagree_on_a_border_do_not_join_different_groups():
    class Regions(StandIn):
        decoding = Decoding(classes=("none", "even", "odd"), groups=(("even",), ("odd",)))
        calls = 0

        def __call__(self, pixels):
            self.calls += 1
            return np.roll(super().__call__(pixels), 3 * (self.calls % 2), axis=1)

    labels = np.zeros((60, 300), np.uint16)
    labels[10:30], labels[30:50] = 1, 2
    assert sorted(find(labels, 64, predictor=Regions()).classes) == ["even", "odd"]


class Detailed(StandIn):
    """Blue is a pixel's vote for "dark", in tenths, and an odd one marks the part."""

    decoding = StandIn.decoding.model_copy(
        update={
            "kinds": {"odd": ("dark", "light")},
            "parts": {"odd": "pit"},
            "least_confidence": {"dark": 0.6, "light": 0.6},
        }
    )

    def __call__(self, pixels):
        *classes, core = super().__call__(pixels)
        dark = pixels[..., 2] / 10
        return np.array([*classes, dark, 1 - dark, pixels[..., 2] % 2, core], np.float32)


@pytest.mark.parametrize("tile_px", [17, 64, 1024])
def test_kinds_and_parts_belong_to_whole_objects(tile_px):
    labels = np.zeros((100, 200), np.uint16)
    labels[5:25, 10:190], labels[30:50, 10:190], labels[55:75, 10:190] = 1, 3, 2
    picture = Painted(labels)
    votes = picture.pixels[..., 2]
    votes[:] = 10
    votes[5:25, :40] = votes[30:50, :100] = 0
    votes[10:20, 50:150] = votes[60:70, 50:150] = 9
    found = detect(picture, Detailed(), shapely.box(0, 0, 200, 100), Tiling(tile_px, halo_px=8))
    found = found[np.argsort(shapely.bounds(found.shapes)[:, 1])]
    assert found.kinds.tolist() == ["dark", "", ""]  # clear, tied, and of a class without kinds
    assert found.parts[0].equals(shapely.box(50, 10, 150, 20))
    assert shapely.is_empty(found.parts[1:]).all()
