"""What a task is given when the archive runs it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nephrokit.archive.girder import Girder, Resource, safe_name
from nephrokit.archive.spec import SLIDE
from nephrokit.errors import ArchiveError
from nephrokit.progress import Progress

WRITE_ACCESS = 1


@dataclass(frozen=True)
class Context:
    task: str
    parameters: Mapping[str, Any]
    girder: Girder
    scratch: Path  # deleted when the task ends
    progress: Progress
    log: Callable[[str], None]

    def fetch(self, parameter: str) -> Path | None:
        """The file that the user picked for a parameter, if any."""
        if not (file_id := self.parameters.get(parameter)):
            return None
        file = self.girder.getFile(file_id)
        path = self.scratch / parameter / safe_name(file)
        self.girder.download({path: file})
        return path

    def writable_item(self) -> Resource:
        """The item of the slide that the task is run on."""
        item = self.girder.getItem(self.girder.getFile(self.parameters[SLIDE])["itemId"])
        self.writable_folder(item["folderId"], item["name"])
        return dict(item)

    def writable_folder(self, folder_id: str, subject: str | None = None) -> Resource:
        """Asked before the work, so that none is wasted."""
        folder = self.girder.getFolder(folder_id)
        if folder["_accessLevel"] < WRITE_ACCESS:
            raise ArchiveError(
                f"{subject or folder['name']} is read-only for you, so results could not be "
                "saved. Ask for edit access to the folder, or work on a copy in one of yours."
            )
        return dict(folder)
