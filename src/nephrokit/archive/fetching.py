"""Opens an item's slide: downloaded with all its files, or for a small region tile by tile."""

from collections.abc import Sequence

from nephrokit.analyses.compartments import BEYOND_REGION_UM
from nephrokit.archive.context import Context
from nephrokit.archive.girder import Girder, Resource, safe_name
from nephrokit.archive.slide_files import companions, ending_of, main_file
from nephrokit.archive.tiles import ServedSlide
from nephrokit.errors import SlideError
from nephrokit.region import Region, parse_region
from nephrokit.settings import Settings
from nephrokit.slides import PixelSize, Slide, open_slide
from nephrokit.slides.pixel_size import settle
from nephrokit.slides.sources import SLIDE_ENDINGS

LARGEST_SERVED_SHARE = 0.05  # of the slide's area; lossless tiles are ten times the file's size


def fetch_slide(
    context: Context, item: Resource, settings: Settings, regions: Sequence[Region] = (None,)
) -> Slide:
    """An item's slide, to be read in and around the `regions`."""
    girder, file = context.girder, main_file(context.girder, item)
    path, shown = context.scratch / item["_id"] / safe_name(file), _as_shown(girder, item)
    recorded = PixelSize.recorded_in(shown or {})
    is_foreign = ending_of(file) not in SLIDE_ENDINGS  # the archive may read more formats
    if shown and (is_foreign or all(_is_small(region, shown, recorded) for region in regions)):
        size = settle(path, recorded, settings.mpp, settings.override_mpp)
        slide: Slide = ServedSlide(girder, file, shown, size)
    else:
        place = path.with_suffix("") if ending_of(file) == ".mrxs" else path.parent
        others = {place / safe_name(each): each for each in companions(girder, item, file)}
        girder.download(others | {path: file}, context.progress)
        slide = open_slide(path, settings.mpp, settings.override_mpp)
    if shown and (slide.width_px, slide.height_px) != (shown["sizeX"], shown["sizeY"]):
        raise SlideError(
            f"{item['name']} is {slide.width_px} x {slide.height_px} px, but the archive shows it "
            f"as {shown['sizeX']} x {shown['sizeY']}, so outlines would not fit. Open the file "
            "of its finest level, or import its files so that the archive reads them together."
        )
    slide.name = item["name"]
    return slide


def _as_shown(girder: Girder, item: Resource) -> Resource | None:
    """The size and scale that the viewer uses, if it can show the item."""
    is_shown = "fileId" in item.get("largeImage", {})
    return girder.get(f"item/{item['_id']}/tiles") if is_shown else None


def _is_small(region: Region, shown: Resource, recorded: PixelSize | None) -> bool:
    """With no pixel size the archive may be showing a thumbnail, and it dims deep pixels."""
    shape = parse_region(region, shown["sizeX"], shown["sizeY"])
    if not (shape and recorded and recorded.is_plausible) or shown.get("dtype") == "uint16":
        return False
    read = shape.buffer(BEYOND_REGION_UM / min(recorded))
    return bool(read.area < LARGEST_SERVED_SHARE * shown["sizeX"] * shown["sizeY"])
