"""The size of a slide's pixels, on which every measure rests. It is never guessed."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nephrokit.errors import PixelSizeError

# From a 100x oil lens to a flatbed scanner. Printers' defaults, 72 to 1200 dpi, fall outside.
FINEST_MPP, COARSEST_MPP = 0.04, 10.0
AGREEMENT = 0.02  # so that "0.25" is accepted for a slide that records 0.2527


class PixelSize(NamedTuple):
    """Microns a level-0 pixel."""

    x_um: float
    y_um: float

    @classmethod
    def recorded_in(cls, metadata: Mapping[str, Any]) -> "PixelSize | None":
        """From large-image's description of a slide."""
        if not metadata.get("mm_x"):
            return None
        sides_mm = metadata["mm_x"], metadata.get("mm_y") or metadata["mm_x"]
        return cls(*(round(side * 1000, 9) for side in sides_mm))

    @property
    def is_plausible(self) -> bool:
        return all(FINEST_MPP <= side <= COARSEST_MPP for side in self)

    def __str__(self) -> str:
        return " x ".join(dict.fromkeys(f"{side:.4g}" for side in self)) + " um/px"


def settle(path: Path, recorded: PixelSize | None, mpp: float | None, override: bool) -> PixelSize:
    """Choose between the size that the file records and the one that the user gave."""
    trusted = recorded if recorded and recorded.is_plausible else None
    if mpp is None:
        if trusted:
            return trusted
        found = f"an implausible pixel size, {recorded}" if recorded else "no pixel size"
        raise PixelSizeError(f"{path} records {found}. Give its microns per pixel with --mpp.")
    given = PixelSize(mpp, mpp)
    if not given.is_plausible:
        raise PixelSizeError(
            f"--mpp {mpp:g} is not between {FINEST_MPP:g} and {COARSEST_MPP:g} microns per pixel. "
            "A 20x scan is about 0.5."
        )
    if override or not trusted:
        return given
    if all(math.isclose(side, mpp, rel_tol=AGREEMENT) for side in trusted):
        return trusted
    raise PixelSizeError(
        f"{path} records {trusted}, but --mpp says {mpp:g}. Leave out --mpp, "
        "or add --override-mpp if the file is wrong."
    )
