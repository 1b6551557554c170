"""index.csv: what a folder's files cannot say of themselves. docs/training.md has its columns."""

import re
from dataclasses import dataclass
from pathlib import Path

from nephrokit.clinical import values
from nephrokit.clinical.headers import SLIDE
from nephrokit.clinical.sheet import read_sheet
from nephrokit.errors import TableError

_SINGULARS = {"tubules": "tubule", "arteries": "artery", "glomeruli": "glomerulus", "tufts": "tuft"}


@dataclass(frozen=True)
class Row:
    image: Path
    mask: Path | None = None
    annotations: Path | None = None
    labelled: tuple[str, ...] | None = None  # what the mask or annotations show without omission
    mpp: float | None = None
    patient: str = ""
    species: str | None = None
    kept_out: bool | None = None


def read_indexes(folder: Path) -> list[Row]:
    return [row for index in sorted(folder.rglob("index.csv")) for row in _read(index)]


def _read(index: Path) -> list[Row]:
    sheet = read_sheet(index, {"image": SLIDE})
    for required in (SLIDE, *["labelled"] * ("mask" in sheet.headers)):
        if required not in sheet.headers:
            raise TableError(f"{index} needs a column named {required.replace(SLIDE, 'image')}.")
    mpps = (
        values.numbers(sheet, "um_per_px").dropna().to_dict()
        if "um_per_px" in sheet.headers
        else {}
    )
    lines = sheet.cells.to_dict("index").items()
    return [_row(index.parent, cells, mpps.get(line)) for line, cells in lines if cells[SLIDE]]


def _row(folder: Path, cells: dict[str, str], mpp: float | None) -> Row:
    mask, annotations, split = (cells.get(n, "") for n in ("mask", "annotations", "split"))
    labelled = cells["labelled"] if mask else cells.get("labelled") or None
    # Masks that name no patient cannot be split safely.
    is_split = "split" in cells or bool(mask and not {"patient", "group"} & set(cells))
    return Row(
        image=folder / cells[SLIDE],
        mask=folder / mask if mask else None,
        annotations=folder / annotations if annotations else None,
        labelled=None if labelled is None else _words(labelled),
        mpp=mpp,
        patient=cells.get("patient") or cells.get("group", ""),
        species=cells.get("species") or None,
        kept_out=split.lower().rstrip(".") not in ("", "train", "training") if is_split else None,
    )


def _words(labelled: str) -> tuple[str, ...]:
    return tuple(_SINGULARS.get(word, word) for word in re.findall(r"\w+", labelled.lower()))
