"""Paints the synthetic section to look like a PAS stain."""

import cv2
import numpy as np
import shapely
from shapely import Geometry

from nephrokit import geometry
from nephrokit.annotations import Layer, Layers
from nephrokit.demo.anatomy import HEIGHT_PX, WIDTH_PX

Colour = tuple[int, int, int]
GLASS, LUMEN, NUCLEUS = (243, 242, 243), (238, 232, 239), (92, 66, 148)
STROMA, MEMBRANE, MATRIX = (216, 178, 214), (160, 66, 156), (180, 96, 172)
PROXIMAL, DISTAL, MUSCLE = (200, 146, 200), (212, 182, 218), (196, 128, 190)


def paint(layers: Layers, seed: int = 0) -> np.ndarray:
    canvas = _Canvas(np.random.default_rng(seed))
    [cortex], [medulla] = layers.shapes(Layer.CORTEX), layers.shapes(Layer.MEDULLA)
    for region in (cortex, medulla):
        canvas.fill(region, STROMA)
        canvas.speckle(region, 250, (7, 2.5), LUMEN)
        canvas.speckle(region, 350, (3.5, 1.5), NUCLEUS)
    for shape in layers.shapes(Layer.TUBULES):
        canvas.tubule(shape, thin=medulla.intersects(shape) or canvas.rng.random() < 0.25)
    for layer, draw in (
        (Layer.GLOMERULI, canvas.glomerulus),
        (Layer.SCLEROTIC, canvas.sclerotic_glomerulus),
        (Layer.ARTERIES, canvas.artery),
    ):
        for shape in layers.shapes(layer):
            draw(shape)
    return canvas.grainy()


class _Canvas:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self._pixels = np.full((HEIGHT_PX, WIDTH_PX, 3), GLASS, np.uint8)

    def tubule(self, shape: Geometry, thin: bool) -> None:
        self._walled(shape, 1.2, DISTAL if thin else PROXIMAL)
        if not thin:
            self.fill(shape.buffer(-13), MATRIX)  # the brush border
        self.fill(shape.buffer(-9 if thin else -16), LUMEN)
        self._along(shape.buffer(-5.5 if thin else -7), 11 if thin else 19, (3.2, 2.8), NUCLEUS)

    def glomerulus(self, shape: Geometry) -> None:
        self._walled(shape, 2, LUMEN)
        tuft = shape.buffer(-10)
        self.fill(tuft, MATRIX)
        self._along(tuft, 17, (7, 4), MATRIX)
        self.speckle(tuft, 75, (5, 3), LUMEN, rim=MEMBRANE)
        self.speckle(tuft, 150, (3, 2.3), NUCLEUS)

    def sclerotic_glomerulus(self, shape: Geometry) -> None:
        self._walled(shape, 1.5, MUSCLE)
        self.fill(shape.buffer(-14), MATRIX)
        self.speckle(shape.buffer(-16), 90, (7, 3), MEMBRANE)
        self.speckle(shape.buffer(-6), 700, (2.5, 1.5), NUCLEUS)

    def artery(self, shape: Geometry) -> None:
        wall = 0.3 * np.sqrt(shape.area)
        for depth in np.arange(0, wall - 3, 5):
            self._walled(shape.buffer(-depth), 1, MUSCLE)
            self._along(shape.buffer(-depth - 3), 34, (6, 1.3), NUCLEUS)
        self._walled(shape.buffer(-wall), 2, LUMEN)
        self._along(shape.buffer(-wall - 2), 14, (2.5, 1.5), NUCLEUS)

    def fill(self, shape: Geometry, colour: Colour) -> None:
        for part in geometry.polygons_of(shape):
            sixteenths = (shapely.get_coordinates(part.exterior) - 0.5) * 16
            cv2.fillPoly(self._pixels, [sixteenths.astype(np.int32)], colour, cv2.LINE_AA, 4)

    def speckle(
        self,
        shape: Geometry,
        um2_each: float,
        axes: tuple[float, float],
        colour: Colour,
        rim: Colour | None = None,
    ) -> None:
        low, high = np.reshape(shape.bounds, (2, 2))
        points = self.rng.uniform(low, high, (int(shape.envelope.area / um2_each), 2))
        for point in points[shapely.contains_xy(shape, points)]:
            angle = self.rng.uniform(0, 180)
            if rim:
                self._blob(point, (axes[0] + 1, axes[1] + 1), angle, rim)
            self._blob(point, axes, angle, colour)

    def grainy(self) -> np.ndarray:
        """Stained matter varies at several scales; glass hardly does."""
        grain = sum(
            strength
            * cv2.GaussianBlur(
                self.rng.standard_normal((HEIGHT_PX, WIDTH_PX), np.float32), (0, 0), size
            )
            for size, strength in ((0.7, 0.35), (2.5, 0.7))
        )
        glass = np.array(GLASS, np.float32)
        absorbed = (glass - self._pixels) * (1 + np.asarray(grain)[..., None])
        return np.asarray(np.clip(glass - absorbed, 0, 255), np.uint8)

    def _walled(self, shape: Geometry, thickness: float, colour: Colour) -> None:
        self.fill(shape, MEMBRANE)
        self.fill(shape.buffer(-thickness - 0.5), colour)

    def _along(
        self, shape: Geometry, spacing: float, axes: tuple[float, float], colour: Colour
    ) -> None:
        for ring in (part.exterior for part in geometry.polygons_of(shape)):
            steps = np.arange(0, ring.length, spacing)
            steps += self.rng.uniform(0, 0.6 * spacing, len(steps))
            here, ahead = (
                shapely.get_coordinates(shapely.line_interpolate_point(ring, steps + d))
                for d in (0, 1)
            )
            for point, (dx, dy) in zip(here, ahead - here, strict=True):
                self._blob(
                    point + self.rng.normal(0, 0.7, 2), axes, np.degrees(np.arctan2(dy, dx)), colour
                )

    def _blob(
        self, centre: np.ndarray, axes: tuple[float, float], angle: float, colour: Colour
    ) -> None:
        size = 2 * np.array(axes) * self.rng.uniform(0.6, 1) - 0.5
        cv2.ellipse(self._pixels, (centre.tolist(), size.tolist(), angle), colour, -1, cv2.LINE_AA)
