"""The one table writer. Users' text stays text, and what is unknown stays empty."""

import io
import math
import re
from collections.abc import Mapping

import pandas as pd
import xlsxwriter
from pandas.api.types import is_numeric_dtype

from nephrokit.outputs.columns import COLUMNS, Column

DECIMALS = 6
_STARTS_A_FORMULA = r"^(?=[=+\-@\t\r])"


def as_csv(table: pd.DataFrame, *, exact: bool = False) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        name: column.replace(_STARTS_A_FORMULA, "'", regex=True)
        for name, column in table.items()
        if not is_numeric_dtype(column)
    }
    header = [re.sub(_STARTS_A_FORMULA, "'", name) for name in table]
    return str(_rounded(table.assign(**text), exact).to_csv(index=False, header=header)).encode()


def as_workbook(
    tables: Mapping[str, pd.DataFrame],
    columns: Mapping[str, Column] = COLUMNS,
    *,
    exact: bool = False,
) -> bytes:
    """A sheet for each table, and one that defines their columns."""
    names = dict.fromkeys(name for table in tables.values() for name in table)
    definitions = pd.DataFrame(
        {"column": list(names), "definition": [columns[n].definition for n in names]}
    )
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for title, table in {**tables, "definitions": definitions}.items():
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for n, name in enumerate(table):
                sheet.set_column(n, n, len(name) + 3 if is_numeric_dtype(table[name]) else 38)
                sheet.write_string(0, n, name, bold)
            for row, values in enumerate(_rounded(table, exact).itertuples(index=False), 1):
                for n, value in enumerate(values):
                    if isinstance(value, str):
                        sheet.write_string(row, n, value)
                    elif value is not None and value is not pd.NA and not math.isnan(value):
                        sheet.write_number(row, n, value)
    return file.getvalue()


def _rounded(table: pd.DataFrame, exact: bool) -> pd.DataFrame:
    """A p value or a coefficient can be far smaller than the last decimal."""
    return table if exact else table.round(DECIMALS)
