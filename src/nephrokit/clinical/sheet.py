"""Finds the table in a CSV file or a workbook."""

import csv
import io
import itertools
import unicodedata
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd
import python_calamine

from nephrokit.clinical.headers import CLINICAL, PATIENT, SLIDE, Header, header_for, snake_case
from nephrokit.errors import TableError, one_line

Cell = str | float  # only a workbook knows that a cell is a number
Row = Sequence[Cell]

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
LARGEST_MB, LARGEST_UNPACKED_MB = 50, 500
ROWS_SEARCHED = 50  # for the header
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@dataclass(frozen=True)
class Sheet:
    file: str
    headers: dict[str, Header]
    cells: pd.DataFrame  # under our column names, by line number

    def error(self, line: int, name: str, cause: str) -> TableError:
        typed, value = self.headers[name].typed, as_text(self.cells.at[line, name])
        return TableError(f'{self.file}, line {line}: {typed} is "{value}". {cause}')

    def column(self, asked: str, option: str) -> str:
        """Our name for a column that the user names with an option."""
        typed = {snake_case(header.typed): name for name, header in self.headers.items()}
        name = typed.get(snake_case(asked), header_for(asked, {}).name)
        if name not in self.headers:
            found = ", ".join(header.typed for header in self.headers.values())
            raise TableError(f'{option}: {self.file} has no column "{asked}". It has: {found}.')
        return name


def read_sheet(path: Path, mapping: Mapping[str, str], title: str | None = None) -> Sheet:
    """`mapping` renames headers, and `title` picks among a workbook's sheets."""
    if path.stat().st_size > LARGEST_MB * 1e6:
        raise TableError(f"{path} is over the limit of {LARGEST_MB} MB for a table.")
    is_workbook = path.suffix.lower() in WORKBOOK_ENDINGS
    rows = _workbook_rows(path, mapping, title) if is_workbook else _text_rows(path, mapping)
    score, top = _find_header(rows.values(), mapping)
    if not score:
        raise TableError(
            f"{path} has no header row with a column `slide` or `patient`. "
            'Name yours with --column, as in "Biopsy no=slide".'
        )
    header, *_ = below = list(rows.values())[top:]
    places = _places(path, header, mapping)
    if len(below) > 1 and (with_units := _with_units(places, below[1])):
        places, below[1] = with_units, []
    body = {}
    for line, row in zip(list(rows)[top:], below, strict=True):
        if any(row[len(header) :]):
            raise TableError(
                f"{path}, line {line} has more cells than the header. "
                "Put quotes around any value that holds the separator."
            )
        cells = [row[n] if n < len(row) else "" for n in places]
        if any(cell != "" for cell in cells) and row != header:
            body[line] = cells
    if not body:
        raise TableError(f"{path} has a header, but no rows.")
    headers = {each.name: each for each in places.values()}
    table = pd.DataFrame(list(body.values()), list(body), list(headers), dtype=object)
    return Sheet(str(path), headers, table)


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def _text_rows(path: Path, mapping: Mapping[str, str]) -> dict[int, Row]:
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=1).best()
    if text is None:
        raise TableError(f"{path} is not text. Save it as CSV in UTF-8, or as .xlsx.")
    lines = io.StringIO(str(text), newline="").readlines()

    def fit(separator: str) -> int:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return _find_header(rows, mapping)[0]

    rows: dict[int, Row] = {}
    try:
        separator = max(",;\t|", key=fit)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        start = 1
        for row in reader:
            # A quote that is never closed would swallow the rows after it.
            if "".join(lines[start - 1 : reader.line_num]).count('"') % 2 and "\n" in "".join(row):
                raise TableError(f"{path}, line {start} opens a quote that is not closed.")
            rows[start], start = [_tidy(cell) for cell in row], reader.line_num + 1
    except csv.Error as error:
        raise TableError(f"{path} cannot be read as CSV: {one_line(error)}.") from error
    return rows


def _workbook_rows(path: Path, mapping: Mapping[str, str], title: str | None) -> dict[int, Row]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as parts:
            if sum(part.file_size for part in parts.infolist()) > LARGEST_UNPACKED_MB * 1e6:
                raise TableError(f"{path} unpacks to over the limit of {LARGEST_UNPACKED_MB} MB.")
    can_merge = path.suffix.lower() != ".ods"  # the reader knows no merged cells there
    try:
        with python_calamine.CalamineWorkbook.from_path(path) as book:
            sheets = {
                name: _filled(book.get_sheet_by_name(name, load_merged_cells=can_merge))
                for name in book.sheet_names
            }
    except python_calamine.CalamineError as error:
        raise TableError(f"{path} cannot be read as a workbook: {one_line(error)}.") from error
    tables = [name for name, rows in sheets.items() if _find_header(rows, mapping)[0]]
    if title and title not in sheets:
        raise TableError(f'--sheet: {path} has no sheet "{title}". It has: {", ".join(sheets)}.')
    if not title and len(tables) > 1:
        raise TableError(f"{path} has several tables: {', '.join(tables)}. Pick one with --sheet.")
    return dict(enumerate(sheets[title or tables[0]], 1)) if title or tables else {}


def _filled(sheet: python_calamine.CalamineSheet) -> list[list[Cell]]:
    """A cell that is merged downwards belongs to each of its rows."""
    rows = [[_tidy(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _tidy(cell: object) -> Cell:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell)
    return tidy_text(str(cell))


def tidy_text(text: str) -> str:
    """Without stray spaces and invisible marks, and with accents in one form."""
    visible = text.translate(dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060\x1a")))
    return " ".join(unicodedata.normalize("NFC", visible).split())


def _find_header(rows: Iterable[Row], mapping: Mapping[str, str]) -> tuple[int, int]:
    """How many columns we know in the likeliest row, and its index. Titles come before it."""
    scores = [0]
    for row in itertools.islice(rows, ROWS_SEARCHED):
        names = {header_for(as_text(cell), mapping).name for cell in row} - {""}
        has_id = bool(names & {SLIDE, PATIENT}) and len(names) > 1
        scores.append(len(names & set(CLINICAL)) * has_id)
    return max(scores), scores.index(max(scores)) - 1


def _places(path: Path, row: Row, mapping: Mapping[str, str]) -> dict[int, Header]:
    headers = {n: header_for(as_text(cell), mapping) for n, cell in enumerate(row)}
    seen: dict[str, Header] = {}
    for header in filter(lambda each: each.name, headers.values()):
        if (other := seen.setdefault(header.name, header)) is not header:
            raise TableError(
                f'{path} has two columns for {header.name}: "{other.typed}" and "{header.typed}". '
                f'Rename one, in the file or as in --column "{header.typed}=other".'
            )
    return {n: header for n, header in headers.items() if header.name}


def _with_units(places: dict[int, Header], row: Row) -> dict[int, Header] | None:
    """The headers together with the row below them, if that has units and no id."""
    units = {n: as_text(row[n]) for n in places if n < len(row) and row[n] != ""}
    joined = {n: header_for(f"{places[n].typed} {unit}", {}) for n, unit in units.items()}
    known = {n: header for n, header in joined.items() if header.name in CLINICAL}
    has_id = any(places[n].name in (SLIDE, PATIENT) for n in units)
    is_words = not any(unit[0].isdigit() for unit in units.values())
    return places | known if known and is_words and not has_id else None
