"""One training image with all that is known of its pixels."""

from collections import defaultdict
from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephrokit.training import vocabulary
from nephrokit.training.vocabulary import ANYTHING, LABELS, PARTS, REGIONS, STRUCTURES
from nephrokit.window import Window

DEPTH_STEPS_PER_PX = 8
CONTEXT_PX = 64  # around what is labelled
Outlines = list[tuple[str, Geometry | np.ndarray]]  # shapes, or the points of polygons


@dataclass
class Sample:
    """`allowed` holds the labels that each pixel may have. `depth` is its distance from the edge
    of its own object, or 0 where that is unknown. Patches are cut at the `objects` and `areas`."""

    pixels: np.ndarray
    allowed: np.ndarray = field(init=False)
    depth: np.ndarray = field(init=False)
    objects: dict[str, list[Window]] = field(default_factory=lambda: defaultdict(list))
    areas: list[tuple[int, Window]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.allowed = np.full(self.pixels.shape[:2], ANYTHING, np.int32)
        self.depth = np.zeros(self.allowed.shape, np.uint8)

    @property
    def extent(self) -> Window:
        return Window(0, 0, self.pixels.shape[1], self.pixels.shape[0])

    def add_mask(self, codes: np.ndarray, covers: list[str]) -> None:
        """Add a mask of `vocabulary.MASK_CODES` that omits nothing of the labels in `covers`."""
        size = self.extent.width, self.extent.height
        codes = cv2.resize(codes, size, interpolation=cv2.INTER_NEAREST_EXACT)
        claim = self._unmarked(self.extent, covers)
        claim[codes == vocabulary.UNKNOWN_CODE] = ANYTHING
        present = set(np.unique(codes).tolist())
        names = {code: name for code, name in vocabulary.MASK_CODES.items() if code in present}
        for code, name in names.items():
            _paint(claim, codes == code, name, vocabulary.whole_of(name))
            # Where a mask is not exhaustive for a label, it may show mere pieces of its objects.
            whole = LABELS[vocabulary.whole_of(name)]
            complete = bool(whole & vocabulary.bits(covers))
            if complete or name in covers:
                parts = [c for c, n in names.items() if n in PARTS and LABELS[PARTS[n]] & whole]
                _, pieces = cv2.connectedComponents(np.isin(codes, [code, *parts]).view(np.uint8))
                for piece in np.unique(pieces[codes == code]):
                    self._add_object(name, pieces == piece, self.extent, complete)
        self._narrow(self.extent, claim)

    def add_field(
        self, box: Window, covers: list[str], outlines: Outlines, area: Geometry | None = None
    ) -> None:
        """Add outlines in a box, or its part in `area`, that omits nothing of the `covers`."""
        box &= self.extent
        claim = self._unmarked(box, covers)
        shapes = ((n, s if isinstance(s, Geometry) else shapely.Polygon(s)) for n, s in outlines)
        # Large things first, so that what lies on them is not painted over.
        for name, shape in sorted(shapes, key=_painting_order):
            near = Window.around(*shape.bounds).grown(1) & box
            if near.is_empty:
                continue
            inside = _pixels_in(shape, near)
            if name == "unknown":
                claim[near.within(box)][inside] = ANYTHING
            elif inside.any():
                _paint(claim[near.within(box)], inside, name, _implied_by(name))
                self._add_object(name, inside, near)
        if area is not None:
            outside = ~_pixels_in(area, box)
            claim[outside], self.depth[box.within(self.extent)][outside] = ANYTHING, 0
        self._narrow(box, claim)

    def _unmarked(self, box: Window, covers: list[str]) -> np.ndarray:
        covered = vocabulary.bits(covers)
        self.areas.append((covered, box))
        return np.full((box.height, box.width), vocabulary.left_by(covered), np.int32)

    def _add_object(
        self, name: str, inside: np.ndarray, box: Window, complete: bool = True
    ) -> None:
        x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
        bounds = Window(box.left + x, box.top + y, box.left + x + width, box.top + y + height)
        whole = vocabulary.KINDS.get(name, name)
        for each in {name, whole}:
            self.objects[each].append(bounds)
        if complete and LABELS[whole] & STRUCTURES and not whole.endswith("stroma"):
            near = bounds.grown(1) & box  # an edge made by the box is not the object's edge
            part = inside[near.within(box)]
            distance = cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 5)
            depth = np.minimum(distance[part] - 0.5, 30) * DEPTH_STEPS_PER_PX
            self.depth[near.within(self.extent)][part] = depth

    def _narrow(self, box: Window, claim: np.ndarray) -> None:
        """Keep what both the old and the new labels allow, or either where they conflict."""
        known = self.allowed[box.within(self.extent)]
        both = known & claim
        for family in vocabulary.FAMILIES:
            conflict = both & family == 0
            both[conflict] |= (known[conflict] | claim[conflict]) & family
        known[:] = both


def _paint(claim: np.ndarray, inside: np.ndarray, *names: str) -> None:
    labels = vocabulary.bits(names)
    claim[inside] = claim[inside] & ~vocabulary.rivals(labels) | labels


def _implied_by(name: str) -> str:
    """A part of a structure lies on that structure's own outline, which says more of it."""
    whole = vocabulary.whole_of(name)
    return name if name in PARTS and not LABELS[whole] & REGIONS else whole


def _pixels_in(shape: Geometry, window: Window) -> np.ndarray:
    rows, columns = np.mgrid[window.top : window.bottom, window.left : window.right] + 0.5
    return np.asarray(shapely.contains_xy(shape, columns, rows))


def _painting_order(outline: tuple[str, Geometry]) -> tuple[bool, bool, float]:
    name, shape = outline
    return name != "unknown", name != "stroma", -shape.area
