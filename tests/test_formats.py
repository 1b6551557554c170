"""Annotations in and out of every format."""

import base64
import io
import json
import zlib
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from making import disc, layers_of, write_json
from PIL import Image

import nephrokit
from nephrokit import Layer, Layers, Outline, read_annotations
from nephrokit.annotations.formats import WRITTEN
from nephrokit.errors import AnnotationError, SettingError


def areas(layers):
    return {
        each.name: pytest.approx(sum(o.shape.area for o in each.outlines))
        for each in layers.written()
        if each.outlines
    }


def aperio(*layers):
    def region(points, kind=0, negative=0):
        vertices = "".join(f'<Vertex X="{x}" Y="{y}"/>' for x, y in points)
        attributes = f'Type="{kind}" NegativeROA="{negative}"'
        return f"<Region {attributes}><Vertices>{vertices}</Vertices></Region>"

    annotations = (
        f'<Annotation Id="{number}" Name=""><Regions>'
        f"{''.join(region(*each) for each in regions)}</Regions></Annotation>"
        for number, regions in layers
    )
    return f"<Annotations>{''.join(annotations)}</Annotations>"


def square(low, high):
    return [(low, low), (high, low), (high, high), (low, high)]


def test_every_real_file_opens_and_keeps_its_areas_in_every_format(data, tmp_path):
    files = [f for f in sorted((data / "formats").glob("*/*")) if f.parent.name != "slides"]
    assert len(files) > 20
    for n, file in enumerate(files):
        first = read_annotations(file, as_drawn=True)
        assert first.written() or file.name == "asap-dot.xml", file
        for name, (ending, _) in WRITTEN.items():
            nephrokit.convert(file, target := tmp_path / f"{n}{ending}")
            again = areas(read_annotations(target, as_drawn=True))
            assert list(again.values()) == list(areas(first).values()), (file, name)
            assert all(each in again for each in areas(first) if each), (file, name)


def test_aperio_areas_are_those_that_imagescope_recorded(data):
    file = data / "formats/aperio/V10S14-085_XY01_20-0038.xml"
    recorded = [float(each.get("Area")) for each in ElementTree.parse(file).iter("Region")]
    layers = read_annotations(file, names={"Layer 1": "glomeruli"})
    assert shapely.area(layers.shapes(Layer.GLOMERULI)) == pytest.approx(recorded, rel=0.01)


@pytest.mark.parametrize("name", WRITTEN)
@settings(max_examples=15)
@given(st.lists(st.tuples(st.integers(20, 45), st.integers(0, 19), st.booleans()), max_size=5))
def test_round_trips_keep_classes_groups_and_holes(tmp_path_factory, name, rings):
    outlines = []
    for n, (outer, inner, is_filled) in enumerate(rings):
        hole = disc(100 * n, 0, inner)
        outlines.append(Outline(f"ring{n}", disc(100 * n, 0, outer) - hole, "distal"))
        outlines += [Outline(f"island{n}", hole)] * bool(inner and is_filled)
    drawn = Layers({Layer.TUBULES: outlines}, others={"<b>=x: é": outlines[:1]})
    file = tmp_path_factory.mktemp("trip") / f"a{WRITTEN[name].ending}"
    file.write_bytes(WRITTEN[name].dump(drawn))

    def essence(layers):
        return {
            each.name: sorted((round(o.shape.area, 3), o.group or "") for o in each.outlines)
            for each in layers.written()
        }

    assert essence(read_annotations(file, as_drawn=True)) == essence(drawn)


def test_aperio_holes_in_any_order_and_its_other_shapes(tmp_path):
    tubules = [
        (square(20, 40), 0, 1),
        (square(0, 100),),
        ([(200, 0), (240, 20)], 2),
        (square(0, 9)[:2], 4),
    ]
    (tmp_path / "a.XML").write_text(aperio((5, tubules), (3, [(square(300, 400), 1)])), "utf-16")
    layers = read_annotations(tmp_path / "a.XML")
    assert shapely.area(layers.shapes(Layer.TUBULES)) == pytest.approx(
        [9600, np.pi * 200], rel=1e-3
    )
    assert layers[Layer.GLOMERULI][0].shape.area == 10_000
    assert '"Layer 5" has no name, and is read as tubules.' in layers.warnings
    assert "Points and open lines skipped: 1." in layers.warnings
    # A lab that numbers one layer in its own way does so with the others too.
    assert list(read_annotations(tmp_path / "a.XML", names={"Layer 5": "arteries"})) == [
        Layer.ARTERIES
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e "x">]><Annotations>&e;</Annotations>', "EntitiesForbidden"),
        ("<Annotations><Annotation>", "no element found"),
        ("<svg/>", "starts with <svg>"),
        (aperio((5, [([("a", 1)] * 3,)])), "could not convert"),
        (aperio((5, [([("nan", 1)] * 3,)])), "not a usable number"),
    ],
)
def test_bad_xml_names_its_fault(tmp_path, text, cause):
    (tmp_path / "a.xml").write_text(text)
    with pytest.raises(AnnotationError, match=cause):
        read_annotations(tmp_path / "a.xml")


def test_supervisely_shapes(tmp_path):
    png = io.BytesIO()
    Image.fromarray(np.tri(10, dtype=bool)).save(png, "PNG")
    bitmap = {"data": base64.b64encode(zlib.compress(png.getvalue())).decode(), "origin": [50, 60]}
    objects = [
        ("Proximal tubule", "polygon", {"exterior": square(0, 30), "interior": [square(5, 15)]}),
        ("artery", "rectangle", {"exterior": [[0, 40], [9, 59]], "interior": []}),
        ("glomerulus", "bitmap", bitmap),
    ]
    listed = [
        {
            "classTitle": name,
            "geometryType": kind,
            "bitmap" if kind == "bitmap" else "points": shape,
        }
        for name, kind, shape in objects
    ]
    file = write_json(tmp_path / "a.json", {"size": {"width": 99, "height": 99}, "objects": listed})
    layers = read_annotations(file)
    assert areas(layers) == {Layer.TUBULES: 800, Layer.ARTERIES: 200, Layer.GLOMERULI: 55}
    assert layers[Layer.TUBULES][0].group == "proximal"
    assert layers[Layer.GLOMERULI][0].shape.bounds == (50, 60, 60, 70)


def test_a_mask_gives_whole_objects_at_the_slides_scale(tmp_path):
    mask = np.zeros((50, 100), np.uint8)
    mask[10:30, 10:30], mask[15:20, 15:20] = 8, 9
    mask[10:20, 50:60], mask[10:20, 60:65], mask[10:20, 65] = 6, 7, 12
    Image.fromarray(mask).save(file := tmp_path / "a.png")
    layers = read_annotations(file, slide_px=(200, 100))
    assert areas(layers) == {Layer.ARTERIES: 1600, Layer.LUMENS: 100, Layer.TUBULES: 600}
    assert [outline.group for outline in layers[Layer.TUBULES]] == ["proximal", "distal"]
    assert areas(read_annotations(file, names={"8": "glomeruli"})) == {Layer.GLOMERULI: 375}
    with pytest.raises(AnnotationError, match="not the shape of the slide"):
        read_annotations(file, slide_px=(200, 200))

    Image.fromarray(np.uint8(mask[..., None] == 6) * np.uint8([255, 0, 0])).save(file)
    assert areas(read_annotations(file, names={"#FF0000": "tubules"})) == {Layer.TUBULES: 100}
    Image.fromarray(np.arange(200, dtype=np.uint8).reshape(10, 20)).save(file)
    with pytest.raises(AnnotationError, match="it has 200 values"):
        read_annotations(file)


def test_measure_gives_the_same_numbers_from_every_format(biopsy, tmp_path):
    layers = layers_of(tubules=[disc(99, 99, 40) - disc(99, 99, 9)], glomeruli=[disc(400, 300, 80)])
    expected = nephrokit.measure(nephrokit.open_slide(biopsy), layers).summary
    for name, (ending, dump) in WRITTEN.items():
        (file := tmp_path / f"a{ending}").write_bytes(dump(layers))
        [result] = nephrokit.analyze(biopsy, tmp_path / name, annotations=file)
        for column in ("tubules", "sclerotic_glomeruli", "mean_cortical_tubular_area_um2"):
            assert result.summary[column] == pytest.approx(expected[column])


def test_convert_never_overwrites_unasked(cli, tmp_path):
    (source := tmp_path / "a.xml").write_text(
        aperio((5, [(square(0, 10),)]), (20, [(square(0, 9),)]))
    )
    (target := tmp_path / "b.geojson").write_text("my work")
    assert "--force" in cli("convert", source, target, succeeds=False).stderr
    assert target.read_text() == "my work"
    assert "1 in tubules, 1 in Layer 20" in cli("convert", source, target, "--force").stdout
    assert len(json.loads(target.read_text())["features"]) == 2
    with pytest.raises(SettingError, match=r"asap \(.asap.xml\)"):
        nephrokit.convert(source, tmp_path / "b.png")
