"""The image's entry point and the tasks' parameters. tests/dsa runs the tasks themselves."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import nephrokit
from nephrokit.archive import seal
from nephrokit.archive.form import drawn_region, settings_from
from nephrokit.archive.spec import Spec, as_form
from nephrokit.region import parse_region

ROOT = Path(__file__).parents[1]
TASKS = [module.stem for module in sorted(ROOT.glob("plugins/[A-Z]*.py"))]


def plugins(*arguments):
    command = [sys.executable, "-m", "plugins", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_tasks_are_listed():
    assert json.loads(plugins("--list_cli").stdout) == {name: {"type": "python"} for name in TASKS}


@pytest.mark.parametrize("task", TASKS)
def test_a_task_needs_only_its_slide_and_is_in_the_manual(task):
    spec = Spec(plugins(task, "--xml").stdout)
    parameters = spec.parse(["0" * 24])
    assert spec.version == nephrokit.__version__
    if "species" in parameters:
        assert settings_from(parameters).species == "human"
    assert spec.completed(as_form(parameters)) == parameters
    manual = (ROOT / "docs/histomicsui.md").read_text("utf-8")
    undocumented = {name for name in parameters if f"`{name}`" not in manual}
    assert undocumented - {"slide"} == {"girderApiUrl", "girderToken"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--girderToken", "secret", "--typo", "1", "slide"], "Expected flags"),
        (["--girderToken", "secret"], "Expected flags"),
        (["--girderToken", "secret", "--mpp", "0,5", "slide"], '"Microns per pixel" cannot be 0,5'),
        (["--girderToken", "secret", "--region", "-1,-1,-1,-1", "slide"], "blank"),
    ],
)
def test_bad_arguments_give_one_line_without_the_token(arguments, cause):
    done = plugins("KidneyReport", *arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and cause in line and "secret" not in done.stdout + line


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([10, 20, 30, 40], shapely.box(10, 20, 40, 60)),
        ([50, 50, 0, 10, 20, 0], shapely.box(40, 30, 60, 70)),
        ([0, 0, 9, 0, 0, 9, 0, 0], shapely.Polygon([(0, 0), (9, 0), (0, 9)])),
        # What the viewer sends when a region is added to the default.
        ([-1, -1, -2, -1, -2, -2, -1, -2, -1, -1, 1, 1, 5, 1, 5, 5, 1, 5], shapely.box(1, 1, 5, 5)),
    ],
)
def test_regions_as_the_viewer_sends_them(numbers, expected):
    assert parse_region(drawn_region(numbers), 100, 100).equals(expected)


tenths = st.integers(0, 10**6).map(lambda n: n / 10)


@given(st.lists(st.tuples(tenths, tenths), min_size=3, max_size=9), st.data())
def test_a_seal_survives_girder_and_no_edit(points, data):
    def document(points, order=1, **changes):
        elements = [{"id": name, "points": [list(p) for p in points]} for name in "ab"[::order]]
        return {"name": "tubules", "elements": elements} | changes

    sealed = {"attributes": seal.sealed(document(points), "kind", "run")["attributes"]}
    as_returned = [[int(n) if n.is_integer() else n for n in point] for point in points]
    assert seal.is_intact(document(as_returned, -1, **sealed))
    (x, y), *rest = points
    moved = (data.draw(tenths.filter(lambda other: other != x)), y)
    assert not seal.is_intact(document([moved, *rest], **sealed))
    assert not seal.is_intact(document(points, description="mine", **sealed))
