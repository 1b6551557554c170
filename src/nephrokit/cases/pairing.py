"""Finds each slide's annotation files by their names."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from nephrokit.annotations.formats import TEXT_ENDINGS
from nephrokit.annotations.masks import MASK_ENDINGS
from nephrokit.errors import AnnotationError

_MASK_WORD = r"(masks?|labels?|masks_machine)"


def is_mask(file: Path) -> bool:
    """a.mask.png, a_mask.png, or masks/a.png."""
    named = re.search(rf"[._ -]{_MASK_WORD}$", file.stem, re.IGNORECASE)
    filed = re.fullmatch(_MASK_WORD, file.parent.name, re.IGNORECASE)
    return file.suffix.lower() in MASK_ENDINGS and bool(named or filed)


class AnnotationFiles:
    """The annotation files under a folder. Those of a.svs are named a.* or a.svs.*, or lie in a
    result folder a.svs/."""

    def __init__(self, folder: Path, slides: Collection[Path] = ()) -> None:
        self._slides = slides
        self._named = defaultdict(list)
        for file in sorted(folder.rglob("*")):
            if file.name == "annotations.json":
                self._named[file.parent.name.casefold()].append(file)
            elif is_mask(file) or file.suffix.lower() in TEXT_ENDINGS:
                stem = re.sub(rf"([._ -]{_MASK_WORD}|\.asap)$", "", file.stem.casefold())
                self._named[stem].append(file)
        self._namesakes = defaultdict(list)
        for slide in slides:
            for key in _keys(slide):
                self._namesakes[key].append(slide)

    def of(self, slide: Path) -> Path | None:
        """The nearest in the tree, unless that is nearer to another slide of the same name."""
        files = [
            file
            for key in _keys(slide)
            for file in self._named.get(key, [])
            if all(_nearness(file, slide) >= _nearness(file, s) for s in self._namesakes[key])
        ]
        # Supervisely exports a mask beside each annotation, and QuPath users often do.
        ranks = {file: (_nearness(file, slide), not is_mask(file)) for file in files}
        best = [file for file, rank in ranks.items() if rank == max(ranks.values())]
        if len(best) > 1:
            raise AnnotationError(
                f"Both {best[0]} and {best[1]} may be the outlines of {slide.name}. Remove one, "
                "or name it in the annotations column of an index.csv."
            )
        return best[0] if best else None


def _keys(slide: Path) -> tuple[str, str]:
    return slide.name.casefold(), slide.stem.casefold()


def _nearness(file: Path, slide: Path) -> int:
    return len(Path(os.path.commonpath([file.absolute(), slide.absolute()])).parts)
