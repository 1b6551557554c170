"""Annotations into an item from a file, and out of it into one."""

import orjson

from nephrokit.analyses.checks import require_on_slide
from nephrokit.annotations import Layers, histomicsui, read_annotations
from nephrokit.annotations.formats import WRITTEN
from nephrokit.annotations.reading import read_documents
from nephrokit.archive.annotations import Annotations
from nephrokit.archive.context import Context
from nephrokit.archive.form import layer_names_from
from nephrokit.archive.results import ResultFiles
from nephrokit.errors import AnnotationError, SettingError


def import_file(context: Context) -> None:
    """Imported layers are a person's: no task replaces them."""
    item = context.writable_item()
    if not (file := context.fetch("annotations")):
        raise SettingError("Choose the file to import with --annotations.")
    shown = context.girder.get(f"item/{item['_id']}/tiles")
    size, names = (shown["sizeX"], shown["sizeY"]), layer_names_from(context.parameters)
    layers = read_annotations(file, names=names, slide_px=size, as_drawn=True)
    require_on_slide(item["name"], size, layers)
    annotations = Annotations(context.girder, item["_id"], "imported")
    documents = orjson.loads(histomicsui.dump(layers))
    new = [document for document in documents if not annotations.holds(document)]
    annotations.post(new, context.progress)
    _log(
        context, f"Layers imported: {len(new)}; there already: {len(documents) - len(new)}.", layers
    )


def export_file(context: Context) -> None:
    item, name = context.writable_item(), context.parameters["format"]
    annotations = Annotations(context.girder, item["_id"])
    if not (listed := annotations.listed()):
        raise AnnotationError(f"{item['name']} has no annotations.")
    layers = read_documents(map(annotations.load, listed), {}, as_drawn=True)
    folder = f"{item['name']} as {name}"
    results = ResultFiles(context.girder, item["folderId"], folder, item["_id"], item["name"])
    results.replace({WRITTEN[name].ending: WRITTEN[name].dump(layers)}, context.progress)
    _log(context, f"Exported to {results.place}.", layers)


def _log(context: Context, outcome: str, layers: Layers) -> None:
    for line in (outcome, *(f"Note: {note}" for note in layers.warnings)):
        context.log(line)
