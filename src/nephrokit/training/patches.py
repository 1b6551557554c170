"""Cuts class-balanced, augmented patches from samples, on the fly."""

from typing import NamedTuple

import cv2
import numpy as np

from nephrokit.errors import TrainingError
from nephrokit.training import augment
from nephrokit.training.network import OUTPUT_STRIDE
from nephrokit.training.recipe import Recipe
from nephrokit.training.sample import DEPTH_STEPS_PER_PX, Sample
from nephrokit.training.vocabulary import LABELS, REGIONS, STROMA
from nephrokit.window import Window


class Batch(NamedTuple):
    """Patches, with `Sample.allowed` and the depth in pixels at the network's output stride."""

    pixels: np.ndarray
    allowed: np.ndarray
    depth_px: np.ndarray


class _Place(NamedTuple):
    sample: Sample
    centres: Window
    weight: float


class Patches:
    def __init__(self, samples: list[Sample], recipe: Recipe, earlier_steps: int = 0) -> None:
        self._recipe, self._earlier_steps = recipe, earlier_steps
        sampling = recipe.sampling
        pools = [(self._around(samples, name), share) for name, share in sampling.around.items()]
        pools += [(self._within(samples, name), share) for name, share in sampling.within.items()]
        self._places = [place for pool, _ in pools for place in pool]
        if not self._places:
            wanted = ", ".join({**sampling.around, **sampling.within})
            raise TrainingError(f"No image is labelled for any of: {wanted}.")
        weights = [(np.array([place.weight for place in pool]), share) for pool, share in pools]
        chances = np.concatenate(
            [pool * share / pool.sum() for pool, share in weights if len(pool)]
        )
        self._chances = chances / chances.sum()

    def batch(self, step: int) -> Batch:
        """The same for the same step, so that a resumed run continues the one that stopped."""
        rng = np.random.default_rng([self._recipe.seed, self._earlier_steps + step])
        chosen = rng.choice(len(self._places), self._recipe.batch, p=self._chances)
        patches = [self._cut(self._places[index], rng) for index in chosen]
        return Batch(*map(np.stack, zip(*patches, strict=True)))

    def _around(self, samples: list[Sample], name: str) -> list[_Place]:
        places = []
        for sample in samples:
            fill = min(1, max(sample.allowed.shape) / self._recipe.patch_px)
            for bounds in sample.objects[name]:
                if LABELS[name] & REGIONS:
                    places.append(_Place(sample, bounds, _weight_of(bounds)))
                else:  # an image with many objects counts for more, but not in proportion
                    centres = bounds.grown(self._recipe.patch_px // 4) & sample.extent
                    places.append(_Place(sample, centres, fill * len(sample.objects[name]) ** -0.3))
        return places

    def _within(self, samples: list[Sample], name: str) -> list[_Place]:
        return [
            _Place(sample, box.grown(-inset), _weight_of(box))
            for sample in samples
            for covered, box in sample.areas
            if covered & LABELS[name] == LABELS[name]
            for inset in [min(box.width, box.height, self._recipe.patch_px) // 4]
        ]

    def _cut(self, place: _Place, rng: np.random.Generator) -> Batch:
        sample, side = place.sample, self._recipe.patch_px
        zoom = np.exp(rng.uniform(*np.log(self._recipe.zoom)))
        angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.1))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = turn @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) / zoom
        centre = rng.uniform(place.centres[:2], np.maximum(place.centres[:2], place.centres[2:]))

        def warp(image: np.ndarray, stride: int, interpolation: int) -> np.ndarray:
            size = side // stride
            origin = centre - stride * linear @ np.full(2, (size - 1) / 2)
            return cv2.warpAffine(
                image,
                np.column_stack([stride * linear, origin]),
                (size, size),
                flags=interpolation | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REFLECT,
            )

        pixels = warp(sample.pixels, 1, cv2.INTER_LINEAR)
        allowed = warp(sample.allowed, OUTPUT_STRIDE, cv2.INTER_NEAREST)
        depth = warp(sample.depth, OUTPUT_STRIDE, cv2.INTER_NEAREST)
        if rng.random() < self._recipe.needle_cores:
            glass = augment.beside_core(side, rng)
            pixels[glass] = rng.integers(228, 250)
            glass = glass[::OUTPUT_STRIDE, ::OUTPUT_STRIDE]
            allowed[glass], depth[glass] = STROMA | REGIONS, 0
        pixels = augment.rescan(augment.restain(pixels, rng), rng)
        return Batch(pixels, allowed, depth * np.float32(zoom / DEPTH_STEPS_PER_PX))


def _weight_of(box: Window) -> float:
    """Less than its area, or a few large images would crowd out the many small ones."""
    return float((box.width * box.height) ** 0.6)
