"""Reads a column's cells as numbers or as categories. What is ambiguous is never guessed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping

import pandas as pd

from nephrokit.clinical.headers import CLINICAL, factor_for
from nephrokit.clinical.sheet import Cell, Sheet, as_text

_MISSING = {"", "na", "n/a", "n.a.", "#n/a", "nan", "null", "nd", "n.d.", "unknown", "missing"}
_MISSING |= {"-", "--", "–", "—", "?", ".", "<na>"}
_NUMBER = re.compile(r"'?([+-]?) ?([\d.,][\d.,' \u2019]*?)(e[+-]?\d+)? ?([^\d.,' ].*)?", re.I)
_EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")  # a thousand and more, or one and a bit
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}' \u2019]\d{{3}})+)([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def is_missing(cell: Cell) -> bool:
    return isinstance(cell, str) and cell.casefold() in _MISSING


def is_numeric(cells: pd.Series) -> bool:
    """Whether most of a column is numbers, so that the rest are slips."""
    given = [cell for cell in cells if not is_missing(cell)]
    parts = [_split(cell) if isinstance(cell, str) else ("", "", "", "") for cell in given]
    return 2 * sum(bool(each and each[3] in ("", "%")) for each in parts) > len(given)


def numbers(sheet: Sheet, name: str) -> pd.Series:
    """In our unit, where the header or the cell names another."""
    cells = sheet.cells[name]
    marks = _decimal_marks(cells) or _decimal_marks(sheet.cells.to_numpy().ravel())
    return pd.Series(
        [_number(sheet, line, name, cell, marks) for line, cell in cells.items()],
        cells.index,
        float,
    )


def categories(cells: pd.Series) -> pd.Series:
    """Spellings that differ only in case take the commonest."""
    texts = [None if is_missing(cell) else as_text(cell) for cell in cells]
    usual: dict[str, str] = {}
    for text, _ in Counter(sorted(filter(None, texts))).most_common():
        usual.setdefault(text.casefold(), text)
    return pd.Series([text and usual[text.casefold()] for text in texts], cells.index, object)


def coded(sheet: Sheet, name: str, codes: Mapping[str, str | float], advice: str) -> pd.Series:
    def decode(line: int, cell: Cell) -> str | float | None:
        word = re.sub(r"([.,]0+|\.)$", "", as_text(cell).casefold())
        if word not in codes and not is_missing(cell):
            raise sheet.error(line, name, advice)
        return codes.get(word)

    cells = sheet.cells[name]
    return pd.Series([decode(line, cell) for line, cell in cells.items()], cells.index)


def _split(text: str) -> tuple[str, ...] | None:
    """The sign, digits, exponent and unit."""
    found = _NUMBER.fullmatch(unicodedata.normalize("NFKC", text).replace("\u2212", "-"))
    return found.groups("") if found and found[2].strip(".,") else None


def _decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The marks of the numbers that can be read only one way."""
    marks = set()
    for parts in (_split(cell) for cell in cells if isinstance(cell, str)):
        fits = [mark for mark, form in _DIGITS.items() if parts and form.fullmatch(parts[1])]
        if len(fits) == 1:
            marks.add(fits[0])
    return marks


def _number(sheet: Sheet, line: int, name: str, cell: Cell, marks: set[str]) -> float:
    factor: float | None = sheet.headers[name].factor
    if not isinstance(cell, str):
        return cell * sheet.headers[name].factor
    if is_missing(cell):
        return math.nan
    sign, digits, exponent, unit = _split(cell) or ("", "?", "", "")
    fits = [mark for mark, form in _DIGITS.items() if form.fullmatch(digits)]
    if unit == "%" and name not in CLINICAL:
        factor = 1 if "percent" in name else 0.01
    elif unit:
        factor = factor_for(name, unit)
    if not fits or factor is None:
        raise sheet.error(line, name, "That is not a number. Give one, or leave the cell empty.")
    if _EITHER.fullmatch(digits) and not exponent:
        if len(marks) > 1 or (not marks and "," in digits):
            raise sheet.error(
                line,
                name,
                "Its mark could set off decimals or thousands. "
                "Use one decimal mark throughout, and none for thousands.",
            )
        fits = list(marks or ".")
    mark = fits[0] if not exponent or "," not in digits else ","
    value = float(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent)
    if math.isinf(value):
        raise sheet.error(line, name, "That is too large a number.")
    return value * factor
