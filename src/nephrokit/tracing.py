"""From an image of object numbers to polygons that follow the edges of their pixels exactly."""

import cv2
import numpy as np
import shapely

from nephrokit import geometry
from nephrokit.window import Window


def trace(objects: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """The numbers present in an image that lies at `window`, and the shape of each."""
    numbers, boxes = _boxes(objects)
    rings: list[np.ndarray] = []
    polygon_of_ring: list[int] = []
    shape_of_polygon: list[int] = []
    for shape, (number, left, top, right, bottom) in enumerate(zip(numbers, *boxes, strict=True)):
        mask = objects[top:bottom, left:right] == number
        for polygon in _contours(mask, window.left + left, window.top + top):
            rings += polygon
            polygon_of_ring += [len(shape_of_polygon)] * len(polygon)
            shape_of_polygon.append(shape)
    if not rings:
        return numbers, geometry.as_array([])
    corners = (np.concatenate(rings)[:, 0] + 1) // 2
    ring_of_corner = np.repeat(np.arange(len(rings)), [len(ring) for ring in rings])
    closed = shapely.linearrings(corners, indices=ring_of_corner)
    polygons = shapely.polygons(closed, indices=polygon_of_ring)
    return numbers, geometry.repaired(shapely.multipolygons(polygons, indices=shape_of_polygon))


def _boxes(objects: np.ndarray) -> tuple[np.ndarray, list[list[int]]]:
    """Each number's left, top, right and bottom, found from where its runs start and end."""
    padded = np.pad(objects, ((0, 0), (1, 1)))
    rows, columns = np.nonzero(padded[:, 1:] != padded[:, :-1])
    starting, ending = padded[rows, columns + 1], padded[rows, columns]
    low = np.full((2, objects.max() + 1), np.iinfo(np.intp).max)
    high = np.zeros_like(low)
    np.minimum.at(low[0], starting, columns)
    np.minimum.at(low[1], starting, rows)
    np.maximum.at(high[0], ending, columns)
    np.maximum.at(high[1], ending, rows + 1)
    numbers = np.flatnonzero(high[0, 1:]) + 1
    return numbers, np.vstack([low, high])[:, numbers].tolist()


def _contours(mask: np.ndarray, left: int, top: int) -> list[list[np.ndarray]]:
    """Each polygon's shell and holes, in half pixels.

    OpenCV traces the centres of pixels. At twice the size, those round to the pixels' corners.
    """
    doubled = cv2.resize(mask.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, hierarchy = cv2.findContours(
        doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=(2 * left, 2 * top)
    )
    parents = hierarchy[0, :, 3].tolist()
    polygons = {n: [contours[n]] for n, parent in enumerate(parents) if parent < 0}
    for n, parent in enumerate(parents):
        if parent >= 0:
            polygons[parent].append(contours[n])
    return list(polygons.values())
