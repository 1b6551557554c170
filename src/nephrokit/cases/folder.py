"""The annotated slides or images in a folder."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from nephrokit.annotations import Layer, Layers, read_annotations
from nephrokit.annotations.layers import kind_named, layer_named
from nephrokit.cases.case import Case, Labelled
from nephrokit.cases.index import Row, read_indexes
from nephrokit.cases.pairing import AnnotationFiles, is_mask
from nephrokit.errors import AnnotationError
from nephrokit.slides import find_slides, open_slide

_WORDS = {"viable": Layer.GLOMERULI, "lumen": Layer.LUMENS}


def find_cases(
    folder: Path, mpp: float | None = None, names: Mapping[str, str] | None = None
) -> tuple[list[Case], list[str]]:
    """The cases, and a note of any slides that have no annotations."""
    rows = annotated_rows(folder)
    bare = [row.image.name for row in rows if not (row.mask or row.annotations)]
    cases = [
        case_of(row, row.image.relative_to(folder).as_posix(), mpp, names)
        for row in rows
        if row.mask or row.annotations
    ]
    listed = ", ".join(bare[:10]) + (f" and {len(bare) - 10} more" if bare[10:] else "")
    return cases, [f"Left out, as they have no annotation file: {listed}."] * bool(bare)


def annotated_rows(folder: Path) -> list[Row]:
    """Those of the folder's index files if it has any, and else a row for each of its slides."""
    if not folder.is_dir():
        raise AnnotationError(f"{folder} is not a folder.")
    rows = read_indexes(folder) or [Row(s) for s in find_slides([folder]) if not is_mask(s)]
    files = AnnotationFiles(folder, [row.image for row in rows])
    return [
        row if row.mask or row.annotations else replace(row, annotations=files.of(row.image))
        for row in rows
    ]


def case_of(row: Row, name: str, mpp: float | None, names: Mapping[str, str] | None) -> Case:
    opened = partial(_opened, row, mpp, names)
    return Case(name, row.patient or name, opened, row.kept_out, row.species, bool(row.mask))


@contextmanager
def _opened(row: Row, mpp: float | None, names: Mapping[str, str] | None) -> Iterator[Labelled]:
    slide = open_slide(row.image, row.mpp or mpp, override_mpp=bool(row.mpp))
    file = row.mask or row.annotations
    assert file
    layers = read_annotations(file, names=names, slide_px=slide.size_px, as_drawn=True)
    if row.labelled is None:
        yield Labelled.of(slide, layers)
    else:
        # With one kind of tubule labelled, no layer is whole.
        whole = {_WORDS.get(w) or layer_named(w) for w in row.labelled if not kind_named(w)}
        every = Layers({layer: layers.get(layer, []) for layer in Layer}, others=layers.others)
        outlines = {layer: every[layer] for layer in every if layer in whole}
        yield replace(Labelled.of(slide, every), layers=replace(layers, outlines=outlines))
