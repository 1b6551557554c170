"""Picks the large-image source for a file.

large-image's own search tries every source until one opens the file, so a broken or incomplete
slide can come back as its thumbnail. Here each kind of file goes to the source meant for it.
"""

from pathlib import Path

import cachetools
import large_image
import large_image_source_openslide
import openslide
import tifffile
from large_image.exceptions import TileSourceError
from large_image.tilesource import TileSource

from nephrokit.errors import SlideError, one_line

SCANNER_ENDINGS = {".svs", ".ndpi", ".scn", ".mrxs", ".dcm", ".bif", ".vms", ".vmu", ".svslide"}
TIFF_ENDINGS = {".tif", ".tiff", ".btf", ".tf8", ".qptiff"}
PLAIN_ENDINGS = {".jpg", ".jpeg", ".png", ".bmp", ".webp", ".jp2"}
SLIDE_ENDINGS = SCANNER_ENDINGS | TIFF_ENDINGS | PLAIN_ENDINGS

LARGEST_PLAIN_SIDE_PX = 20_000  # a plain image is decoded whole
CACHED_PIXELS = 16_000_000
# Colour profiles are left alone: the models were trained on stored values.
_OPTIONS = {"noCache": True, "style": {"icc": False}}

# Left unset, large-image looks for memcached and Redis servers.
large_image.config.setConfig("cache_backend", "python")


def open_source(path: Path) -> TileSource:
    if not path.is_file():
        raise SlideError(f"{path} does not exist or is not a file.")
    try:
        source = _open(path)
    except SlideError:
        raise
    except Exception as error:  # the decoders raise many kinds, and all mean the same to a user
        raise SlideError(
            f"{path} is damaged, incomplete or not a slide ({one_line(error).rstrip('.')})."
        ) from error
    # The shared cache would grow to a part of the machine's memory and outlive the slide.
    tile_px = source.tileWidth * source.tileHeight
    source.cache = cachetools.LRUCache(max(1, CACHED_PIXELS // tile_px))
    return source


def _open(path: Path) -> TileSource:
    ending = path.suffix.lower()
    vendor = openslide.OpenSlide.detect_format(path)
    if ending == ".mrxs" and not vendor:
        raise SlideError(
            f"{path} is only the thumbnail of a slide. Its folder {path.stem}/, "
            "with Slidedat.ini and the Data files, must lie beside it."
        )
    if vendor == "generic-tiff" or (not vendor and ending in TIFF_ENDINGS):
        return _open_tiff(path)
    if vendor or ending in SCANNER_ENDINGS:
        return _open_scan(path)
    import large_image_source_pil

    return large_image_source_pil.open(path, maxSize=LARGEST_PLAIN_SIDE_PX, **_OPTIONS)


def _open_scan(path: Path) -> TileSource:
    with openslide.OpenSlide(path) as scan:  # large-image would hide why it does not open
        kind = scan.properties.get("dicom.ImageType[3]")
        mpp = float(scan.properties.get(openslide.PROPERTY_NAME_MPP_X, "inf"))
    if kind in ("RESAMPLED", "THUMBNAIL") and mpp > 1:
        raise SlideError(
            f"{path} is a reduced level of a DICOM slide. "
            "Put the other files of its series in the same folder."
        )
    return large_image_source_openslide.open(path, **_OPTIONS)


def _open_tiff(path: Path) -> TileSource:
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
        if max(ends) > tiff.filehandle.size:
            raise SlideError(f"{path} is truncated. Copy or export it again.")
        ordinary = page.is_tiled and page.bitspersample == 8 and page.samplesperpixel >= 3
        suits_openslide = ordinary and not (tiff.is_ome or page.subifds)
    if suits_openslide:
        try:
            return large_image_source_openslide.open(path, **_OPTIONS)
        except TileSourceError:
            pass  # refused when it is large and has no pyramid, or has an unusual codec
    import large_image_source_tifffile

    return large_image_source_tifffile.open(path, **_OPTIONS)
