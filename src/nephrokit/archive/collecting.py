"""Gathers the results that tasks have left beside slides."""

import io
from collections.abc import Sequence
from typing import Any

import pandas as pd

from nephrokit.archive.annotations import Annotations
from nephrokit.archive.girder import Girder, Resource
from nephrokit.archive.receipt import HEADLINE_KEY, Receipt
from nephrokit.archive.slide_files import main_file
from nephrokit.errors import ArchiveError
from nephrokit.outputs.columns import COLUMNS, Column
from nephrokit.progress import Progress

COLLECTED_COLUMNS = COLUMNS | {
    "path": Column("Path", "The slide's place under the folder that was named"),
    "item_id": Column("Item", "The slide's id in the archive"),
    "status": Column("Status", "done, or why the slide has no numbers"),
    "notes": Column("Notes", "The notes of the slide's report"),
}


def collect(girder: Girder, items: Sequence[Resource], progress: Progress) -> pd.DataFrame:
    """A row a slide: its summary.csv, or in `status` why it has no numbers."""
    rows: list[dict[str, Any]] = []
    for item in items:
        progress("Collecting", len(rows) / len(items))
        status, summary = summary_of(girder, item)
        row = {"slide": "", "path": item["path"], "item_id": item["_id"], "status": status}
        rows.append(row | summary | {"slide": item["name"]})
    return pd.DataFrame(rows).convert_dtypes()


def summary_of(girder: Girder, item: Resource) -> tuple[str, dict[str, Any]]:
    if not (done := Receipt.of(item)):
        return "not analysed", {}
    annotations = Annotations(girder, item["_id"]).listed()
    if not item["size"] or not done.is_current(main_file(girder, item), annotations):
        return "changed since", {}
    if not done.summary_file:
        return "not measured", {}
    try:
        content = girder.read(girder.getFile(done.summary_file))
    except ArchiveError as error:
        if error.status not in (400, 403):
            raise
        return "results missing", {}
    [row] = pd.read_csv(io.BytesIO(content)).to_dict("records")
    return "done", row | {"notes": " ".join(item["meta"].get(HEADLINE_KEY, {}).get("notes", []))}


def result_file(girder: Girder, item: Resource, name: str) -> bytes | None:
    """One of a slide's result files, if it is still there."""
    done = Receipt.of(item)
    for each in girder.listItem(done.folder) if done else ():
        if each["name"].endswith(f" {name}"):
            return girder.read(main_file(girder, each))
    return None
