"""Finds the row of a clinical table that each slide belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from nephrokit.clinical.headers import PATIENT, SLIDE
from nephrokit.clinical.sheet import Sheet, as_text, tidy_text
from nephrokit.errors import TableError
from nephrokit.slides.sources import SLIDE_ENDINGS

_ENDING = re.compile(rf"(\.ome)?({'|'.join(map(re.escape, SLIDE_ENDINGS))})$")


class Named(NamedTuple):
    """A slide, by its path if that is known, and its patient if its results name one."""

    path: str
    patient: str = ""


def match(sheet: Sheet, slides: Sequence[Named]) -> dict[int, int]:
    """The line of the table, by the index of each slide that has one."""
    if SLIDE in sheet.headers and any(slide.path for slide in slides):
        return _by_slide(sheet, slides)
    return _by_patient(sheet, slides)


def id_key(text: str) -> str:
    """The same for ids that differ by case, a file's ending, or the zeros a spreadsheet drops."""
    return re.sub(r"(^|/)0+(?=\d+$)", r"\1", _stem(text))


def _folded(text: str) -> str:
    return tidy_text(text).casefold().replace("\\", "/").lstrip("'/")


def _stem(text: str) -> str:
    return _ENDING.sub("", _folded(text))


def _tails(path: str) -> list[str]:
    """A file's name, then with each further folder."""
    parts = path.replace("\\", "/").split("/")
    return ["/".join(parts[-n:]) for n in range(1, len(parts) + 1)]


def _by_slide(sheet: Sheet, slides: Sequence[Named]) -> dict[int, int]:
    keys: tuple[Callable[[str], str], ...] = (_folded, _stem, id_key)  # the strictest first
    index = defaultdict(set)
    for n, slide in enumerate(slides):
        for tail in _tails(slide.path):
            for key in keys:
                index[key, key(tail)].add(n)

    def named(text: str) -> set[int]:
        found = (index.get((key, key(tail))) for tail in reversed(_tails(text)) for key in keys)
        return next(filter(None, found), set()) if text else set()

    lines: dict[int, int] = {}
    for line, cell in sheet.cells[SLIDE].items():
        for found in map(named, _listed(as_text(cell), named)):
            if len(found) > 1:
                paths = " and ".join(sorted(slides[n].path for n in found))
                raise sheet.error(line, SLIDE, f"That fits {paths}. Add its folder or ending.")
            for n in found:
                if lines.setdefault(n, line) != line:
                    raise sheet.error(line, SLIDE, f"That is a duplicate of line {lines[n]}.")
    return lines


def _listed(text: str, named: Callable[[str], set[int]]) -> list[str]:
    """A patient's row may list several slides."""
    return [text] if named(text) else re.split(r" ?[;,] ?", text)


def _by_patient(sheet: Sheet, slides: Sequence[Named]) -> dict[int, int]:
    name = PATIENT if PATIENT in sheet.headers else SLIDE
    rows = defaultdict(list)
    for line, cell in sheet.cells[name].items():
        rows[id_key(as_text(cell))].append(line)
    rows.pop("", None)
    lines = {}
    for n, slide in enumerate(slides):
        by_name, by_folder = (
            next((rows[key] for key in map(id_key, ids) if key in rows), [])
            for ids in _possible_patients(slide)
        )
        if by_name and by_folder and by_name != by_folder:
            raise TableError(
                f"{slide.path} could belong to line {by_name[0]} of {sheet.file} by its name, or "
                f"to line {by_folder[0]} by its folder. Add a column `slide` to the table."
            )
        first, *others = by_name or by_folder or [0]
        if others:
            raise sheet.error(others[0], name, f"That is a duplicate of line {first}.")
        if first:
            lines[n] = first
    return lines


def _possible_patients(slide: Named) -> tuple[Iterator[str], list[str]]:
    """The start of its name, up to a separator and the longest first; and its folder's name."""
    if slide.patient:
        return iter([slide.patient]), []
    *folders, name = _stem(slide.path).split("/")
    ends = [found.start() for found in re.finditer(r"[-_ .(]|$", name)]
    return (name[:end] for end in reversed(ends)), folders[-1:]
