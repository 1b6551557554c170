"""From the parameters that tasks share to the settings of a job."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import shapely

from nephrokit import geometry
from nephrokit.annotations.reading import layer_mapping
from nephrokit.region import Region
from nephrokit.settings import Settings


def settings_from(parameters: Mapping[str, Any]) -> Settings:
    """A form cannot leave a number empty, so 0 stands for none."""
    return Settings(
        species=parameters["species"],
        region=drawn_region(parameters["region"]) if "region" in parameters else None,
        mpp=parameters["mpp"] or None,
        override_mpp=parameters.get("override_mpp", False),
        layer_names=layer_names_from(parameters),
        device=parameters["device"],
        workers=parameters["workers"] or None,
        force=parameters.get("force", False),
    )


def layer_names_from(parameters: Mapping[str, Any]) -> dict[str, str]:
    return layer_mapping([p for p in parameters.get("layer_names", "").split(";") if p.strip()])


def drawn_region(numbers: Sequence[float]) -> Region:
    """A rectangle; a centre and radii, in three dimensions; or polygons with -1, -1 between."""
    if len(numbers) == 6:
        x, y, _, half_width, half_height, _ = numbers
        return [x - half_width, y - half_height, 2 * half_width, 2 * half_height]
    if len(numbers) < 8 or len(numbers) % 2:
        return numbers
    corners = zip(numbers[::2], numbers[1::2], strict=True)
    rings = [list(ring) for is_gap, ring in groupby(corners, (-1, -1).__eq__) if not is_gap]
    polygons = geometry.as_array(shapely.Polygon(ring) for ring in rings if len(ring) >= 3)
    return shapely.union_all(geometry.repaired(polygons))
