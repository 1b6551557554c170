"""Turns the items, folders and collections that a user names into slides."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from nephrokit.annotations.layers import is_girder_id
from nephrokit.archive.girder import Girder, Resource
from nephrokit.archive.results import RESULTS_FOLDER
from nephrokit.archive.slide_files import ending_of, main_file, series_of, stem_of
from nephrokit.errors import ArchiveError
from nephrokit.slides.sources import SLIDE_ENDINGS

_KINDS = ("item", "folder", "collection", "user", "file")


def find_items(girder: Girder, targets: Iterable[str]) -> list[Resource]:
    """Each slide once, with its `path` from its target. Folders are searched to any depth."""
    items: dict[str, Resource] = {}
    for target in targets:
        resource = look_up(girder, target)
        if resource["_modelType"] == "item":
            found = [resource | {"path": resource["name"]}]
        elif resource["_modelType"] == "file":
            found = find_items(girder, [resource["itemId"]])
        elif not (found := list(_search(girder, resource, ""))):
            raise ArchiveError(f"{target} holds no slides that you may read.")
        for item in found:
            items.setdefault(item["_id"], item)
    return list(items.values())


def look_up(girder: Girder, target: str) -> Resource:
    """By id, by the address of its page, or by a path such as /collection/Study/Biopsies."""
    target = target.strip()
    if page := re.fullmatch(r"https?://.*(?:image=|item/|folder/|collection/)(\w{24})\b.*", target):
        target = page[1]
    if is_girder_id(target):
        requests: list[tuple[str, Resource]] = [(f"{kind}/{target}", {}) for kind in _KINDS]
    else:
        requests = [("resource/lookup", {"path": target.rstrip("/")})]
    for path, query in requests:
        try:
            return dict(girder.get(path, query))
        except ArchiveError as error:
            if error.status != 400:
                raise
    raise ArchiveError(
        f"The archive has no {target} that you may read. Give an id, or a path such as "
        "/collection/Study/Biopsies or /user/NAME/Private."
    )


def _search(girder: Girder, parent: Resource, prefix: str) -> Iterator[Resource]:
    items = _slides_in(girder, parent) if parent["_modelType"] == "folder" else []
    yield from (item | {"path": prefix + item["name"]} for item in items)
    passed = {RESULTS_FOLDER, *(stem_of(item) for item in items if ending_of(item) == ".mrxs")}
    for folder in girder.listFolder(parent["_id"], parent["_modelType"]):
        if folder["name"] not in passed:
            yield from _search(girder, folder, f"{prefix}{folder['name']}/")


def _slides_in(girder: Girder, folder: Resource) -> list[Resource]:
    """An item that only looks like a slide counts too, so that it fails by name.

    Of the items of a DICOM series, the largest that the viewer can show stands for all.
    """
    slides = defaultdict(list)
    for item in girder.listItem(folder["_id"]):
        if "largeImage" in item or ending_of(item) in SLIDE_ENDINGS:
            is_dicom = ending_of(item) == ".dcm" and item["size"]
            series = series_of(girder, main_file(girder, item)) if is_dicom else None
            slides[series or item["_id"]].append(item)
    return [max(each, key=lambda i: ("largeImage" in i, i["size"])) for each in slides.values()]
