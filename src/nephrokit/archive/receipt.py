"""What a task leaves in its item's metadata: the headline numbers, and how they came about."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from nephrokit.annotations.layers import layer_named
from nephrokit.archive.annotations import name_of, versions
from nephrokit.archive.girder import Resource

HEADLINE_KEY, RECEIPT_KEY = "nephrokit", "nephrokit_run"
HEADLINE = (
    "glomeruli",
    "sclerotic_glomeruli",
    "glomerulosclerosis_ratio",
    "tubules",
    "arteries",
    "tissue_area_mm2",
    "cortex_area_mm2",
    "medulla_area_mm2",
    "tubular_share_of_cortex",
    "interstitial_share_of_cortex",
)


class Receipt(BaseModel):
    task: str
    nephrokit_version: str
    parameters: dict[str, Any]
    slide_file: str
    slide_uploaded: str
    layers: dict[str, int]  # the version of each kidney layer that the results rest on, by id
    folder: str
    summary_file: str | None

    @classmethod
    def of(cls, item: Resource) -> "Receipt | None":
        try:
            return cls.model_validate(item["meta"].get(RECEIPT_KEY))
        except ValidationError:
            return None

    def is_current(self, file: Resource, annotations: list[Resource]) -> bool:
        """Whether the slide and its layers are still those that were analysed."""
        kidney = (a for a in annotations if a["_id"] in self.layers or layer_named(name_of(a)))
        same_slide = (file["_id"], file["created"]) == (self.slide_file, self.slide_uploaded)
        return same_slide and versions(kidney) == self.layers


def headline(summary: Mapping[str, float | None]) -> dict[str, float]:
    return {name: round(value, 3) for name in HEADLINE if (value := summary.get(name)) is not None}
