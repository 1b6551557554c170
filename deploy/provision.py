"""Sets up the archive of docker-compose.yml, and registers the suite in it. Safe to repeat.

python provision.py API_URL ASSETSTORE IMAGE, with ADMIN_PASSWORD, BROKER and BACKEND set
"""

import json
import os
import sys
import uuid

from nephrokit import Archive, NephrokitError
from nephrokit.archive.girder import Girder
from nephrokit.errors import ArchiveError


def log_in(girder: Girder, password: str) -> None:
    """A new archive makes its first user the admin."""
    try:
        girder.authenticate("admin", password)
    except ArchiveError as refusal:
        person = {"firstName": "Archive", "lastName": "Admin", "email": "admin@example.invalid"}
        try:
            girder.post("user", data=person | {"login": "admin", "password": password})
        except ArchiveError as error:
            raise ArchiveError(f"ADMIN_PASSWORD is not accepted. {refusal} {error}") from None
        girder.authenticate("admin", password)


def configure(girder: Girder, assetstore: str) -> None:
    if not girder.get("assetstore"):
        girder.post("assetstore", {"type": 0, "name": "Slides", "root": assetstore})
    named = [each for each in girder.listCollection() if each["name"] == "Tasks"]
    tasks = named[0] if named else girder.createCollection("Tasks", public=True)
    folder = girder.createFolder(tasks["_id"], "Images", "", "collection", True, reuseExisting=True)
    settings = {
        "core.registration_policy": "closed",
        "slicer_cli_web.task_folder": folder["_id"],
        "worker.api_url": girder.urlBase.rstrip("/"),
    }
    if girder.get("system/version")["release"].startswith("3."):  # later ones read variables
        settings |= {"worker.broker": os.environ["BROKER"], "worker.backend": os.environ["BACKEND"]}
    listed = [{"key": key, "value": value} for key, value in settings.items()]
    girder.put("system/setting", data={"list": json.dumps(listed)})


def register(girder: Girder, image: str) -> list[str]:
    key = girder.post("api_key", {"name": f"provision {uuid.uuid4().hex}"})
    try:
        return Archive(girder.urlBase, key["key"]).register(image)
    finally:
        girder.delete(f"api_key/{key['_id']}")


if __name__ == "__main__":
    api_url, assetstore, image = sys.argv[1:]
    try:
        girder = Girder(api_url)
        log_in(girder, os.environ["ADMIN_PASSWORD"])
        configure(girder, assetstore)
        print(f"Registered: {', '.join(register(girder, image))}")
    except NephrokitError as error:
        sys.exit(f"Error: {error}")
