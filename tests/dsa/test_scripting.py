import csv
import itertools
import os
import re

import openpyxl
import pytest
from image import ROOT
from making import write_tiff
from proxy import HANG_UP, proxy
from stack import IMAGE
from study import Study, key_of, logged_in, submit

import nephrokit
from nephrokit import NephrokitError


@pytest.fixture(autouse=True)
def environment(stack, pathologist, monkeypatch):
    monkeypatch.setenv("GIRDER_API_URL", stack.api_url)
    monkeypatch.setenv("GIRDER_API_KEY", key_of(pathologist))


@pytest.fixture
def tree(study, slide, tmp_path, cortex):
    """A slide, one of the same name a folder down, one with no scale, and a file that is none."""
    deeper = Study(study.girder, "site 2", study)
    other = deeper.add(write_tiff(tmp_path / "2/biopsy.tif", cortex[:400, :400], mpp=1))
    deeper.add(write_tiff(tmp_path / "=camera.tif", cortex[:400, :400]))
    (tmp_path / "notes.txt").write_text("notes")
    study.add(tmp_path / "notes.txt")
    return slide, other


def test_a_study_from_submission_to_one_table(cli, study, tree, tmp_path):
    path = study.girder.get(f"resource/{study.id}/path", {"type": "folder"})
    done = cli("dsa", "submit", "KidneyReport", path, succeeds=False)
    assert "site 2/biopsy.tif: done" in done.stdout and "2 done, 1 failed" in done.stdout
    assert "site 2/=camera.tif failed. =camera.tif records" in done.stderr

    tree[1].edit("tubules", lambda elements: elements.pop())
    cli("dsa", "collect", study.id, "--out", tmp_path / "study.csv")
    rows = {row["path"]: row for row in csv.DictReader((tmp_path / "study.csv").open())}
    assert {path: (row["status"], row["tubules"]) for path, row in rows.items()} == {
        "biopsy.tif": ("done", str(tree[0].meta["nephrokit"]["tubules"])),
        "site 2/biopsy.tif": ("changed since", ""),
        "site 2/=camera.tif": ("not analysed", ""),
    }
    cli("dsa", "collect", study.id, "--out", tmp_path / "study.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "study.xlsx")["summary"]
    assert [cell.data_type for cell in sheet["A"] if cell.value == "=camera.tif"] == ["s"]

    done = cli("dsa", "submit", "KidneyReport", tree[0].id, tree[1].id)
    assert "1 skipped, 1 done" in done.stdout


def test_other_settings_are_not_done_yet(slide, stack):
    archive = nephrokit.Archive()

    def status(task, **parameters):
        page = f"{stack.url}/histomics#?image={slide.id}&bounds=0"
        [job] = archive.wait(archive.submit(task, page, **parameters))
        return job.status

    assert status("KidneyReport", region=[0, 0, 300, 300]) == "done"
    assert status("KidneyReport", region="0,0,300,300", species="Human", workers=1) == "skipped"
    assert status("MultiCompartmentSegment", region=(0, 0, 300, 300)) == "skipped"
    assert status("KidneyReport", region=[0, 0, 300, 300], species="rat") == "done"


def test_the_failed_child_of_a_batch_is_reported(cli, study, slide, tmp_path, cortex):
    study.add(write_tiff(tmp_path / "camera.tif", cortex))
    batch = submit(study.girder, "MultiCompartmentSegment", slide=".", slide_folder=study.id)
    done = cli("dsa", "wait", batch["_id"], succeeds=False)
    assert "biopsy.tif: done" in done.stdout and "camera.tif failed" in done.stderr


def test_the_client_outlasts_passing_faults(slide, stack):
    faults = itertools.cycle([None, None, HANG_UP, None, None, 502])
    with proxy(stack, lambda *_: next(faults)) as between:
        archive = nephrokit.Archive(between.api_url)
        assert [job.status for job in archive.wait(archive.submit("KidneyReport", slide.id))] == [
            "done"
        ]
        assert archive.collect(slide.id)["tubules"].tolist() == [slide.meta["nephrokit"]["tubules"]]
    assert not any(os.environ["GIRDER_API_KEY"] in path for _, path, _ in between.traffic)


def test_mistakes_are_named_before_any_job_starts(slide, stack):
    archive = nephrokit.Archive(stack.url)
    for mistake, cause in [
        (lambda: archive.submit("Kidney", slide.id), "It has: .*KidneyReport"),
        (lambda: archive.submit("KidneyReport", slide.id, specie="rat"), "It has: species"),
        (lambda: archive.submit("KidneyReport", slide.id, species="dog"), "human, mouse, rat"),
        (lambda: archive.submit("KidneyReport", "/collection/None"), "has no /collection/None"),
        (lambda: archive.collect("0" * 24), "has no 0000"),
        (lambda: archive.register(IMAGE), "access was denied"),
        (lambda: nephrokit.Archive(api_key="wrong-key"), "Invalid API key"),
        (lambda: nephrokit.Archive(f"{stack.url}/api/v2"), "ends in /api/v1"),
    ]:
        with pytest.raises(NephrokitError, match=cause) as raised:
            mistake()
        assert "wrong-key" not in str(raised.value)


def test_an_admin_registers_the_image(cli, stack, monkeypatch):
    monkeypatch.setenv("GIRDER_API_KEY", key_of(logged_in(stack)))
    listed = cli("dsa", "register", IMAGE).stdout
    tasks = sorted(spec.stem for spec in ROOT.glob("slicer_cli_specs/*.xml"))
    assert listed == f"Registered: {', '.join(tasks)}\n"
    assert "absent:latest" in cli("dsa", "register", "absent", succeeds=False).stderr


def test_the_manuals_examples(stack, pathologist, tmp_path, cortex):
    folder = Study(pathologist, "Biopsies")
    slide = folder.add(write_tiff(tmp_path / "a.tif", cortex[:400, :400], mpp=1))
    manual = (ROOT / "docs/scripting.md").read_text("utf-8")
    tables = []
    for example in re.findall(r"```python\n(.*?)```", manual, re.S):
        names = {}
        exec(example.replace("/collection/Study", "/user/pathologist"), names)
        tables.append(names["table"]["tubules"].tolist())
    assert tables == [[slide.meta["nephrokit"]["tubules"]]] * 2
