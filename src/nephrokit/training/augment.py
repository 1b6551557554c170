"""Changes of stain and scanner, so that a class is not learned from the look of its source."""

import cv2
import numpy as np

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)


def restain(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mix the optical densities, as other dyes, section thicknesses and lamps would."""
    mix = np.eye(3) + rng.normal(0, rng.choice([0.04, 0.1, 0.18]), (3, 3))
    if rng.random() < 0.08:
        mix = mix[rng.permutation(3)]
    greyness = rng.uniform(-0.3, 0.5) if rng.random() < 0.5 else 0
    mix = (1 - greyness) * mix + greyness * mix.mean(axis=0)
    mix *= np.exp(rng.uniform(-0.5, 0.45))
    curve = 0.6 * (_DENSITY / 0.6) ** np.exp(rng.uniform(-0.25, 0.35))
    glass = rng.uniform(-0.06, 0.08) + rng.normal(0, 0.015, 3)
    density = cv2.LUT(pixels, curve.astype(np.float32))
    light = cv2.exp(cv2.transform(density, -np.column_stack([mix, glass])))
    return cv2.convertScaleAbs(light, alpha=255)


def rescan(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Blur or sharpen, add noise and compress."""
    chance = rng.random()
    if chance < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.1))
    elif chance < 0.65:
        amount = rng.uniform(0.2, 1.2)
        blurred = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.8, 2.5))
        pixels = cv2.addWeighted(pixels, 1 + amount, blurred, -amount, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal(pixels.shape, np.float32) * rng.uniform(1, 7)
        pixels = np.clip(pixels + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        quality = int(rng.integers(40, 95))
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return pixels


def beside_core(side: int, rng: np.random.Generator) -> np.ndarray:
    """The pixels that a needle would have left as glass, so that glass says nothing of a class."""
    rows, columns = np.mgrid[:side, :side] / side - 0.5
    angle = rng.uniform(0, np.pi)
    across = rows * np.cos(angle) + columns * np.sin(angle) + rng.uniform(-0.2, 0.2)
    return np.asarray(abs(across) > rng.uniform(0.2, 0.5))
