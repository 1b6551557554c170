"""Cuts class-balanced, augmented patches from samples, on the fly."""

from typing import NamedTuple

import cv2
import numpy as np

from nephrokit.errors import TrainingError
from nephrokit.training import augment
from nephrokit.training.network import OUTPUT_STRIDE
from nephrokit.training.recipe import Recipe
from nephrokit.training.sample import DEPTH_STEPS_PER_PX, Sample
from nephrokit.training.vocabulary import (
    ANYTHING,
    LABELS,
    PLAIN_STROMA,
    REGIONS,
    STRUCTURES,
    whole_of,
)
from nephrokit.window import Window


class Batch(NamedTuple):
    """Patches, with `Sample.allowed` and the depth in pixels at the network's output stride.

    `plain` is each patch before its stain and scanner were changed.
    """

    pixels: np.ndarray
    plain: np.ndarray
    allowed: np.ndarray
    depth_px: np.ndarray


class _Place(NamedTuple):
    sample: Sample
    centres: Window
    weight: float
    solid: Window | None = None  # the bounds of the object there, if it can be pasted


class _Patch(NamedTuple):
    pixels: np.ndarray
    allowed: np.ndarray
    depth_px: np.ndarray


class Patches:
    def __init__(self, samples: list[Sample], recipe: Recipe, earlier_steps: int = 0) -> None:
        self._recipe, self.earlier_steps = recipe, earlier_steps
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
        rng = np.random.default_rng([self._recipe.seed, self.earlier_steps + step])
        chosen = rng.choice(len(self._places), (2, self._recipe.batch), p=self._chances)
        patches = [self._make(self._places[n], self._places[donor], rng) for n, donor in chosen.T]
        return Batch(*map(np.stack, zip(*patches, strict=True)))

    def _make(self, place: _Place, donor: _Place, rng: np.random.Generator) -> Batch:
        patch = self._cut(place, rng)
        if donor.solid and rng.random() < self._recipe.pasting:
            _paste(self._cut(donor._replace(centres=_middle(donor.solid)), rng), patch, rng)
        pixels, allowed, depth_px = patch
        if rng.random() < self._recipe.needle_cores:
            glass = augment.beside_core(self._recipe.patch_px, rng)
            pixels[glass] = rng.integers(228, 250)
            glass = glass[::OUTPUT_STRIDE, ::OUTPUT_STRIDE]
            allowed[glass], depth_px[glass] = ANYTHING ^ STRUCTURES | PLAIN_STROMA, 0
        return Batch(augment.rescan(augment.restain(pixels, rng), rng), pixels, allowed, depth_px)

    def _around(self, samples: list[Sample], name: str) -> list[_Place]:
        places = []
        for sample in samples:
            fill = min(1, max(sample.allowed.shape) / self._recipe.patch_px)
            for bounds in sample.objects[name]:
                if LABELS[whole_of(name)] & REGIONS:
                    places.append(_Place(sample, bounds, _weight_of(bounds)))
                else:  # an image with many objects counts for more, but not in proportion
                    centres = bounds.grown(self._recipe.patch_px // 4) & sample.extent
                    weight = fill * len(sample.objects[name]) ** -0.3
                    places.append(_Place(sample, centres, weight, bounds))
        return places

    def _within(self, samples: list[Sample], name: str) -> list[_Place]:
        return [
            _Place(sample, box.grown(-inset), _weight_of(box))
            for sample in samples
            for covered, box in sample.areas
            if covered & LABELS[name] == LABELS[name]
            for inset in [min(box.width, box.height, self._recipe.patch_px) // 4]
        ]

    def _cut(self, place: _Place, rng: np.random.Generator) -> _Patch:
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

        depth = warp(sample.depth, OUTPUT_STRIDE, cv2.INTER_NEAREST)
        return _Patch(
            warp(sample.pixels, 1, cv2.INTER_LINEAR),
            warp(sample.allowed, OUTPUT_STRIDE, cv2.INTER_NEAREST),
            depth * np.float32(zoom / DEPTH_STEPS_PER_PX),
        )


def _middle(box: Window) -> Window:
    x, y = (box.left + box.right) // 2, (box.top + box.bottom) // 2
    return Window(x, y, x, y)


def _paste(donor: _Patch, host: _Patch, rng: np.random.Generator) -> None:
    """Lay the donor's middle object on the host, so that it is not known by its surroundings."""
    middle = len(donor.allowed) // 2
    structure = donor.allowed & STRUCTURES
    alike = (structure == structure[middle, middle]) & (donor.depth_px > 0)
    _, pieces = cv2.connectedComponents(alike.view(np.uint8), connectivity=4)
    inside = (pieces == pieces[middle, middle]) & alike
    x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
    if not 0 < max(width, height) < 1.4 * middle:
        return
    shift = np.array(
        [
            rng.integers(-y, 2 * middle - y - height + 1),
            rng.integers(-x, 2 * middle - x - width + 1),
        ]
    )
    inside = np.roll(inside, shift, (0, 1))
    for ours, theirs in zip(host[1:], donor[1:], strict=True):
        ours[inside] = np.roll(theirs, shift, (0, 1))[inside]
    tint = np.divide(cv2.mean(host.pixels)[:3], np.maximum(cv2.mean(donor.pixels)[:3], 1))
    pixels = cv2.transform(
        np.roll(donor.pixels, OUTPUT_STRIDE * shift, (0, 1)), np.diag(tint.clip(0.8, 1.2))
    )
    opacity = cv2.resize(inside.astype(np.float32), pixels.shape[:2])
    opacity = np.minimum(1, 1.6 * cv2.GaussianBlur(opacity, (0, 0), 1.2))
    host.pixels[:] = cv2.blendLinear(pixels, host.pixels, opacity, 1 - opacity)


def _weight_of(box: Window) -> float:
    """Less than its area, or a few large images would crowd out the many small ones."""
    return float((box.width * box.height) ** 0.6)
