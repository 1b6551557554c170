import re

import numpy as np
import orjson
import shapely
import viewer
from making import layers_of, write_glass
from study import until

from nephrokit import Layer
from nephrokit.annotations import histomicsui
from nephrokit.archive.annotations import Annotations
from nephrokit.archive.girder import Girder
from nephrokit.progress import silent


def test_a_click_on_submit_puts_the_layers_on_the_slide(slide, stack):
    with viewer.viewing(stack, slide) as page:
        viewer.choose(page, "KidneyReport")
        assert page.is_visible("#species") and page.is_visible("#region")
        assert not page.is_visible("#mpp") and not page.is_visible("#girderToken")
        viewer.submit(page)
        counts = until(lambda: slide.meta.get("nephrokit"))
        viewer.wait_until_drawn(page, counts["tubules"] + counts["glomeruli"])
        assert viewer.listed_layers(page) >= set(Layer)


def test_100_000_polygons_arrive_and_the_viewer_still_zooms_to_them(study, stack, tmp_path):
    slide = study.add(write_glass(tmp_path / "large.tif", 40_000, 25_000, mpp=0.5))
    centres = shapely.points(np.mgrid[50:40_000:100, 50:25_000:100].reshape(2, -1).T)
    layers = layers_of(tubules=shapely.set_precision(shapely.buffer(centres, 40, quad_segs=5), 0.1))
    girder = Girder(stack.api_url)
    girder.setToken(study.girder.token)
    posted = Annotations(girder, slide.id).post(orjson.loads(histomicsui.dump(layers)), silent)
    assert sum(each["_elementCount"] for each in posted) == 100_000

    with viewer.viewing(stack, slide) as page:
        page.click(".h-show-all-annotations")
        viewer.wait_until_drawn(page, 100_000)
        with page.expect_response(is_for_a_part) as detail:
            page.click('.h-zoom-button[data-value="20"]')
        assert 0 < len(detail.value.json()["annotation"]["elements"]) < 10_000


def is_for_a_part(response):
    return "/annotation/" in response.url and re.search("left=[1-9]", response.url)
