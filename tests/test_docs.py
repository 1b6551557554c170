import re
from pathlib import Path

from nephrokit.outputs.columns import COLUMNS

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manual_defines_every_column_as_the_workbook_does():
    manual = (DOCS / "outputs.md").read_text("utf-8")
    assert [
        n for n, column in COLUMNS.items() if f"`{n}` | {column.definition} |" not in manual
    ] == []


def test_the_python_example_runs(biopsy, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", (DOCS / "analysis.md").read_text("utf-8"), re.S)
    monkeypatch.chdir(biopsy.parent)
    names = {}
    exec(example, names)
    assert names["done"].summary["tubules"] == names["result"].summary["tubules"] > 0
