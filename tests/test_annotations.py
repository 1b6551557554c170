import json
import math
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from making import layers_of, polyline, write_json
from shapely import box

from nephrokit import Layer, Layers, Outline, geometry, read_annotations
from nephrokit.annotations import aperio, asap, formats, geojson, histomicsui
from nephrokit.annotations.layers import layer_named, make_id
from nephrokit.errors import AnnotationError

SQUARE = polyline(box(0, 0, 10, 10))
RING = box(0, 0, 100, 100) - box(10, 10, 30, 30)


@pytest.fixture
def read(tmp_path):
    return lambda content, **options: read_annotations(
        write_json(tmp_path / "a.json", content), **options
    )


def tubules(*elements):
    return {"name": "tubules", "elements": list(elements)}


def areas(layers):
    return shapely.area(layers.shapes(Layer.TUBULES)).tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "wrap", [lambda d: d, lambda d: [d], lambda d: [{"_id": "1", "annotation": d}]]
)
def test_every_wrapping_and_encoding_reads_the_same(tmp_path, encoding, wrap):
    path = write_json(tmp_path / "a.json", wrap(tubules(SQUARE)), encoding)
    assert areas(read_annotations(path)) == [100]


def test_shapes_are_measured_and_marks_are_counted(read):
    centre = {"center": [50, 50, 0]}
    layers = read(
        tubules(
            {"type": "rectangle", "width": 40, "height": 10, "rotation": math.pi / 2} | centre,
            {"type": "circle", "radius": "10"} | centre,
            {"type": "ellipse", "width": 40, "height": 10} | centre,
            polyline(RING, holes=[polyline(box(10, 10, 30, 30))["points"]]),
            {"type": "point"} | centre,
            polyline(box(0, 0, 5, 5), closed=False),
        )
    )
    assert areas(layers) == pytest.approx([400, 100 * math.pi, 100 * math.pi, 9600], rel=2e-4)
    assert layers[Layer.TUBULES][0].shape.bounds == pytest.approx((45, 30, 55, 70))
    assert layers.warnings == ("Points and open lines skipped: 2.",)


def test_faulty_outlines_are_repaired_or_skipped_and_counted(read):
    bow_tie = SQUARE | {"points": [[0, 0, 0], [10, 10, 0], [10, 0, 0], [0, 10, 0]]}
    layers = read(tubules(bow_tie, SQUARE | {"points": [[0, 0, 0], [5, 5, 0]]}, SQUARE, SQUARE))
    assert areas(layers) == [50, 100]
    assert set(layers.warnings) == {
        "Self-crossing outlines repaired: 1.",
        "Outlines without an area skipped: 1.",
        "Exact duplicates skipped: 1.",
    }


@pytest.mark.parametrize(
    ("name", "layer"),
    [
        *((layer.value, layer) for layer in Layer),
        *((layer.label, layer) for layer in Layer),
        ("gloms", Layer.GLOMERULI),
        (" GLOMERULI ", Layer.GLOMERULI),
        ("Non-sclerotic glomeruli", Layer.GLOMERULI),
        ("Artery", Layer.ARTERIES),
        ("necrotic_tubules", None),
    ],
)
def test_layer_names(name, layer):
    assert layer_named(name) is layer


def test_unknown_layers_are_named_or_mapped(read):
    other = {"name": "Layer 1", "elements": [polyline(box(0, 0, 5, 5))]}
    assert '"Layer 1"' in read([tubules(SQUARE), other]).warnings[0]
    assert areas(read(other, names={"layer1": "Tubules"})) == [25]
    with pytest.raises(AnnotationError, match=r'"Layer 1".*--layer'):
        read(other)


@pytest.mark.parametrize("dump", [histomicsui.dump, geojson.dump])
def test_our_files_read_back_whole(tmp_path, dump):
    outlines = [
        Outline(make_id(1), box(200, 0, 210, 10) | box(300, 0, 310, 10)),
        Outline(make_id(2), RING, "proximal", {"confidence": 0.5}),
    ]
    (tmp_path / "a").write_bytes(dump(Layers({Layer.TUBULES: outlines, Layer.CORTEX: []})))
    back = read_annotations(tmp_path / "a")
    assert list(back) == [Layer.CORTEX, Layer.TUBULES]
    for ours, theirs in zip(outlines, back[Layer.TUBULES], strict=True):
        assert (ours.id, ours.group, ours.user) == (theirs.id, theirs.group, theirs.user)
        assert ours.shape.equals(theirs.shape)


def test_documents_have_only_what_girder_accepts():
    documents = json.loads(histomicsui.dump(layers_of(tubules=[RING])))
    assert [document["name"] for document in documents] == [layer.value for layer in Layer][:6]
    assert set(documents[4]) == {"name", "description", "attributes", "elements"}
    [element] = documents[4]["elements"]
    assert len(bytes.fromhex(element["id"])) == 12
    assert {len(point) for point in element["points"] + element["holes"][0]} == {3}
    assert element["fillColor"] == "rgba(0, 128, 255, 0.4)"


def test_xml_keeps_classes_and_holes():
    layers = layers_of(tubules=[RING])
    tubular = ElementTree.fromstring(aperio.dump(layers)).find("Annotation[@Id='5']")
    assert tubular.get("LineColor") == "16711680"
    drawn = [
        (
            region.get("NegativeROA"),
            shapely.Polygon(
                [(float(v.get("X")), float(v.get("Y"))) for v in region.iter("Vertex")]
            ).area,
        )
        for region in tubular.iter("Region")
    ]
    assert drawn == [("0", 10_000), ("1", 400)]
    groups = ElementTree.fromstring(asap.dump(layers))
    assert [a.get("PartOfGroup") for a in groups.iter("Annotation")] == ["tubules", "tubules holes"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not HistomicsUI JSON"),
        ("<Annotations/>", "not HistomicsUI JSON"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps(tubules({"type": "circle"})), "'radius' is missing"),
        (json.dumps(tubules(SQUARE | {"points": [[0, 0], [1, math.nan], [2, 0]]})), "coordinate"),
    ],
    ids=range(5),
)
def test_bad_files_are_refused_by_name(tmp_path, text, cause):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(AnnotationError, match=f"bad.json.*{cause}"):
        read_annotations(tmp_path / "bad.json")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(formats.LARGEST_FILE_MB * 10**6 + 1)
    with pytest.raises(AnnotationError, match="limit"):
        read_annotations(tmp_path / "huge.json")


def test_a_newer_format_is_refused(read):
    with pytest.raises(AnnotationError, match="newer nephrokit"):
        read(tubules(SQUARE) | {"attributes": {"nephrokit": {"format_version": 2}}})


KEYS = st.sampled_from(["points", "holes", "center", "radius", "user", "id", "coordinates", "name"])
JUNK = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
)


@given(
    kind=st.sampled_from(["polyline", "circle", "Polygon", "MultiPolygon"]),
    junk=st.dictionaries(KEYS, JUNK),
)
def test_junk_gives_valid_shapes_or_our_error(tmp_path_factory, kind, junk):
    feature = {
        "type": "Feature",
        "properties": {"name": "tubules"},
        "geometry": {"type": kind} | junk,
    }
    content = feature if "Polygon" in kind else tubules(SQUARE | {"type": kind} | junk)
    try:
        layers = read_annotations(write_json(tmp_path_factory.getbasetemp() / "junk.json", content))
    except AnnotationError:
        return
    assert shapely.is_valid(layers.shapes(Layer.TUBULES)).all()


@given(seed=st.integers(0, 10**6))
def test_rounding_leaves_valid_polygons(seed):
    scribbles = shapely.polygons(np.random.default_rng(seed).uniform(0, 3, (5, 7, 2)))
    rounded = geometry.rounded(geometry.repaired(scribbles))
    points = shapely.get_coordinates(rounded)
    assert shapely.is_valid(rounded).all()
    assert points == pytest.approx(points.round(1), abs=1e-12)


def test_real_qupath_files(data):
    cells = read_annotations(
        data / "formats/qupath/qupath-polygon-cell-classified.json", names={"Nucleus": "tubules"}
    )
    assert len(cells[Layer.TUBULES]) > 0
    rectangle = read_annotations(
        data / "formats/qupath/qupath-rectangle.json", names={"rectangle": "tubules"}
    )
    assert areas(rectangle) == [210 * 176]
