"""A lab's own annotations and models, in the archive."""

import sys

import pytest
import shapely
from image import ROOT
from making import disc, write_tiff
from stack import FULL_IMAGE, IMAGE
from study import SUCCESS, ended, key_of, logged_in, submit

import nephrokit
from nephrokit import Layer, Layers, Outline, read_annotations
from nephrokit.annotations import asap
from nephrokit.archive.context import Context
from nephrokit.archive.learning import train_model
from nephrokit.archive.spec import Spec


def files_in(girder, study, start):
    [results] = girder.listFolder(study.id, name="nephrokit results")
    [folder] = (f for f in girder.listFolder(results["_id"]) if f["name"].startswith(start))
    return {i["name"]: next(girder.listFile(i["_id"])) for i in girder.listItem(folder["_id"])}


def stop_after_the_last_step(girder, scratch, **form):
    """In this process, where the moment can be chosen."""

    def stop(step, done):
        if step.startswith("Training") and done == 1:
            sys.exit(1)

    parameters = Spec((ROOT / "slicer_cli_specs/TrainModel.xml").read_text()).completed(form)
    with pytest.raises(SystemExit):
        train_model(Context("TrainModel", parameters, girder, scratch, stop, print))


def test_import_then_export(study, slide, tmp_path):
    ring = disc(100, 100, 50) - disc(100, 100, 20)
    drawn = Layers(
        {Layer.TUBULES: [Outline("a", ring)]}, others={"Casts": [Outline("b", disc(9, 9, 5))]}
    )
    (tmp_path / "drawn.xml").write_bytes(asap.dump(drawn))
    file = study.add(tmp_path / "drawn.xml")
    for _ in range(2):
        slide.run("ImportAnnotations", annotations=file.file_id)
    assert slide.names() == ["Casts", "tubules"]

    slide.run("ExportAnnotations", format="aperio")
    exported = files_in(study.girder, study, "biopsy.tif as aperio")["biopsy.tif.xml"]
    study.girder.downloadFile(exported["_id"], str(tmp_path / "back.xml"))
    back = read_annotations(tmp_path / "back.xml", as_drawn=True)
    assert shapely.area(back.shapes(Layer.TUBULES)) == pytest.approx([ring.area])
    assert list(back.others) == ["Casts"]


def test_correct_train_pick_the_new_model_and_evaluate_it(study, slide, stack, tmp_path, cortex):
    girder = study.girder
    nephrokit.Archive(stack.api_url, key_of(logged_in(stack))).register(FULL_IMAGE)
    archive = nephrokit.Archive(stack.api_url, key_of(girder))
    others = [
        study.add(write_tiff(tmp_path / f"{n}.tif", cortex[:300, n : n + 300], 1)) for n in (0, 300)
    ]
    jobs = archive.wait(archive.submit("MultiCompartmentSegment", study.id, image=IMAGE))
    assert [(job.status, job.cause) for job in jobs] == [("done", "")] * 3
    for corrected in (slide, others[0]):
        corrected.edit("tubules", lambda elements: elements.pop())

    stop_after_the_last_step(archive.girder, tmp_path, folder=study.id, steps=4)
    job = ended(girder, submit(girder, "TrainModel", FULL_IMAGE, folder=study.id, steps=4))
    assert job["status"] == SUCCESS, job["log"]
    assert "Going on from a stopped run" in job["log"]
    assert "nobody has drawn or corrected them: 300.tif" in job["log"]
    assert "Images trained on: 1." in job["log"] and " old " in job["log"] and " new " in job["log"]
    [(name, model)] = [
        each for each in files_in(girder, study, "tubules").items() if "model.zip" in each[0]
    ]

    others[1].run("MultiCompartmentSegment", model=model["_id"])  # in the image that has no torch
    drawn_by = others[1].layer("tubules")["annotation"]["attributes"]["nephrokit"]["drawn_by"]
    assert drawn_by["tubules"]["model"] == name.removesuffix(" model.zip")
    assert drawn_by["tubules"]["evidence"] == "tested on kept-out labels"

    [job] = archive.wait(archive.submit("EvaluateModel", study.id, model=model["itemId"]))
    assert job.ok, job.cause
    assert any(name.endswith("evaluation.html") for name in files_in(girder, study, study.name))
    assert len(slide.layer("errors: false (shipped)")["annotation"]["elements"]) == 1
