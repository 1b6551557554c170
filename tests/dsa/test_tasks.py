"""Each task through the worker, on a slide with no history."""

import io
import json
import re
import subprocess

import numpy as np
import openpyxl
import pytest
import shapely
from making import polyline, write_glass, write_mirax, write_tiff
from proxy import proxy
from stack import INSTALLED
from study import SUCCESS, Item, ended, is_revoked, key_of, logged_in, submit, token_of

import nephrokit
from nephrokit import Layer
from nephrokit.archive.finding import find_items

ALL_LAYERS = sorted(layer.value for layer in Layer)


def test_a_report_has_the_numbers_of_the_command_line(slide, tmp_path):
    log = slide.run()["log"]
    [local] = nephrokit.analyze(tmp_path / "biopsy.tif", tmp_path / "out")
    for name in ("summary.csv", "objects.csv"):
        assert slide.result(name) == (local.folder / name).read_bytes()
    assert slide.names() == ALL_LAYERS
    assert slide.meta["nephrokit"]["tubules"] == local.summary["tubules"] > 50
    assert slide.meta["nephrokit"]["files"] == "nephrokit results/biopsy.tif"
    assert {"biopsy.tif report.html", "biopsy.tif morphometry.xlsx"} < set(slide.results())
    assert "objects" in openpyxl.load_workbook(io.BytesIO(slide.result("morphometry.xlsx")))

    areas = {row["id"]: float(row["area_um2"]) for row in slide.table("objects.csv")}
    for element in slide.layer("tubules")["annotation"]["elements"]:
        assert element["user"]["area_um2"] == pytest.approx(areas[element["id"]], abs=1e-3)
    # The image asked for a GPU, and there was none.
    assert "runtime: nvidia" in log and "on the cpu device" in log


def test_the_token_is_only_in_the_workers_line_and_no_longer_works(slide, stack):
    job = slide.run("MultiCompartmentSegment")
    token = token_of(job)
    assert job["log"].count(token) == 1 and token.encode() not in slide.result("run.json")
    assert is_revoked(stack, token)


def test_a_users_own_token_is_not_revoked(slide, stack):
    slide.run("MultiCompartmentSegment", girderToken=slide.girder.token)
    assert slide.girder.get("user/me")["login"] == "pathologist"


def test_outlining_then_measuring(slide):
    slide.run("MultiCompartmentSegment")
    before = slide.layer("tubules")
    assert "tubules" not in slide.meta["nephrokit"]
    slide.run("FeatureExtraction")
    after = slide.layer("tubules")
    pairs = zip(before["annotation"]["elements"], after["annotation"]["elements"], strict=True)
    for old, new in pairs:
        assert "area_um2" not in old["user"] and new["user"]["area_um2"] > 0
        assert old["points"] == new["points"] and old["user"].items() < new["user"].items()
    assert slide.meta["nephrokit"]["tubules"] == len(after["annotation"]["elements"])
    slide.run("MultiCompartmentSegment")  # our measures are not a person's edit
    assert slide.names() == ALL_LAYERS and slide.layer("tubules")["_id"] != after["_id"]


def test_measuring_a_slide_with_no_layers_outlines_it_first(slide):
    slide.draw("Look here", [{"type": "point", "center": [5, 5, 0]}])
    slide.run("FeatureExtraction")
    assert slide.names() == sorted([*ALL_LAYERS, "Look here"])
    assert any('"Look here"' in note for note in slide.meta["nephrokit"]["notes"])


def test_drawn_regions_limit_the_work(slide):
    triangle, square = [0, 0, 300, 0, 0, 300, 0, 0], [500, 300, 800, 300, 800, 600, 500, 600]
    slide.run(region=[*triangle, -1, -1, *square])
    rows = slide.table("objects.csv")
    x, y = (np.array([float(row[name]) for row in rows]) for name in ("x_px", "y_px"))
    in_triangle, in_square = x + y < 301, (x > 499) & (y > 299)
    assert in_triangle.any() and in_square.any() and (in_triangle | in_square).all()


def test_a_small_region_is_read_as_tiles_with_the_same_result(study, stack, tmp_path, section):
    path = write_tiff(tmp_path / "large.tif", np.tile(section, (3, 3, 1)), mpp=1, steps=[4, 16])
    slide, region = study.add(path), [1100, 300, 300, 300]
    with proxy(stack) as between:
        slide.run(region=region, girderApiUrl=between.api_url)
    assert sum(size for *_, size in between.traffic) < 0.1 * path.stat().st_size
    [local] = nephrokit.analyze(path, tmp_path / "out", region=region)
    assert slide.result("summary.csv") == (local.folder / "summary.csv").read_bytes()
    assert local.summary["tubules"] > 5


def test_a_batch_gives_each_slide_its_own_result(study, tmp_path, section, stack):
    crops = {"=1+1 é.tif": section[250:650, 1000:1400], "<b>x.1.tif": section[300:900, 1200:1800]}
    paths = [write_tiff(tmp_path / name, crop, mpp=1) for name, crop in crops.items()]
    slides = [study.add(path) for path in paths]
    batch = ended(
        study.girder, submit(study.girder, "KidneyReport", slide=".", slide_folder=study.id)
    )
    for child in re.findall(r"Scheduling job (\w+)", batch["log"]):
        assert ended(study.girder, {"_id": child})["status"] == SUCCESS
    for slide, local in zip(
        slides, (nephrokit.analyze(p, tmp_path / "out")[0] for p in paths), strict=True
    ):
        assert slide.result("summary.csv") == (local.folder / "summary.csv").read_bytes()
        assert len(slide.layer("tubules")["annotation"]["elements"]) == local.summary["tubules"]


def test_a_dicom_series_is_fetched_whole_and_without_other_series(study, stack, data):
    names = ("boxes_0.dcm", "boxes_1.dcm", "sm_image.dcm")
    finest, reduced, other = (study.add(data / "formats/slides" / name) for name in names)
    with proxy(stack) as between:
        finest.run(mpp=1, override_mpp=True, girderApiUrl=between.api_url)
    paths = [path for _, path, _ in between.traffic]
    requests = [paths.count(f"/api/v1/file/{f.file_id}/download") for f in (reduced, other)]
    assert requests == [2, 1]  # the header of each, then the whole of one
    found = find_items(nephrokit.Archive(stack.api_url, key_of(study.girder)).girder, [study.id])
    assert [item["_id"] for item in found] == [finest.id, other.id]


def test_a_mirax_slide_is_fetched_with_its_folder(study, stack, tmp_path, section):
    path = write_mirax(tmp_path / "scans/case.mrxs", section[256:768, 1024:1536], mpp=1)
    admin = logged_in(stack)
    place = {"destinationId": study.id, "destinationType": "folder", "importPath": path.parent}
    admin.post(f"assetstore/{admin.get('assetstore')[0]['_id']}/import", place)
    [item] = study.girder.listItem(study.id)
    slide = Item(study.girder, item["_id"], item["largeImage"]["fileId"])
    slide.run()
    [local] = nephrokit.analyze(path, tmp_path / "out")
    assert slide.meta["nephrokit"]["tubules"] == local.summary["tubules"] > 20

    alone = study.add(path, "alone.mrxs")
    assert "only the thumbnail" in alone.failure(mpp=1)


def test_the_older_plugins_layers_are_measured_and_keep_their_outlines(study, tmp_path, data):
    exports = sorted((data / "formats/histomicsui").glob("[!h]*.json"))
    layers = nephrokit.read_annotations(*exports)
    *_, right, bottom = shapely.total_bounds(np.concatenate([layers.shapes(n) for n in layers]))
    path = write_glass(tmp_path / "old.tif", int(right) + 1, int(bottom) + 1, mpp=0.25)
    slide = study.add(path)
    for export in exports:
        document = json.loads(export.read_text())["annotation"]
        study.girder.post("annotation", {"itemId": slide.id}, json=document)
    before = slide.annotations()
    slide.run("FeatureExtraction")
    local = nephrokit.measure(nephrokit.open_slide(path), layers).summary
    assert slide.meta["nephrokit"]["glomeruli"] == local["glomeruli"] > 0
    assert slide.meta["nephrokit"]["cortex_area_mm2"] == round(local["cortex_area_mm2"], 3)
    for old, new in zip(before, slide.annotations(), strict=True):
        for each in (*old["annotation"]["elements"], *new["annotation"]["elements"]):
            each.pop("user", None)
        assert old["annotation"] == new["annotation"]


def test_a_labs_own_names_and_shapes(slide):
    circle = {"type": "circle", "center": [200, 200, 0], "radius": 50, "user": {"grade": "mild"}}
    slide.draw("Layer 1", [circle])
    slide.draw("gloms", [polyline(shapely.box(400, 400, 500, 500))])
    slide.run("FeatureExtraction", layer_names="layer 1=glomeruli; Vessels=arteries")
    assert slide.meta["nephrokit"]["glomeruli"] == 2
    [measured] = slide.layer("Layer 1")["annotation"]["elements"]
    assert measured["type"] == "circle" and measured["user"]["grade"] == "mild"
    assert measured["user"]["area_um2"] == pytest.approx(np.pi * 50**2, rel=1e-3)


def test_histomicstk_reads_our_layers(slide):
    slide.run()
    script = """if True:
        import json, sys
        from histomicstk.annotations_and_masks import annotation_and_mask_utils as tools
        annotations = json.load(sys.stdin)
        layers, elements = tools.parse_slide_annotations_into_tables(annotations)
        boxes = tools.get_bboxes_from_slide_annotations(annotations)
        masks = (tools._get_element_mask(box, annotations)[1] for _, box in boxes.iterrows())
        print(json.dumps(dict(zip(elements["element_girder_id"], (int(m.sum()) for m in masks)))))
    """
    python = INSTALLED / "histomicstk/bin/python"
    given = json.dumps(slide.annotations())
    done = subprocess.run([python, "-c", script], input=given, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pixels, rows = json.loads(done.stdout), slide.table("objects.csv")
    assert len(rows) > 50
    for row in rows:  # its masks take in the pixels on an outline
        assert abs(pixels[row["id"]] - float(row["area_um2"])) < float(row["perimeter_um"])
