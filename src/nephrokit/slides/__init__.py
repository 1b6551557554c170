"""Whole slides and plain images, read at any scale."""

from nephrokit.slides.discovery import find_slides
from nephrokit.slides.pixel_size import PixelSize
from nephrokit.slides.slide import Slide, open_slide

__all__ = ["PixelSize", "Slide", "find_slides", "open_slide"]
