"""One training image with all that is known of its pixels."""

from collections import defaultdict
from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely

from nephrokit.training import vocabulary
from nephrokit.training.vocabulary import ANYTHING, LABELS, REGIONS, STROMA, STRUCTURES
from nephrokit.window import Window

DEPTH_STEPS_PER_PX = 8
Outlines = list[tuple[str, np.ndarray]]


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
        self.allowed = np.full(self.pixels.shape[:2], ANYTHING, np.uint8)
        self.depth = np.zeros_like(self.allowed)

    @property
    def extent(self) -> Window:
        return Window(0, 0, self.pixels.shape[1], self.pixels.shape[0])

    def add_mask(self, codes: np.ndarray, covers: list[str]) -> None:
        """Add a mask of `vocabulary.MASK_CODES` that omits nothing of the labels in `covers`."""
        size = self.extent.width, self.extent.height
        codes = cv2.resize(codes, size, interpolation=cv2.INTER_NEAREST_EXACT)
        claim = self._unmarked(self.extent, covers)
        claim[codes == vocabulary.UNKNOWN_CODE] = ANYTHING
        for code in set(np.unique(codes).tolist()) & set(vocabulary.MASK_CODES):
            name = vocabulary.MASK_CODES[code]
            claim[codes == code] = _only(name)
            # Where a mask is not exhaustive for a label, it may show mere parts of its objects.
            if LABELS[name] & vocabulary.bits(covers):
                count, parts = cv2.connectedComponents((codes == code).astype(np.uint8))
                for part in range(1, count):
                    self._add_object(name, parts == part, self.extent)
        self._narrow(self.extent, claim)

    def add_field(self, box: Window, covers: list[str], outlines: Outlines) -> None:
        """Add outlines in a box that omits nothing of the labels in `covers`."""
        box &= self.extent
        claim = self._unmarked(box, covers)
        # Large things first, so that what lies on them is not painted over.
        for name, points in sorted(outlines, key=_painting_order):
            near = Window.around(*points.min(axis=0), *points.max(axis=0)).grown(1) & box
            if near.is_empty:
                continue
            rows, columns = np.mgrid[near.top : near.bottom, near.left : near.right] + 0.5
            inside = shapely.contains_xy(shapely.Polygon(points), columns, rows)
            part = claim[near.within(box)]
            if name == "unknown":
                part[inside] = ANYTHING
            elif inside.any():
                rivals = vocabulary.family(LABELS[name])
                part[inside] = part[inside] & (ANYTHING ^ rivals) | LABELS[name]
                self._add_object(name, inside, near)
        self._narrow(box, claim)

    def _unmarked(self, box: Window, covers: list[str]) -> np.ndarray:
        """What the pixels outside every outline may be. Covering cortex makes them cortex."""
        covered = vocabulary.bits(covers)
        self.areas.append((covered, box))
        structures = STRUCTURES & ~covered | STROMA
        return np.full(
            (box.height, box.width), structures | (covered & REGIONS or REGIONS), "uint8"
        )

    def _add_object(self, name: str, inside: np.ndarray, box: Window) -> None:
        x, y, width, height = cv2.boundingRect(inside.astype(np.uint8))
        bounds = Window(box.left + x, box.top + y, box.left + x + width, box.top + y + height)
        self.objects[name].append(bounds)
        if LABELS[name] & (STRUCTURES ^ STROMA):
            near = bounds.grown(1) & box  # an edge made by the box is not the object's edge
            part = inside[near.within(box)]
            distance = cv2.distanceTransform(part.astype(np.uint8), cv2.DIST_L2, 5)
            depth = np.minimum(distance[part] - 0.5, 30) * DEPTH_STEPS_PER_PX
            self.depth[near.within(self.extent)][part] = depth

    def _narrow(self, box: Window, claim: np.ndarray) -> None:
        """Keep what both the old and the new labels allow, or either where they conflict."""
        known = self.allowed[box.within(self.extent)]
        both, either = known & claim, known | claim
        for labels in (STRUCTURES, REGIONS):
            both |= np.where(both & labels, 0, either & labels).astype(np.uint8)
        known[:] = both


def _only(name: str) -> int:
    return LABELS[name] | (ANYTHING ^ vocabulary.family(LABELS[name]))


def _painting_order(outline: tuple[str, np.ndarray]) -> tuple[bool, bool, float]:
    name, points = outline
    return name != "unknown", name != "stroma", -cv2.contourArea(points.astype(np.float32))
