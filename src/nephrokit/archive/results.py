"""A slide's files in the archive, in `nephrokit results/<slide>/` beside the slide."""

import mimetypes
from collections.abc import Mapping
from contextlib import suppress

from nephrokit.archive.girder import Girder, Resource
from nephrokit.errors import ArchiveError
from nephrokit.progress import Progress

RESULTS_FOLDER = "nephrokit results"
_SLIDE, _UPLOADED = "nephrokit_slide", "nephrokit_uploaded"


class ResultFiles:
    """New files arrive before the old ones go. What a person added or replaced stays."""

    def __init__(self, girder: Girder, item: Resource) -> None:
        self._girder, self._item = girder, item
        self.files: dict[str, Resource] = {}

    def upload(self, contents: Mapping[str, bytes], progress: Progress) -> None:
        """If this fails, call `withdraw`."""
        self.folder = self._own_folder()
        for name, content in contents.items():
            progress("Uploading files", len(self.files) / len(contents))
            mime_type = mimetypes.guess_type(name)[0] or "application/octet-stream"
            file = self._girder.upload(self.folder, self._named(name), content, mime_type)
            self.files[name] = file = self._girder.getFile(file["_id"])  # its date as stored
            self._girder.addMetadataToItem(file["itemId"], {_UPLOADED: file["created"]})

    def withdraw(self) -> None:
        with suppress(ArchiveError):
            for file in self.files.values():
                self._girder.delete(f"item/{file['itemId']}")

    def retire(self) -> None:
        """Remove the files of earlier runs, and take their names."""
        began = min(file["created"] for file in self.files.values())
        for item in list(self._girder.listItem(self.folder["_id"])):
            # Replacing a file's content renews its date.
            dates = [file["created"] for file in self._girder.listFile(item["_id"])]
            if dates == [item["meta"].get(_UPLOADED)] and dates[0] < began:
                self._girder.delete(f"item/{item['_id']}")
        for name, file in self.files.items():
            self._girder.put(f"item/{file['itemId']}", {"name": self._named(name)})

    def _named(self, name: str) -> str:
        return f"{self._item['name']} {name}"

    def _own_folder(self) -> Resource:
        """Marked with the slide's id, since another slide may come to have its name."""
        girder, item = self._girder, self._item
        parent = girder.createFolder(item["folderId"], RESULTS_FOLDER, reuseExisting=True)
        taken = False
        for folder in girder.listFolder(parent["_id"], name=item["name"]):
            if folder["meta"].get(_SLIDE) == item["_id"]:
                return dict(folder)
            taken = True
        name = f"{item['name']} ({item['_id']})" if taken else item["name"]
        mark = {_SLIDE: item["_id"]}
        return dict(girder.createFolder(parent["_id"], name, reuseExisting=True, metadata=mark))
