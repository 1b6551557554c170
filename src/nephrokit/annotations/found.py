"""What a parser finds in a file, before names are mapped and shapes are repaired."""

from dataclasses import dataclass, field
from typing import Any

from nephrokit.annotations.layers import Outline


@dataclass
class Found:
    named: dict[str, list[Outline]] = field(default_factory=dict)
    origins: list[Any] = field(default_factory=list)
    marks: dict[str, int] = field(default_factory=dict)  # points and lines, by layer name
    incomplete: list[str] = field(default_factory=list)  # layers with elements missing
    omits_empty_layers: bool = False

    def add(self, name: str, outline: Outline | None) -> None:
        """Add an outline to a layer, or with None count a mark that has no area."""
        outlines = self.named.setdefault(name, [])
        if outline:
            outlines.append(outline)
        else:
            self.marks[name] = self.marks.get(name, 0) + 1
