"""Reads Supervisely's annotation of one image, or the classes in a project's meta.json."""

import base64
import io
import zlib
from typing import Any

import numpy as np
import shapely
from PIL import Image
from shapely import Geometry

from nephrokit import geometry
from nephrokit.annotations import rings
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import Outline
from nephrokit.tracing import trace
from nephrokit.window import Window

LARGEST_BITMAP_BYTES = 50_000_000


def parse(node: dict[str, Any], found: Found) -> None:
    for each in node.get("classes", []):
        found.named.setdefault(str(each["title"]), [])
    if "objects" in node:
        scale = found.scale_from(node["size"]["width"], node["size"]["height"])
        for each in node["objects"]:
            shape = geometry.scaled(_shape(each), scale)
            found.add(str(each["classTitle"]), None if shape is None else Outline("", shape))


def _shape(drawn: dict[str, Any]) -> Geometry | None:
    match drawn["geometryType"]:
        case "polygon":
            return rings.polygon(drawn["points"]["exterior"], *drawn["points"].get("interior", []))
        case "rectangle":  # its corners are pixels, and both are inside it
            corners = np.array(drawn["points"]["exterior"], float)
            box = shapely.box(*corners.min(axis=0), *corners.max(axis=0) + 1)
            return rings.polygon(shapely.get_coordinates(box))
        case "bitmap":
            return _traced(drawn["bitmap"]["data"], *map(int, drawn["bitmap"]["origin"]))
    return None


def _traced(data: str, left: int, top: int) -> Geometry:
    png = zlib.decompressobj().decompress(base64.b64decode(data), LARGEST_BITMAP_BYTES)
    picture = Image.open(io.BytesIO(png))
    shown = picture.convert("RGBA").getchannel("A") if picture.has_transparency_data else picture
    mask = (np.asarray(shown.convert("L")) > 0).astype(np.int32)
    _, shapes = trace(mask, Window(left, top, left + picture.width, top + picture.height))
    return shapely.union_all(shapes)
