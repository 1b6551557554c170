"""Matplotlib figures for our pages, drawn without pyplot's global state."""

import base64
import io

import numpy as np
from matplotlib.figure import Figure

PAGE_WIDTH_IN = 11.0


def panels(count: int, across: int, height_in: float) -> tuple[Figure, np.ndarray]:
    """A figure of `count` axes, in rows that are each `height_in` high."""
    rows = -(-count // across)
    figure = Figure(figsize=(PAGE_WIDTH_IN, rows * height_in), layout="constrained")
    axes = figure.subplots(rows, across, squeeze=False).ravel()
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def plain(text: str) -> str:
    """Users' text, which Matplotlib would read as mathematics between dollar signs."""
    return text.replace("$", r"\$")


def as_data_url(figure: Figure, kind: str = "png") -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=110)
    return f"data:image/{kind};base64,{base64.b64encode(picture.getvalue()).decode()}"
