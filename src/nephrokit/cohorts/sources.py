"""Gathers slides' measures from result folders, tables and archives."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nephrokit.archive.client import Archive
from nephrokit.archive.collecting import result_file, summary_of
from nephrokit.archive.finding import find_items
from nephrokit.archive.girder import Girder
from nephrokit.clinical import values
from nephrokit.clinical.headers import CLINICAL, PATIENT, SLIDE
from nephrokit.clinical.matching import Named
from nephrokit.clinical.sheet import as_text, read_sheet
from nephrokit.errors import TableError
from nephrokit.outputs.record import RECORD_FILE
from nephrokit.progress import Progress

_WORDS = ("path", "item_id", "status", "notes", "species")
_IN_ARCHIVE = re.compile(r"https?:/.*|/(collection|user)/.*|[0-9a-f]{24}")


@dataclass(frozen=True)
class Measured:
    """One slide's results, or in `status` why it has none."""

    slide: Named
    status: str = "done"
    species: str = ""
    measures: Mapping[str, float] = field(default_factory=dict)
    objects_csv: Callable[[], bytes | None] = lambda: None


def gather(
    results: Iterable[str | os.PathLike[str]], columns: Mapping[str, str], progress: Progress
) -> list[Measured]:
    slides: list[Measured] = []
    for given in results:
        path = Path(given)
        if path.is_dir():
            slides += _from_folder(path)
        elif path.is_file():
            slides += _from_table(path, columns)
        elif _IN_ARCHIVE.fullmatch(str(given)):
            slides += from_archive(Archive().girder, str(given), progress)
        else:
            raise TableError(f"{given} does not exist. Give result folders or a table of slides.")
    return slides


def from_archive(girder: Girder, target: str, progress: Progress) -> Iterator[Measured]:
    items = find_items(girder, [target])
    for n, item in enumerate(items):
        progress("Collecting", n / len(items))
        status, row = summary_of(girder, item)
        objects = partial(result_file, girder, item, "objects.csv")
        yield Measured(
            Named(item["path"]), status, row.get("species", ""), measures_in(row), objects
        )


def _from_folder(root: Path) -> list[Measured]:
    folders = {
        file.parent
        for name in (RECORD_FILE, "summary.csv")
        for file in root.rglob(name)
        if not any(part.startswith(".") for part in file.relative_to(root).parts)
    }
    if not folders:
        raise TableError(f"{root} holds no results. Make them with `nephrokit analyze`.")
    return [_from_result(folder) for folder in sorted(folders)]


def _from_result(folder: Path) -> Measured:
    record, summary, objects = (folder / n for n in (RECORD_FILE, "summary.csv", "objects.csv"))
    try:
        stored = json.loads(record.read_bytes()).get("slide", {}) if record.is_file() else {}
        if not summary.is_file():
            return Measured(Named(stored.get("path", folder.name)), "not measured")
        [row] = csv.DictReader(io.StringIO(summary.read_text("utf-8-sig")))
        # A link to a slide is recorded under its own name, and the path of its target.
        name = stored.get("name", row[SLIDE])
        slide = Named(str(Path(stored.get("path", "")).parent / name))
        read = objects.read_bytes if objects.is_file() else lambda: None
        return Measured(slide, "done", row.get("species", ""), measures_in(row), read)
    except (ValueError, KeyError) as error:
        raise TableError(
            f"The results in {folder} are damaged. Analyse the slide again."
        ) from error


def measures_in(row: Mapping[str, Any]) -> dict[str, float]:
    """The numbers in a summary that we wrote."""
    measures = {}
    for name, value in row.items():
        if name not in (SLIDE, *_WORDS) and re.fullmatch(r"-?[\d.]+(e[+-]\d+)?", str(value)):
            measures[name] = float(value)
    return measures


def _from_table(path: Path, columns: Mapping[str, str]) -> list[Measured]:
    sheet = read_sheet(path, columns)
    words = sheet.cells.reindex(columns=[SLIDE, PATIENT, *_WORDS], fill_value="").map(as_text)
    names = [name for name in sheet.headers if name not in (*CLINICAL, *_WORDS)]
    numeric = [name for name in names if values.is_numeric(sheet.cells[name])]
    if not numeric:
        raise TableError(f"{path} has no column of measures.")
    measures = pd.DataFrame({name: values.numbers(sheet, name) for name in numeric})
    return [
        Measured(
            Named(row["path"] or row[SLIDE], row[PATIENT]),
            row["status"].lower() or "done",
            row["species"].lower(),
            numbers,
        )
        for row, numbers in zip(words.to_dict("records"), measures.to_dict("records"), strict=True)
    ]
