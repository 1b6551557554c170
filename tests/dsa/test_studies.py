"""CohortStatistics and OutcomePrediction, in the image that has no torch."""

import io

import pandas as pd
import pytest
from image import ROOT
from making_outcomes import write_study
from study import SUCCESS, Study, ended, key_of, submit

import nephrokit
from nephrokit.archive import cohort_task, outcome_task
from nephrokit.archive.context import Context
from nephrokit.archive.spec import Spec
from nephrokit.progress import silent


@pytest.fixture
def context(stack, pathologist, tmp_path):
    """To run a task in this process, which spares a job."""
    girder = nephrokit.Archive(stack.api_url, key_of(pathologist)).girder

    def context(task, **form):
        parameters = Spec((ROOT / f"slicer_cli_specs/{task}.xml").read_text()).completed(form)
        return Context(task, parameters, girder, tmp_path / "scratch", silent, print)

    return context


def files_of(girder, folder_id, name):
    [results] = girder.listFolder(folder_id, name="nephrokit results")
    [own] = girder.listFolder(results["_id"], name=name)
    return {
        item["name"].removeprefix(f"{name} "): b"".join(girder.downloadFileAsIterator(file["_id"]))
        for item in girder.listItem(own["_id"])
        for file in girder.listFile(item["_id"])
    }


def test_a_folder_s_statistics_are_those_of_the_command_line(
    stack, study, slide, tmp_path, monkeypatch
):
    girder = study.girder
    slide.run()
    study.add(tmp_path / "biopsy.tif", "waiting.tif")
    clinical = tmp_path / "clinical.csv"
    clinical.write_text(
        "Probe;patient;age;sex;Creatinine (µmol/L)\nbiopsy;=1;50;male;88,4\nlost;2;;;\n"
    )
    form = {"folder": study.id, "clinical": study.add(clinical).file_id, "columns": "Probe=slide"}
    job = ended(girder, submit(girder, "CohortStatistics", **form))
    assert job["status"] == SUCCESS, job["log"]
    assert "Left out: waiting.tif: not analysed" in job["log"] and "Left out: lost" in job["log"]
    files = files_of(girder, study.id, girder.getFolder(study.id)["name"])
    [patient] = pd.read_csv(io.BytesIO(files["patients.csv"])).to_dict("records")
    assert patient["tubules"] == slide.meta["nephrokit"]["tubules"]
    assert patient["egfr"] == pytest.approx(91.69, abs=0.01)
    assert b"Radii, by patient" in files["cohort.html"]

    monkeypatch.setenv("GIRDER_API_URL", stack.api_url)
    monkeypatch.setenv("GIRDER_API_KEY", key_of(girder))
    nephrokit.cohort(study.id, clinical, tmp_path / "out", columns={"Probe": "slide"})
    assert (tmp_path / "out/patients.csv").read_bytes() == files["patients.csv"]


def test_a_slide_s_outcomes_are_those_of_the_command_line(study, slide, tmp_path, cortex, context):
    clinical = write_study(tmp_path / "slides", [cortex], patients=14, side_px=128)
    clinical[["patient", "sex", "creatinine_mg_dl"]].to_csv(tmp_path / "clinical.csv", index=False)
    model = tmp_path / "model"
    nephrokit.train_outcome(tmp_path / "slides", tmp_path / "clinical.csv", model, mpp=1.2, folds=2)
    [local] = nephrokit.predict(tmp_path / "biopsy.tif", model, tmp_path / "out").slides
    folder = Study(study.girder, "model", study)
    uploaded = {file.name: folder.add(file) for file in model.glob("[!.]*")}
    slide.draw("outcome heat map", [])  # a person's, of the same name

    slide.run("OutcomePrediction", model=uploaded["card.json"].file_id)
    shown = slide.meta["nephrokit_outcomes"]["raised_creatinine"]
    assert shown == pytest.approx(local.outcomes["raised_creatinine"], abs=0.005)
    outcome_task.run(
        context("OutcomePrediction", slide=slide.file_id, model=uploaded["head.npz"].file_id)
    )
    files = files_of(study.girder, study.id, "biopsy.tif outcomes")
    assert set(files) == {"outcomes.html", "outcomes.csv", "outcomes.xlsx", "heat_map.csv"}
    sizes = sorted(len(each["annotation"]["elements"]) for each in slide.annotations())
    assert sizes == [0, len(pd.read_csv(local.folder / "heat_map.csv"))]


def test_a_private_table_is_not_published_in_a_public_folder(study, tmp_path, context):
    (clinical := tmp_path / "clinical.csv").write_text("slide,age\na,1\n")
    public = study.girder.createFolder(study.id, "open", public=True)
    form = {"folder": public["_id"], "clinical": study.add(clinical).file_id}
    with pytest.raises(nephrokit.NephrokitError, match="would publish"):
        cohort_task.run(context("CohortStatistics", **form))
