"""One annotated slide, and the part of it for which its annotations hold."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import shapely
from shapely import Geometry

from nephrokit.analyses import checks
from nephrokit.annotations import Layers
from nephrokit.annotations.layers import marks_area, shapes_of
from nephrokit.errors import AnnotationError
from nephrokit.slides import Slide


@dataclass(frozen=True)
class Labelled:
    """Within `area`, in pixels, each of the `layers` omits nothing."""

    slide: Slide
    layers: Layers
    area: Geometry

    @classmethod
    def of(cls, slide: Slide, layers: Layers) -> "Labelled":
        """From layers that were read `as_drawn`."""
        if not layers:
            found = ", ".join(f'"{name}"' for name in layers.others) or "none"
            raise AnnotationError(
                f"{slide.name} has no kidney layer; found {found}. "
                'Map your names to ours, as in --layer "Layer 1=tubules".'
            )
        checks.require_on_slide(slide.name, slide.size_px, layers)
        frame = shapely.box(0, 0, slide.width_px, slide.height_px)
        area = (annotated_region(layers) or frame) & frame
        return cls(slide, layers, area - _marked(layers, "unknown"))

    @property
    def notes(self) -> list[str]:
        unused = ", ".join(f'"{name}"' for name in self.layers.others if not marks_area(name))
        notes = [
            *self.layers.warnings,
            *[f"Classes not known, so not used: {unused}."] * bool(unused),
        ]
        return [f"{self.slide.name}: {note}" for note in notes]


@dataclass(frozen=True)
class Case:
    """A slide that is opened only while it is needed, as a study's slides do not fit in memory."""

    name: str
    patient: str
    open: Callable[[], AbstractContextManager[Labelled]]
    kept_out: bool | None = None  # from training; None if the user has not said
    species: str | None = None
    is_indexed_mask: bool = False  # which can say more of its pixels than layers can


def annotated_region(layers: Layers) -> Geometry | None:
    """None is the whole slide."""
    drawn, made_for = _marked(layers, "annotated"), shapely.from_wkt(layers.origin.region_wkt)
    return drawn & made_for if drawn and made_for else drawn or made_for


def _marked(layers: Layers, meaning: str) -> Geometry:
    marked = (each for name, each in layers.others.items() if marks_area(name) == meaning)
    return shapely.union_all([shapely.Polygon(), *shapes_of(o for each in marked for o in each)])
