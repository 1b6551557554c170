"""index.csv: what a folder's files cannot say of themselves. docs/training.md has its columns."""

import csv
from dataclasses import dataclass
from pathlib import Path

from nephrokit.errors import AnnotationError, one_line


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
    try:
        lines = csv.DictReader(index.read_text("utf-8-sig").splitlines(), restval="")
        return [_row(index.parent, line) for line in lines if line["image"]]
    except KeyError as error:
        raise AnnotationError(f"{index} needs a comma-separated column named {error}.") from error
    except ValueError as error:
        raise AnnotationError(f"{index} cannot be read: {one_line(error)}") from error


def _row(folder: Path, cells: dict[str, str]) -> Row:
    mask, annotations, split = (cells.get(n, "") for n in ("mask", "annotations", "split"))
    labelled = cells["labelled"] if mask else cells.get("labelled") or None
    # Masks that name no patient cannot be split safely.
    is_split = "split" in cells or bool(mask and not {"patient", "group"} & set(cells))
    return Row(
        image=folder / cells["image"],
        mask=folder / mask if mask else None,
        annotations=folder / annotations if annotations else None,
        labelled=None if labelled is None else tuple(labelled.lower().split()),
        mpp=float(cells["um_per_px"]) if cells.get("um_per_px") else None,
        patient=cells.get("patient") or cells.get("group", ""),
        species=cells.get("species") or None,
        kept_out=split.strip().lower() not in ("", "train") if is_split else None,
    )
