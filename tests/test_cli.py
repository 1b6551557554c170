import json
import subprocess
import sys

import pandas as pd
import pytest
from making import disc, polyline, write_json
from PIL import Image
from shapely import box


def summary(folder):
    return pd.read_csv(folder / "summary.csv").iloc[0]


def test_the_demo_finds_what_it_drew(cli, tmp_path):
    printed = cli("demo", cwd=tmp_path).stdout
    assert "synthetic" in printed
    rows = {
        name: (float(drawn), float(found))
        for name, drawn, found in map(str.split, printed.splitlines()[-7:])
    }
    for name in ("glomeruli", "tubules", "tubular_share_of_cortex"):
        assert rows[name][1] == pytest.approx(rows[name][0], rel=0.15)
    assert (tmp_path / "nephrokit-demo/results/synthetic-kidney.tif/report.html").is_file()


def test_segment_then_measure_equals_analyze(cli, biopsy, tmp_path):
    cli("segment", biopsy, "--out", tmp_path / "parts", "--xml", "aperio", "--xml", "asap")
    parts = tmp_path / "parts" / biopsy.name
    assert {file.suffix for file in parts.iterdir()} == {".json", ".geojson", ".xml"}
    cli("measure", biopsy, "--out", tmp_path / "parts")
    cli("analyze", biopsy, "--out", tmp_path / "whole", "--workers", 1)
    assert summary(parts).equals(summary(tmp_path / "whole" / biopsy.name))
    assert (parts / "annotations.asap.xml").is_file()


def test_measure_takes_several_files_and_own_names(cli, biopsy, tmp_path):
    files = [
        write_json(tmp_path / f"{name}.json", {"name": name, "elements": [polyline(shape)]})
        for name, shape in (("Rinde", box(0, 0, 500, 500)), ("gloms", disc(200, 200, 70)))
    ]
    cli(
        "measure",
        biopsy,
        "--annotations",
        *files,
        "--layer",
        "Rinde=cortex",
        "--out",
        tmp_path / "out",
    )
    assert summary(tmp_path / "out" / biopsy.name)["glomeruli_per_cortical_mm2"] == 4


def test_one_bad_slide_fails_by_name_and_the_rest_finish(cli, biopsy, tmp_path, cortex):
    (tmp_path / "a [bad] one.svs").write_text("text")
    (tmp_path / "notes.txt").write_text("text")
    Image.fromarray(cortex).save(tmp_path / "photo.png")
    done = cli("analyze", tmp_path, "--out", tmp_path / "out", succeeds=False)
    assert "1 finished, 2 failed: a [bad] one.svs, photo.png" in done.stderr
    assert "photo.png records no pixel size" in done.stderr
    assert [folder.name for folder in (tmp_path / "out").iterdir()] == [biopsy.name]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--species", "dog", "human, mouse, rat"),
        ("--region", "1,2,3", "x,y,width,height"),
        ("--region", "5000,5000,10,10", "none of the slide"),
        ("--mpp", "0.5", "--override-mpp"),
        ("--model", "nowhere", "not a model"),
        ("--device", "cuda", "cuda cannot be used"),
        ("--workers", "0", "at least 1"),
    ],
)
def test_bad_options_name_their_cause(cli, biopsy, tmp_path, option, value, cause):
    assert (
        cause
        in cli("analyze", biopsy, "--out", tmp_path / "out", option, value, succeeds=False).stderr
    )


def test_models_lists_the_evidence(cli):
    assert "medulla: model-labelled only" in cli("models").stdout


def test_a_run_needs_neither_torch_nor_a_connection(biopsy, tmp_path):
    script = """if True:
        import json, os, sys
        used = []
        sys.addaudithook(lambda event, _: event.startswith("socket.") and used.append(event))
        import nephrokit
        nephrokit.analyze(*sys.argv[1:])
        print(json.dumps([used, "torch" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"]]))
    """
    printed = subprocess.check_output([sys.executable, "-c", script, biopsy, tmp_path / "out"])
    assert json.loads(printed) == [[], False, "1"]
