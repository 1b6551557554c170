"""The layers and their outlines, in level-0 pixels."""

import hashlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel
from shapely import Geometry

from nephrokit import geometry


class Layer(StrEnum):
    """In the order of their Aperio XML ids. FUSION and BANFF-AID expect the first six names."""

    CORTEX = "cortical_interstitium"
    MEDULLA = "medullary_interstitium"
    GLOMERULI = "non_globally_sclerotic_glomeruli"
    SCLEROTIC = "globally_sclerotic_glomeruli"
    TUBULES = "tubules"
    ARTERIES = "arteries/arterioles"
    TUFTS = "glomerular_tufts"
    LUMENS = "arterial_lumens"

    @property
    def label(self) -> str:
        return _STYLES[self][0]

    @property
    def colour(self) -> tuple[int, int, int]:
        return _STYLES[self][1]


_STYLES = {
    Layer.CORTEX: ("Cortex", (0, 255, 128)),
    Layer.MEDULLA: ("Medulla", (0, 255, 255)),
    Layer.GLOMERULI: ("Viable glomeruli", (255, 255, 0)),
    Layer.SCLEROTIC: ("Sclerotic glomeruli", (255, 128, 0)),
    Layer.TUBULES: ("Tubules", (0, 128, 255)),
    Layer.ARTERIES: ("Arteries and arterioles", (0, 0, 255)),
    Layer.TUFTS: ("Glomerular tufts", (0, 200, 0)),
    Layer.LUMENS: ("Arterial lumens", (255, 0, 0)),
}
_OTHER_COLOURS = ((230, 0, 0), (0, 170, 0), (255, 140, 0), (0, 200, 255), (150, 0, 255), (0, 0, 0))
STANDARD_LAYERS = tuple(Layer)[:6]
GLOMERULAR_LAYERS = (Layer.GLOMERULI, Layer.SCLEROTIC)
# Where objects overlap, the area goes to the layer that comes first here.
OBJECT_LAYERS = (*GLOMERULAR_LAYERS, Layer.ARTERIES, Layer.TUBULES)
# The parts that lie on the objects of a layer.
PART_LAYERS = {Layer.GLOMERULI: Layer.TUFTS, Layer.ARTERIES: Layer.LUMENS}
# An outline's kind is its group.
UNDEFINED = "undefined"
KINDS = {
    Layer.TUBULES: ("proximal", "distal", "atrophic", UNDEFINED),
    Layer.ARTERIES: ("artery", "arteriole", UNDEFINED),
}

_SPELLINGS = {
    Layer.CORTEX: r"(renal|kidney)?cortex|corticalinterstitium",
    Layer.MEDULLA: r"(renal|kidney)?medulla|medullaryinterstitium",
    Layer.GLOMERULI: r"(viable|normal|non(globally)?sclero(tic|sed))?glom(s|erulus|eruli)?",
    Layer.SCLEROTIC: r"(globally)?sclero(tic|sed)(glom(s|erulus|eruli)?)?",
    Layer.TUBULES: r"tubules?",
    Layer.ARTERIES: r"arter(y|ies|ioles?)((and|or)?arterioles?)?",
    Layer.TUFTS: r"(glomerular)?tufts?",
    Layer.LUMENS: r"arter(y|ial)lum(ens?|ina)",
}


def plain_name(name: str) -> str:
    """A layer's name without the case, spaces and punctuation that people vary."""
    return re.sub(r"[\W_]+", "", name.casefold())


def layer_named(name: str) -> Layer | None:
    if kind := kind_named(name):
        return kind[0]
    plain = plain_name(name)
    return next((layer for layer, form in _SPELLINGS.items() if re.fullmatch(form, plain)), None)


def kind_named(name: str) -> tuple[Layer, str] | None:
    """Labs give a kind a class of its own, such as "Proximal tubule" or "Tubules: distal"."""
    plain = plain_name(name)
    if re.fullmatch("arterioles?", plain):
        return Layer.ARTERIES, "arteriole"
    kind = re.sub("tubul(es?|i|us)", "", plain)
    is_kind = kind in KINDS[Layer.TUBULES] and plain != UNDEFINED
    return (Layer.TUBULES, kind) if is_kind else None


def marks_area(name: str) -> Literal["annotated", "unknown"] | None:
    """Two classes say where the others hold: only inside the one, and not inside the other."""
    plain = plain_name(name)
    if re.fullmatch("(annotated|training|labell?ed)(region|area)s?|rois?", plain):
        return "annotated"
    return "unknown" if plain in ("unknown", "ignore") else None


def make_id(*parts: object) -> str:
    """A repeatable element id, of the 24 hex digits that Girder requires."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def is_girder_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{24}", text))


@dataclass(frozen=True, slots=True)
class Outline:
    """One object or region. `user` is kept as the element's `user` dictionary in HistomicsUI."""

    id: str
    shape: Geometry
    group: str | None = None
    user: Mapping[str, Any] = field(default_factory=dict)


def shapes_of(outlines: Iterable[Outline]) -> np.ndarray:
    return geometry.as_array(outline.shape for outline in outlines)


class DrawnBy(BaseModel):
    """The model behind a layer, and how far that class of it has been tested."""

    model: str
    sha256: str
    evidence: str
    detail: str
    kinds: dict[str, str] = {}  # the evidence level of each


class Origin(BaseModel):
    """What travels with our layers in every file: who drew them, and on which part of a slide."""

    format_version: Literal[1] = 1
    drawn_by: dict[Layer, DrawnBy] = {}
    region_wkt: str | None = None


class Written(NamedTuple):
    """A layer as files hold it. `layer` is None for a class that is not one of ours."""

    layer: Layer | None
    name: str
    colour: tuple[int, int, int]
    outlines: list[Outline]


@dataclass(frozen=True)
class Layers(Mapping[Layer, list[Outline]]):
    """Outlines by layer. An empty layer means none were found; a missing one, nobody looked."""

    outlines: Mapping[Layer, list[Outline]]
    origin: Origin = field(default_factory=Origin)
    warnings: tuple[str, ...] = ()
    others: Mapping[str, list[Outline]] = field(default_factory=dict)  # no analysis uses these

    def __getitem__(self, layer: Layer) -> list[Outline]:
        return self.outlines[layer]

    def __iter__(self) -> Iterator[Layer]:
        return (layer for layer in Layer if layer in self.outlines)

    def __len__(self) -> int:
        return len(self.outlines)

    def __repr__(self) -> str:
        return f"Layers({', '.join(f'{layer}: {len(self[layer])}' for layer in self)})"

    def shapes(self, layer: Layer) -> np.ndarray:
        return shapes_of(self.get(layer, []))

    def scaled(self, factors: tuple[float, float]) -> "Layers":
        """Such as from pixels to microns."""
        outlines = {
            layer: [
                Outline(outline.id, shape, outline.group, outline.user)
                for outline, shape in zip(
                    self[layer], geometry.scaled(self.shapes(layer), factors), strict=True
                )
            ]
            for layer in self
        }
        return Layers(outlines)

    def written(self) -> list[Written]:
        ours = [Written(layer, layer.value, layer.colour, self[layer]) for layer in self]
        coloured = zip(self.others.items(), itertools.cycle(_OTHER_COLOURS))
        return ours + [Written(None, name, colour, each) for (name, each), colour in coloured]
