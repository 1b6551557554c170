"""Reruns leave one set of layers, and never cost a person's work."""

import io

import shapely
from making import polyline
from proxy import on_post, proxy
from study import SUCCESS, ended

from nephrokit import Layer

ALL_LAYERS = sorted(layer.value for layer in Layer)


def ids(slide):
    return {each["_id"] for each in slide.annotations()}


def outlines(layer):
    return [element["points"] for element in layer["annotation"]["elements"]]


def drop_ten(elements):
    del elements[:10]


def test_a_rerun_replaces_our_layers_and_files_and_nothing_else(slide):
    theirs = slide.draw("tubules", [polyline(shapely.box(10, 10, 60, 60))])
    slide.run()
    first, files = ids(slide), slide.results()
    [workbook] = slide.girder.listFile(files["biopsy.tif morphometry.xlsx"]["_id"])
    slide.girder.uploadFileContents(workbook["_id"], io.BytesIO(b"my edits"), 8)
    slide.run()
    assert slide.names() == sorted([*ALL_LAYERS, "tubules"])
    assert first & ids(slide) == {theirs["_id"]}
    assert slide.girder.get(f"annotation/{theirs['_id']}")["_version"] == theirs["_version"]
    assert set(slide.results()) == {*files, "biopsy.tif morphometry.xlsx (1)"}
    assert slide.result("morphometry.xlsx") == b"my edits"


def test_a_correction_survives_a_rerun_and_is_measured(slide):
    slide.run()
    count = slide.meta["nephrokit"]["tubules"]
    corrected = slide.edit("tubules", drop_ten)
    for task in ("KidneyReport", "FeatureExtraction"):
        slide.run(task)
        assert slide.names() == ALL_LAYERS
        assert slide.layer("tubules")["annotation"] == corrected["annotation"]
        assert slide.meta["nephrokit"]["tubules"] == count - 10

    slide.run(region=[0, 0, 400, 600])
    assert outlines(slide.layer("tubules")) == outlines(corrected)
    assert 0 < slide.meta["nephrokit"]["tubules"] < count - 20

    slide.run(force=True)
    assert slide.names() == sorted([*ALL_LAYERS, "tubules (set aside)"])
    assert outlines(slide.layer("tubules (set aside)")) == outlines(corrected)
    assert slide.meta["nephrokit"]["tubules"] == count


def test_a_correction_of_a_region_does_not_stand_for_the_whole_slide(slide):
    slide.run(region=[0, 0, 400, 600])
    corrected = slide.edit("tubules", drop_ten)
    slide.run()
    assert outlines(slide.layer("tubules (set aside)")) == outlines(corrected)
    assert slide.meta["nephrokit"]["tubules"] > len(outlines(corrected)) + 20


def test_a_copy_of_a_corrected_layer_is_a_correction_too(slide):
    slide.run("MultiCompartmentSegment")
    corrected = slide.edit("tubules", drop_ten)
    copy = slide.girder.post(f"annotation/{corrected['_id']}/copy", {"itemId": slide.id})
    slide.girder.delete(f"annotation/{corrected['_id']}")
    slide.run("MultiCompartmentSegment")
    assert slide.layer("tubules")["_id"] == copy["_id"]


def test_a_correction_made_while_the_job_runs_is_kept(slide, stack):
    slide.run("MultiCompartmentSegment")
    corrected = []
    trouble = on_post(1, lambda: corrected.append(slide.edit("tubules", drop_ten)))
    with proxy(stack, trouble) as between:
        slide.run("MultiCompartmentSegment", girderApiUrl=between.api_url)
    assert outlines(slide.layer("tubules (set aside)")) == outlines(corrected[0])
    assert slide.names() == sorted([*ALL_LAYERS, "tubules (set aside)"])


def test_two_jobs_at_once_leave_one_set(slide, stack):
    """The second runs from start to end while the first is halfway through posting."""
    second = []
    trouble = on_post(4, lambda: second.append(ended(slide.girder, slide.submit())))
    with proxy(stack, trouble) as between:
        ended(slide.girder, slide.submit(girderApiUrl=between.api_url))
    assert second[0]["status"] == SUCCESS
    assert slide.names() == ALL_LAYERS
    assert set(slide.meta["nephrokit_run"]["layers"]) == ids(slide)
    assert slide.table("summary.csv")[0]["tubules"] == str(slide.meta["nephrokit"]["tubules"])


def test_two_sets_of_outlines_are_not_counted_twice(slide):
    slide.run()
    first = shapely.Polygon(outlines(slide.layer("tubules"))[0])
    slide.draw("Tubules", [polyline(first.buffer(2))])
    cause = slide.failure("FeatureExtraction")
    assert "outline the same objects: 1" in cause and '"Outlines drawn by"' in cause
    slide.run("FeatureExtraction", drawn_by="others")
    assert slide.meta["nephrokit"]["tubules"] == 1
