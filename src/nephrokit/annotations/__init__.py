"""Layers of outlines, and the files that hold them."""

from nephrokit.annotations.layers import Layer, Layers, Outline
from nephrokit.annotations.reading import read_annotations

__all__ = ["Layer", "Layers", "Outline", "read_annotations"]
