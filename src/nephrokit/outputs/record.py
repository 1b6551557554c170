"""run.json: what made a result, and from what."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from nephrokit.annotations.layers import DrawnBy, Layer
from nephrokit.slides import Slide

RECORD_FILE = "run.json"
FORMAT_VERSION = 1
OutlineSource = Literal["models", "corrected", "supplied"]


class SlideRecord(BaseModel):
    name: str
    path: str
    fingerprint: str
    width_px: int
    height_px: int

    @classmethod
    def of(cls, slide: Slide) -> "SlideRecord":
        return cls(
            name=slide.name,
            path=str(slide.path.resolve()),
            fingerprint=slide.fingerprint,
            width_px=slide.width_px,
            height_px=slide.height_px,
        )

    def continues(self, earlier: "SlideRecord") -> bool:
        """Whether this is that slide: at the same path, or moved from there."""
        moved = self.fingerprint == earlier.fingerprint and not Path(earlier.path).exists()
        return self.path == earlier.path or moved


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    nephrokit_version: str
    slide: SlideRecord
    pixel_size_um: tuple[float, float]
    settings: dict[str, Any]
    device: str
    models: dict[Layer, DrawnBy]
    outlines: OutlineSource
    segmentation_key: str  # a digest of all that the outlines depend on
    measurement_key: str | None  # and of all else that the tables depend on
    timings_s: dict[str, float]
    warnings: list[str]
    files: dict[str, str] = {}  # the SHA-256 of each, to tell when a person has changed one
