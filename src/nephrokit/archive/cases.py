"""The slides of a folder tree whose layers a person has drawn or corrected."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from nephrokit.annotations.layers import marks_area
from nephrokit.annotations.reading import renamed
from nephrokit.archive import standing
from nephrokit.archive.annotations import Annotations, name_of, run_of
from nephrokit.archive.context import Context
from nephrokit.archive.fetching import fetch_slide
from nephrokit.archive.finding import find_items
from nephrokit.archive.girder import Resource
from nephrokit.cases import Case, Labelled
from nephrokit.cases.case import annotated_region
from nephrokit.errors import AnnotationError
from nephrokit.progress import silent
from nephrokit.settings import Settings


def reviewed_cases(
    context: Context, folder: Resource, settings: Settings
) -> tuple[dict[str, Case], list[str]]:
    """By their items' ids, with notes. A model's own untouched layers would teach it nothing."""
    cases, passed = {}, []
    for item in find_items(context.girder, [folder["_id"]]):
        context.progress("Finding annotated slides", 0)
        annotations, names = Annotations(context.girder, item["_id"]), settings.layer_names
        listed = annotations.listed()
        layers = standing.chosen(listed, names, context.parameters["drawn_by"])
        marks = [each for each in listed if marks_area(renamed(name_of(each), names))]
        if layers and (marks or not all(map(run_of, layers)) or annotations.corrected()):
            opened = partial(_opened, context, item, [*layers, *marks], settings)
            patient = {key.lower(): value for key, value in item["meta"].items()}.get("patient")
            cases[item["_id"]] = Case(item["path"], str(patient or item["path"]), opened)
        else:
            passed.append(item["path"])
    if not cases:
        raise AnnotationError(
            f"No slide in {folder['name']} has kidney layers that a person has drawn or corrected."
        )
    return cases, [f"Left out, as nobody has drawn or corrected them: {', '.join(passed)}."] * bool(
        passed
    )


@contextmanager
def _opened(
    context: Context, item: Resource, listed: list[Resource], settings: Settings
) -> Iterator[Labelled]:
    loaded = list(map(Annotations(context.girder, item["_id"]).load, listed))
    try:
        layers = standing.read_standing(loaded, settings.layer_names, as_drawn=True)
    except AnnotationError as error:
        raise AnnotationError(f"{item['path']}: {error}") from error
    quiet = replace(context, progress=silent)
    yield Labelled.of(fetch_slide(quiet, item, settings, [annotated_region(layers)]), layers)
    shutil.rmtree(context.scratch / item["_id"], ignore_errors=True)
