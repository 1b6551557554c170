"""The geometry of the synthetic section, at a micron a pixel."""

import numpy as np
import shapely
from shapely import Geometry, affinity

from nephrokit import geometry
from nephrokit.annotations import Layer, Layers, Outline
from nephrokit.annotations.layers import make_id

WIDTH_PX, HEIGHT_PX = 3072, 2048
_PAPILLA = (1536, 1980)
# Counts, and ranges of radius in microns.
_ROUND_OBJECTS = {
    Layer.GLOMERULI: (9, 72, 95),
    Layer.SCLEROTIC: (2, 48, 58),
    Layer.ARTERIES: (5, 35, 62),
}


def lay_out(seed: int = 0) -> Layers:
    """One lobe: a cap of cortex over a pyramid of medulla."""
    rng = np.random.default_rng(seed)
    wedge = shapely.Polygon([_PAPILLA, (-350, 0), (WIDTH_PX + 350, 0)])
    lobe = (wedge & shapely.Point(_PAPILLA).buffer(1860, 64)).buffer(-220).buffer(220)
    medulla = lobe & shapely.Point(_PAPILLA).buffer(1060, 64)
    cortex = lobe - medulla
    shapes = {Layer.CORTEX: [cortex], Layer.MEDULLA: [medulla]}
    free, room = cortex, cortex.buffer(-120)
    for layer, (count, least, most) in _ROUND_OBJECTS.items():
        shapes[layer] = []
        for _ in range(count):
            [centre] = _scatter(room, 50, rng)[:1]
            shape = _oval(centre, rng.uniform(least, most), rng)
            shapes[layer].append(shape)
            free, room = free - shape.buffer(5), room - shape.buffer(125)
    shapes[Layer.TUBULES] = _packed(free, 58, 1.25, 3, rng) + _packed(medulla, 40, 4.5, 3, rng)
    return Layers(
        {
            layer: [Outline(make_id(layer.value, n), shape) for n, shape in enumerate(listed)]
            for layer, listed in shapes.items()
        }
    )


def _scatter(area: Geometry, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """Evenly spread points in random order."""
    left, top, right, bottom = area.bounds
    grid = np.mgrid[left:right:spacing, top:bottom:spacing].reshape(2, -1).T
    points = shapely.points(rng.permutation(grid + rng.uniform(0.1, 0.9, grid.shape) * spacing))
    return np.asarray(points[geometry.holds(area, points)])


def _oval(centre: Geometry, radius: float, rng: np.random.Generator) -> Geometry:
    return affinity.rotate(affinity.scale(centre.buffer(radius), 1.1, 0.92), rng.uniform(0, 180))


def _packed(
    area: Geometry, width: float, stretch: float, gap: float, rng: np.random.Generator
) -> list[Geometry]:
    """Rounded Voronoi cells, `stretch` times as long as wide."""
    seeds = shapely.multipoints(_scatter(geometry.scaled(area, [1, 1 / stretch]), width, rng))
    cells = geometry.scaled(shapely.get_parts(shapely.voronoi_polygons(seeds)), [1, stretch])
    rounding = 0.25 * width
    inner = shapely.buffer(shapely.intersection(cells, area), -gap - rounding)
    tubules = shapely.simplify(shapely.buffer(geometry.largest_parts(inner), rounding), 0.3)
    return [tubule for tubule in tubules if not tubule.is_empty]
