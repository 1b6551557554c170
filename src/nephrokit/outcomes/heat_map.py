"""Shows which tissue a prediction came from."""

import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from nephrokit.outcomes.model import OutcomeModel
from nephrokit.outcomes.questions import QUESTIONS, SURVIVALS
from nephrokit.outcomes.tiles import Cells
from nephrokit.outputs.plots import PAGE_WIDTH_IN, panels
from nephrokit.slides import Slide
from nephrokit.window import Window

LAYER_NAME = "outcome heat map"
COLOURS = "coolwarm"
PICTURE_PX = 900
OPACITY = 0.65
_BOX = ["left_px", "top_px", "right_px", "bottom_px"]


@dataclass(frozen=True)
class HeatMap:
    """A row a cell: its place, its share of tissue, and the log odds that it adds."""

    table: pd.DataFrame

    @classmethod
    def of(cls, slide: Slide, cells: Cells, model: OutcomeModel) -> "HeatMap":
        size_px = model.encoder.grid.cell_um / np.array(slide.pixel_size)
        boxes = np.hstack([cells.places, cells.places + 1]) * np.tile(size_px, 2)
        inside = boxes.clip(max=[slide.width_px, slide.height_px] * 2)
        table = pd.DataFrame(inside, columns=_BOX).assign(tissue_share=cells.cover)
        return cls(table.join(model.contributions(cells.features)))

    @property
    def outcomes(self) -> list[str]:
        return list(self.table.filter(QUESTIONS))

    def risk(self, outcome: str) -> np.ndarray:
        """From -1, for the better outcome, to 1 for the worse."""
        added = self.table[outcome].to_numpy() * (-1 if outcome in SURVIVALS else 1)
        return np.asarray(np.clip(added / self._full_scale, -1, 1))

    @property
    def _full_scale(self) -> float:
        """In log odds. It has a floor, so that noise stays pale."""
        return max(2.0, float(np.quantile(self.table[self.outcomes].abs(), 0.95)))

    def figure(self, slide: Slide) -> Figure:
        boxes = self.table[_BOX].to_numpy()
        bounds_um = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)) * np.tile(
            slide.pixel_size, 2
        )
        mpp = (bounds_um[2:] - bounds_um[:2]).max() / PICTURE_PX
        window = Window.around(*bounds_um / mpp) & slide.extent(mpp)
        pixels = slide.read(window, mpp)
        grey = np.repeat(pixels.mean(axis=2, keepdims=True) / 255, 3, axis=2)
        shown = np.rint(boxes * np.tile(slide.pixel_size, 2) / mpp - np.tile(window[:2], 2))
        cell_at = np.full(pixels.shape[:2], -1)
        for n, (left, top, right, bottom) in enumerate(shown.clip(0).astype(int)):
            cell_at[top:bottom, left:right] = n
        across = 2 if window.width > 2 * window.height else 3
        height_in = min(5, PAGE_WIDTH_IN / across * window.height / window.width) + 0.3
        figure, axes = panels(1 + len(self.outcomes), across, height_in)
        pictures = {"The slide": pixels}
        for name in self.outcomes:
            tinted = grey * (1 - OPACITY) + self._colours(name)[cell_at] * OPACITY
            pictures[QUESTIONS[name].label] = np.where(cell_at[..., None] < 0, grey, tinted)
        for each, (title, picture) in zip(axes, pictures.items(), strict=True):
            each.imshow(picture)
            each.set_title(title, fontsize=10)
            each.set_axis_off()
        scale = ScalarMappable(Normalize(-self._full_scale, self._full_scale), COLOURS)
        figure.colorbar(scale, ax=axes, label="Log odds, worse", shrink=0.6)
        return figure

    def document(self, outcome: str) -> dict[str, Any]:
        """A HistomicsUI annotation."""
        colours = np.rint(255 * self._colours(outcome)).astype(int).tolist()
        rows = zip(
            self.table[_BOX].round(1).to_numpy().tolist(), colours, self.table[outcome], strict=True
        )
        elements = [
            {
                "id": uuid.uuid4().hex[:24],
                "type": "polyline",
                "closed": True,
                "points": [[left, top, 0], [right, top, 0], [right, bottom, 0], [left, bottom, 0]],
                "lineWidth": 0,
                "fillColor": f"rgba({red}, {green}, {blue}, 0.5)",
                "user": {"log_odds": round(added, 3)},
            }
            for (left, top, right, bottom), (red, green, blue), added in rows
        ]
        description = f"{QUESTIONS[outcome].label}: red points to the worse outcome"
        return {"name": LAYER_NAME, "description": description, "elements": elements}

    def _colours(self, outcome: str) -> np.ndarray:
        return np.asarray(colormaps[COLOURS]((self.risk(outcome) + 1) / 2))[:, :3]
