"""The files of a slide or a study, in `nephrokit results/<its name>/` in the archive."""

import mimetypes
from collections.abc import Mapping
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

from nephrokit.archive.girder import Girder, Resource, safe_name
from nephrokit.errors import ArchiveError
from nephrokit.progress import Progress

RESULTS_FOLDER = "nephrokit results"
_OWNER, _UPLOADED = "nephrokit_of", "nephrokit_uploaded"


class ResultFiles:
    """New files arrive before the old ones go. What a person added or replaced stays."""

    def __init__(
        self, girder: Girder, folder_id: str, name: str, owner_id: str, prefix: str | None = None
    ) -> None:
        self._girder, self._beside, self._name, self._owner = girder, folder_id, name, owner_id
        self._prefix = f"{name} " if prefix is None else prefix
        self.files: dict[str, Resource] = {}

    @property
    def place(self) -> str:
        return f"{RESULTS_FOLDER}/{self.folder['name']}"

    def replace(self, contents: Mapping[str, bytes], progress: Progress) -> None:
        try:
            self.upload(contents, progress)
        except BaseException:
            self.withdraw()
            raise
        self.retire()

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

    def download(self, target: Path) -> None:
        """Fetch what an earlier run left, if anything."""
        for folder in self._existing():
            items = self._girder.listItem(folder["_id"])
            files = (file for item in items for file in self._girder.listFile(item["_id"]))
            self._girder.download({target / safe_name(file): file for file in files})

    def discard(self) -> None:
        for folder in self._existing():
            for item in list(self._girder.listItem(folder["_id"])):
                if _UPLOADED in item["meta"]:
                    self._girder.delete(f"item/{item['_id']}")

    def _existing(self) -> list[Resource]:
        parents = self._girder.listFolder(self._beside, name=RESULTS_FOLDER)
        return [
            f for each in parents for f in self._girder.listFolder(each["_id"], name=self._name)
        ]

    def _named(self, name: str) -> str:
        return self._prefix + name

    def _own_folder(self) -> Resource:
        """Marked with its owner's id, since another slide may come to have the same name."""
        parent = self._shared_folder()
        name, mark = self._name, {_OWNER: self._owner}
        for folder in self._girder.listFolder(parent["_id"], name=name):
            if folder["meta"].get(_OWNER) == self._owner:
                return dict(folder)
            name = f"{name} ({self._owner})"
        return dict(
            self._girder.createFolder(parent["_id"], name, reuseExisting=True, metadata=mark)
        )

    def _shared_folder(self) -> Resource:
        """The jobs of a batch make it at once, and Girder may refuse one, or let two through."""
        girder, made = self._girder, None

        def found() -> list[Resource]:
            named = girder.listFolder(self._beside, name=RESULTS_FOLDER)
            return sorted(named, key=itemgetter("_id"))

        if not found():
            try:
                made = girder.createFolder(self._beside, RESULTS_FOLDER)["_id"]
            except ArchiveError:
                if not found():
                    raise
        first = found()[0]
        if made not in (None, first["_id"]) and not list(girder.listFolder(made)):
            girder.delete(f"folder/{made}")
        return first
