"""Which parser reads a file, and which writer makes one."""

import json
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from nephrokit.annotations import aperio, asap, geojson, histomicsui, masks, supervisely
from nephrokit.annotations.found import Found
from nephrokit.annotations.layers import Layers
from nephrokit.errors import AnnotationError, one_line

LARGEST_FILE_MB = 500
TEXT_ENDINGS = (".json", ".geojson", ".xml", ".anot")


class Format(NamedTuple):
    ending: str
    dump: Callable[[Layers], bytes]


WRITTEN = {
    "histomicsui": Format(".json", histomicsui.dump),
    "geojson": Format(".geojson", geojson.dump),
    "aperio": Format(".xml", aperio.dump),
    "asap": Format(".asap.xml", asap.dump),
}
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError)


def parse_file(file: Path, found: Found) -> None:
    ending = file.suffix.lower()
    parse, expected = _parse_json, "HistomicsUI JSON or GeoJSON"
    if ending == ".xml":
        parse, expected = _parse_xml, "the XML of Aperio or ASAP"
    elif ending in masks.MASK_ENDINGS:
        parse, expected = masks.parse, "a label mask of this slide"
    try:
        if file.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise AnnotationError(f"{file} is over the limit of {LARGEST_FILE_MB} MB.")
        parse(file, found)
    except OSError as error:
        cause = error.strerror or one_line(error)
        raise AnnotationError(f"{file} cannot be read: {cause}.") from error
    except RecursionError as error:
        raise AnnotationError(f"{file} is nested too deeply to be an annotation file.") from error
    except (*_MALFORMED, zlib.error, Image.DecompressionBombError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else one_line(error)
        raise AnnotationError(f"{file} is not {expected}: {cause.rstrip('.')}.") from error


def _parse_json(file: Path, found: Found) -> None:
    content = json.loads(file.read_bytes())
    for node in content if isinstance(content, list) else [content]:
        _parse_node(node, found)


def _parse_node(node: Any, found: Found) -> None:
    match node:
        case {"type": "Feature" | "FeatureCollection"}:
            geojson.parse(node, found)
        case {"elements": _} | {"annotation": {"elements": _}}:
            histomicsui.parse(node, found)
        case {"objects": _, "size": _} | {"classes": _, "tags": _}:
            supervisely.parse(node, found)
        case _:
            raise ValueError("it holds no documents with elements, features or Supervisely objects")


def _parse_xml(file: Path, found: Found) -> None:
    from defusedxml import ElementTree  # it refuses entities, which can expand without bound

    root = ElementTree.parse(file).getroot()
    parsers = {"Annotations": aperio.parse, "ASAP_Annotations": asap.parse}
    if root.tag not in parsers:
        raise ValueError(f"it starts with <{root.tag}>")
    parsers[root.tag](root, found)
