"""What a parser finds in a file, before names are mapped and shapes are repaired."""

from dataclasses import dataclass, field
from typing import Any

from nephrokit.annotations.layers import Outline


@dataclass
class Found:
    # Some formats number their classes. The usual meanings hold unless the user gives others.
    numbers_are_usual: bool = True
    slide_px: tuple[int, int] | None = None  # to scale a mask to

    named: dict[str, list[Outline]] = field(default_factory=dict)
    origins: list[Any] = field(default_factory=list)
    marks: dict[str, int] = field(default_factory=dict)  # points and lines, by layer name
    notes: list[str] = field(default_factory=list)
    omits_empty_layers: bool = False

    def add(self, name: str, outline: Outline | None) -> None:
        """Add an outline to a layer, or with None count a mark that has no area."""
        outlines = self.named.setdefault(name, [])
        if outline:
            outlines.append(outline)
        else:
            self.marks[name] = self.marks.get(name, 0) + 1

    def scale_from(self, width_px: int, height_px: int) -> tuple[float, float]:
        """From a picture of the whole slide at this size to the slide itself."""
        slide_width, slide_height = self.slide_px or (width_px, height_px)
        across, down = slide_width / width_px, slide_height / height_px
        if abs(slide_height / across - height_px) > 1 + height_px / width_px:
            raise ValueError(
                f"it is for a picture of {width_px} x {height_px} px, which is not the shape of "
                f"the slide, {slide_width} x {slide_height}"
            )
        return across, down
