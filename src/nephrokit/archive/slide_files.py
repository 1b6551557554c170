"""Which of the archive's files make up an item's slide."""

import io
from pathlib import PurePosixPath

from nephrokit.archive.girder import Girder, Resource
from nephrokit.errors import SlideError
from nephrokit.slides.sources import SLIDE_ENDINGS

DICOM_HEADER_BYTES = 65536
_SERIES_UID = 0x0020_000E


def ending_of(resource: Resource) -> str:
    return PurePosixPath(resource["name"]).suffix.lower()


def stem_of(resource: Resource) -> str:
    return PurePosixPath(resource["name"]).stem


def main_file(girder: Girder, item: Resource) -> Resource:
    """The file that the viewer shows, or else the first that looks like a slide."""
    if file_id := item.get("largeImage", {}).get("fileId"):
        return dict(girder.getFile(file_id))
    if files := list(girder.listFile(item["_id"])):
        return dict(max(files, key=lambda file: ending_of(file) in SLIDE_ENDINGS))
    raise SlideError(f"{item['name']} has no file.")


def companions(girder: Girder, item: Resource, main: Resource) -> list[Resource]:
    """The other files of a slide, which lie in its item or in items beside it."""
    files = []
    match ending_of(main):
        case ".mrxs":
            files = list(girder.listFile(item["_id"]))
            for folder in girder.listFolder(item["folderId"], name=stem_of(main)):
                files += _files_in(girder, folder["_id"])
        case ".vms" | ".vmu":
            beside = _files_in(girder, item["folderId"])
            files = [file for file in beside if file["name"].startswith(stem_of(main))]
        case ".dcm" if series := series_of(girder, main):
            beside = _files_in(girder, item["folderId"])
            files = [file for file in beside if series_of(girder, file) == series]
    return [file for file in files if file["_id"] != main["_id"]]


def series_of(girder: Girder, file: Resource) -> str | None:
    """The UID that the files of one DICOM slide share, from the start of one of them."""
    if ending_of(file) != ".dcm" or not file["size"]:
        return None
    from pydicom.filereader import read_partial

    header = io.BytesIO(girder.read(file, 0, DICOM_HEADER_BYTES))
    try:
        return str(read_partial(header, lambda tag, *_: tag > _SERIES_UID).SeriesInstanceUID)
    except Exception:  # pydicom has many kinds, and opening the slide will tell the cause
        return None


def _files_in(girder: Girder, folder_id: str) -> list[Resource]:
    return [file for item in girder.listItem(folder_id) for file in girder.listFile(item["_id"])]
