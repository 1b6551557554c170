"""The result folder: its files, reruns, corrections and interruptions."""

import errno
import json
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from making import GLASS, flat, polyline, write_json, write_tiff
from shapely import box

import nephrokit
from nephrokit import Layer, analyze
from nephrokit.outputs import folder as folders
from nephrokit.outputs.columns import COLUMNS

FILES = {
    "annotations.json",
    "annotations.geojson",
    "objects.csv",
    "sections.csv",
    "summary.csv",
    "morphometry.xlsx",
    "report.html",
    "run.json",
}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def drop_tubules(file, count):
    content = json.loads(file.read_text())
    if file.suffix == ".json":
        del content[4]["elements"][:count]
    else:
        tubules = [
            f for f in content["features"] if f["properties"]["classification"]["name"] == "tubules"
        ]
        content["features"] = [f for f in content["features"] if f not in tubules[:count]]
    return write_json(file, content).read_bytes()


def test_the_files_agree_with_each_other(biopsy, out):
    [result] = analyze(biopsy, out)
    assert result.folder == out / "biopsy.tif"
    assert set(contents(result.folder)) == FILES
    documents = json.loads((result.folder / "annotations.json").read_text())
    assert [document["name"] for document in documents] == list(Layer)
    elements = {
        element["id"]: element for document in documents[2:6] for element in document["elements"]
    }
    objects = pd.read_csv(result.folder / "objects.csv", dtype={"id": str})
    assert set(objects["id"]) == set(elements)
    assert [elements[id]["user"]["area_um2"] for id in objects["id"]] == pytest.approx(
        objects["area_um2"].tolist(), abs=1e-3
    )
    assert result.summary["tubules"] == len(documents[4]["elements"]) > 50
    sheets = pd.read_excel(result.folder / "morphometry.xlsx", sheet_name=None, dtype={"id": str})
    pd.testing.assert_frame_equal(sheets["objects"], objects, check_dtype=False)
    assert set(sheets["definitions"]["column"]) == {*objects, *result.summary} == set(COLUMNS)
    run = json.loads((result.folder / "run.json").read_text())
    assert (run["format_version"], run["pixel_size_um"], run["device"]) == (1, [1, 1], "cpu")
    assert run["models"]["tubules"]["sha256"] == nephrokit.load_model("tubules").card.sha256


@pytest.mark.parametrize("name", ["annotations.json", "annotations.geojson"])
def test_stored_outlines_measure_the_same(biopsy, out, name):
    [first] = analyze(biopsy, out)
    [again] = analyze(biopsy, out / "again", annotations=first.folder / name)
    assert again.summary == first.summary
    assert again.record.models == first.record.models


def test_the_report_is_self_contained_and_has_ranges_only_for_people(biopsy, out):
    human, rat = (
        (analyze(biopsy, out, species=s)[0].folder / "report.html").read_text()
        for s in ("human", "rat")
    )
    assert "19,487 ± 4,134" in human
    assert "19,487" not in rat
    assert human.count("research use") == 1
    assert "model-labelled only" in human
    assert "http" not in human.split("data:image")[0] + human.split("</figure>")[-1]


def test_a_blank_slide_gives_empty_layers_and_says_so(tmp_path, out):
    [result] = analyze(write_tiff(tmp_path / "blank.tif", flat(900, 900, GLASS), 1), out)
    documents = json.loads((result.folder / "annotations.json").read_text())
    assert [document["elements"] for document in documents] == [[]] * 8
    assert (result.summary["glomeruli"], result.summary["tubular_share_of_cortex"]) == (0, None)
    assert "No tissue was found" in (result.folder / "report.html").read_text()


def test_users_text_stays_text(biopsy, out, tmp_path):
    slide = biopsy.rename(biopsy.with_name("=1+1 <b>é.1.tif"))
    layers = [
        {"name": "tubules", "elements": [polyline(box(0, 0, 50, 50), id="=2+2")]},
        {"name": "<i>x", "elements": []},
    ]
    [result] = analyze(slide, out, annotations=write_json(tmp_path / "a.json", layers))
    assert "\n'=1+1 <b>é.1.tif," in (result.folder / "summary.csv").read_text("utf-8")
    assert "\n'=2+2," in (result.folder / "objects.csv").read_text()
    cell = openpyxl.load_workbook(result.folder / "morphometry.xlsx")["summary"]["A2"]
    assert (cell.value, cell.data_type) == (slide.name, "s")
    report = (result.folder / "report.html").read_text("utf-8")
    assert "&lt;b&gt;é" in report and "<b>é" not in report and "<i>x" not in report


def test_a_rerun_skips_only_what_finished_with_the_same_inputs(biopsy, out, cortex):
    analyze(biopsy, out)
    assert analyze(biopsy, out)[0].skipped
    (out / biopsy.name / "objects.csv").unlink()
    assert not analyze(biopsy, out)[0].skipped
    assert set(contents(out / biopsy.name)) == FILES
    assert not analyze(biopsy, out, species="rat")[0].skipped
    write_tiff(biopsy, cortex[:300], 1)
    [changed] = analyze(biopsy, out, species="rat")
    assert changed.summary["tissue_area_mm2"] == pytest.approx(0.24, rel=0.03)


@pytest.mark.parametrize("name", ["annotations.json", "annotations.geojson"])
def test_a_correction_is_measured_and_never_lost(biopsy, out, name):
    [first] = analyze(biopsy, out)
    found = first.summary["tubules"]
    corrected = drop_tubules(first.folder / name, 5)
    (first.folder / "my notes.txt").write_text("seen")
    assert analyze(biopsy, out)[0].summary["tubules"] == found - 5
    assert analyze(biopsy, out)[0].skipped
    assert first.summary["tubules"] == found
    assert analyze(biopsy, out, force=True)[0].summary["tubules"] == found
    assert {corrected, b"seen"} <= set(contents(first.folder).values())


def test_two_different_corrections_are_ambiguous(biopsy, out):
    [result] = analyze(biopsy, out)
    drop_tubules(result.folder / "annotations.json", 1)
    drop_tubules(result.folder / "annotations.geojson", 2)
    with pytest.raises(nephrokit.BatchError, match=r"Both.*--annotations"):
        analyze(biopsy, out)


def test_equal_names_get_their_own_folders_in_any_order(tmp_path, out, cortex):
    one = write_tiff(tmp_path / "one/case.tif", cortex[:200], 1)
    two = write_tiff(tmp_path / "two/case.tif", cortex[:400], 1)
    first = analyze([one, two], out)
    assert [result.folder.name for result in first] == ["case.tif", "case.tif (2)"]
    assert [r.summary["tissue_area_mm2"] for r in first] == pytest.approx([0.16, 0.32], rel=0.03)
    assert analyze(two, out)[0].folder == first[1].folder


def test_results_can_go_beside_the_slide(biopsy):
    before = biopsy.read_bytes()
    assert analyze(biopsy, biopsy.parent)[0].folder.is_dir()
    assert biopsy.read_bytes() == before


def test_a_full_disk_leaves_the_earlier_result_whole(biopsy, out, monkeypatch):
    before = contents(analyze(biopsy, out)[0].folder)
    write = folders._write

    def fill_up(file, content):
        write(file, content[:10])
        if file.name == "report.html":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(folders, "_write", fill_up)
    with pytest.raises(nephrokit.BatchError, match=r"biopsy\.tif.*No space"):
        analyze(biopsy, out, species="rat")
    assert [path.name for path in out.iterdir()] == ["biopsy.tif"]
    assert contents(out / "biopsy.tif") == before


def test_a_kill_between_the_renames_is_undone(biopsy, out):
    [result] = analyze(biopsy, out)
    result.folder.rename(folders.ResultFolder(result.folder)._previous)
    assert analyze(biopsy, out)[0].skipped


def test_a_stored_result_of_format_1_still_opens(biopsy, out):
    stored = shutil.copytree(Path(__file__).parent / "stored/result-1", out / "stored")
    assert folders.ResultFolder(stored).record.format_version == 1
    for name in ("annotations.json", "annotations.geojson"):
        summary = nephrokit.measure(
            nephrokit.open_slide(biopsy), nephrokit.read_annotations(stored / name)
        ).summary
        expected = pd.read_csv(stored / "summary.csv").iloc[0]
        assert summary["tubules"] == expected["tubules"] > 0
        assert summary["tubular_share_of_cortex"] == pytest.approx(
            expected["tubular_share_of_cortex"], abs=1e-6
        )
