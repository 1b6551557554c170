"""The public images, and what people and our labelling say is in them."""

import csv
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from PIL import Image

from nephrokit import Layer, Layers, geometry, open_slide, segment
from nephrokit.analyses.compartments import ModelChoice
from nephrokit.annotations.layers import GLOMERULAR_LAYERS
from nephrokit.window import Window

DATA = Path(os.environ["NEPHROKIT_DATA"])
LABELS, CHECKS = (Path(__file__).parents[1] / "models" / name for name in ("labels", "checks"))
UNKNOWN = 255


class Target(NamedTuple):
    """A class as it is named in outlines, coded in masks, and drawn by `segment`."""

    covered_by: str
    names: tuple[str, ...]
    codes: tuple[int, ...]
    layers: tuple[Layer, ...]
    group: str | None = None


_TUBULES, _VESSELS = (Layer.TUBULES,), (Layer.ARTERIES,)
TARGETS = {
    "all glomeruli": Target(
        "glomerulus", ("viable", "sclerotic", "glomerulus"), (1, 2, 3, 4), GLOMERULAR_LAYERS
    ),
    "viable glomeruli": Target("glomerulus", ("viable",), (1,), (Layer.GLOMERULI,)),
    "sclerotic glomeruli": Target("glomerulus", ("sclerotic",), (2,), (Layer.SCLEROTIC,)),
    "tufts": Target("tuft", ("tuft",), (4,), (Layer.TUFTS,)),
    "tubules": Target("tubule", ("tubule", "proximal", "distal", "atrophic"), (5,), _TUBULES),
    "proximal tubules": Target("tubule", ("proximal",), (6,), _TUBULES, "proximal"),
    "distal tubules": Target("tubule", ("distal",), (7,), _TUBULES, "distal"),
    "atrophic tubules": Target("tubule", ("atrophic",), (), _TUBULES, "atrophic"),
    "arteries": Target("artery", ("artery", "muscular", "arteriole"), (8, 9), _VESSELS),
    "arteries alone": Target("artery", ("muscular",), (), _VESSELS, "artery"),
    "arterioles alone": Target("artery", ("arteriole",), (), _VESSELS, "arteriole"),
    "lumens": Target("lumen", ("lumen",), (9,), (Layer.LUMENS,)),
    "medulla": Target("cortex", ("medulla",), (), (Layer.MEDULLA,)),
}


class Row(NamedTuple):
    image: str
    set: str
    group: str
    species: str
    stain: str
    mpp: float
    validation: bool = False
    mask: str = ""
    labelled: tuple[str, ...] = ()
    note: str = ""


MOUSE = Row("slides/mouse-kidney-he.tif", "mouse", "mouse", "mouse", "H&E", 0.5)
MOUSE_KEPT_OUT = (11_500, 0, 5_728, 11_928)
KEPT_OUT_BIOPSIES = tuple(f"fields/ucla/{name}" for name in ("case04", "case07", "case09_pas"))


@cache
def rows() -> list[Row]:
    return [MOUSE] + [
        Row(
            f"{folder}/{row['image']}",
            row["set"],
            row["group"],
            row["species"].replace("rodent", "mouse"),
            row["stain"],
            float(row["um_per_px"]),
            row.get("split") == "validation",
            f"{folder}/{row['mask']}" if "mask" in row else "",
            tuple(row.get("labelled", "").split()),
            row.get("note", ""),
        )
        for folder in ("tissue", "fields")
        for row in csv.DictReader((DATA / folder / "index.csv").read_text().splitlines())
    ]


class Truth(NamedTuple):
    """Numbered objects, and the pixels that can be judged, in a box of every `step`th pixel."""

    box: Window
    objects: np.ndarray
    known: np.ndarray
    step: int = 1


def outline(row: Row, models: ModelChoice = (), region: tuple[int, ...] | None = None) -> Layers:
    slide = open_slide(DATA / row.image, row.mpp)
    return segment(slide, species=row.species, models=models, region=region)


def from_mask(row: Row, target: Target) -> Truth:
    codes = np.asarray(Image.open(DATA / row.mask))
    inside = np.isin(codes, target.codes).astype(np.uint8)
    _, objects = cv2.connectedComponents(inside, connectivity=4)
    return Truth(Window(0, 0, *codes.shape[::-1]), objects, codes != UNKNOWN)


def from_outlines(row: Row, target: Target, folder: Path) -> Iterator[Truth]:
    """One for each field that covers the target. An object of unknown kind tests no kind."""
    for field in fields_in(folder):
        if field["image"] == row.image and target.covered_by in field["covers"]:
            x, y, width, height = field["box"]
            box, step = Window(x, y, x + width, y + height), 1 + max(width, height) // 2000
            unclear = {"unknown", target.covered_by} - set(target.names)
            objects, unknown = (
                numbered(_polygons(field["outlines"], names), box, step)
                for names in (set(target.names), unclear)
            )
            yield Truth(box, objects, (unknown == 0) | (objects > 0), step)


@cache
def fields_in(folder: Path) -> list[dict]:
    files = sorted(folder.glob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def _polygons(outlines: list[tuple[str, list[float]]], names: set[str]) -> np.ndarray:
    drawn = (shapely.Polygon(np.reshape(xy, (-1, 2))) for name, xy in outlines if name in names)
    return geometry.repaired(geometry.as_array(drawn))


def numbered(shapes: np.ndarray, box: Window, step: int = 1) -> np.ndarray:
    extent = Window(0, 0, box.width // step, box.height // step)
    image = np.zeros((extent.height, extent.width), np.int32)
    shapes = shapes[shapely.intersects(shapely.box(*box), shapes)]
    for number, shape in enumerate(shapely.transform(shapes, lambda xy: (xy - box[:2]) / step), 1):
        near = Window.around(*shape.bounds) & extent
        rows, columns = np.mgrid[near.top : near.bottom, near.left : near.right] + 0.5
        image[near.within(extent)][shapely.contains_xy(shape, columns, rows)] = number
    return image
