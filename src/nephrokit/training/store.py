"""Keeps samples' pixels on disk, so that memory does not grow with a study."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nephrokit.training.sample import Sample

_ARRAYS = ("allowed", "pixels", "depth")
_ALIGNMENT = 64


def on_disk(named: Iterable[tuple[str, Sample]], folder: Path) -> list[tuple[str, Sample]]:
    """The same samples, with their arrays mapped from one file that goes when they do."""
    samples, places = [], []
    with tempfile.TemporaryFile(dir=folder) as file:
        for name, sample in named:
            samples.append((name, sample))
            for field in _ARRAYS:
                array = getattr(sample, field)
                places.append((sample, field, array.shape, array.dtype, file.tell()))
                file.write(array.tobytes() + bytes(-array.nbytes % _ALIGNMENT))
                setattr(sample, field, None)
        file.flush()
        mapped = np.memmap(file, mode="r") if samples else None
    for sample, field, shape, dtype, offset in places:
        setattr(sample, field, np.ndarray(shape, dtype, mapped, offset))
    return samples
