"""The content of each file in a result folder."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path
from typing import Any

import pandas as pd

from nephrokit import parallel
from nephrokit.analyses.morphometry import Morphometry
from nephrokit.annotations import Layers, Outline
from nephrokit.annotations.formats import WRITTEN
from nephrokit.outputs.reference import Reference
from nephrokit.outputs.report import render_report
from nephrokit.outputs.tables import as_csv, as_workbook
from nephrokit.slides import Slide

_FILES = {name: (f"annotations{ending}", dump) for name, (ending, dump) in WRITTEN.items()}
OUTLINE_FILES = dict(_FILES[name] for name in ("histomicsui", "geojson"))
XML_FILES = {name: _FILES[name] for name in ("aperio", "asap")}
SHOWN_IN_VIEWERS = ("area_um2", "radius_um", "luminal_ratio")


def annotation_files(layers: Layers, xml_formats: Collection[str]) -> dict[str, bytes]:
    writers = OUTLINE_FILES | dict(XML_FILES[name] for name in xml_formats)
    return {name: write(layers) for name, write in writers.items()}


def morphometry_files(
    slide: Slide, layers: Layers, result: Morphometry, workers: int | None, reference: Reference
) -> dict[str, bytes]:
    summary = pd.DataFrame([{"slide": slide.name, **result.summary, "species": result.species}])
    tables = {"summary": summary, "objects": result.objects, "sections": result.sections}
    # The report is mostly decoding and drawing, which leave the GIL to the workbook.
    writers = {
        "report.html": partial(render_report, slide, layers, result, reference),
        "morphometry.xlsx": partial(as_workbook, tables),
        **{f"{name}.csv": partial(as_csv, table) for name, table in tables.items()},
    }
    return dict(zip(writers, parallel.in_order(call, writers.values(), workers), strict=True))


def with_measures(layers: Layers, result: Morphometry) -> Layers:
    """Each object's main measures in its `user` field, in place of any from before a correction."""
    rows = result.objects[list(SHOWN_IN_VIEWERS)].round(3).to_numpy().tolist()
    by_id = dict(zip(result.objects["id"].tolist(), rows, strict=True))

    def measured(outline: Outline) -> Outline:
        user = {key: value for key, value in outline.user.items() if key not in SHOWN_IN_VIEWERS}
        pairs = zip(SHOWN_IN_VIEWERS, by_id.get(outline.id, ()), strict=False)
        user |= {name: value for name, value in pairs if not math.isnan(value)}
        return Outline(outline.id, outline.shape, outline.group, user)

    return replace(layers, outlines={layer: list(map(measured, layers[layer])) for layer in layers})


def read_summary(folder: Path) -> dict[str, Any]:
    row = pd.read_csv(folder / "summary.csv", dtype={"slide": str}).to_dict("records")[0]
    return {name: None if pd.isna(value) else value for name, value in row.items()}
