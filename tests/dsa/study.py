"""Uses the archive through plain girder-client, as a check on our own use of it."""

import csv
import io
import json
import re
import time
import uuid
from dataclasses import dataclass

import girder_client
from stack import IMAGE

SUCCESS, ERROR, CANCELLED = 3, 4, 5


def logged_in(stack, login="admin"):
    girder = girder_client.GirderClient(apiUrl=stack.api_url)
    girder.authenticate(login, stack.password)
    return girder


def new_user(stack, login):
    logged_in(stack).createUser(login, f"{login}@example.invalid", "Test", "User", stack.password)
    return logged_in(stack, login)


def key_of(girder):
    return girder.post("api_key", {"name": uuid.uuid4().hex})["key"]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.25)
    return value


def submit(girder, task, image=IMAGE, **form):
    """With the blanks that HistomicsUI sends."""
    tasks = girder.get("slicer_cli_web/cli")
    [found] = [each for each in tasks if (each["image"], each["name"]) == (image, task)]
    form = {"girderApiUrl": "", "girderToken": ""} | form
    form = {k: v if isinstance(v, str) else json.dumps(v) for k, v in form.items()}
    return girder.post(f"slicer_cli_web/cli/{found['_id']}/run", data=form)


def ended(girder, job):
    def state():
        now = girder.get(f"job/{job['_id']}")
        return now["status"] in (SUCCESS, ERROR, CANCELLED) and now | {"log": "".join(now["log"])}

    return until(state)


def token_of(job):
    [token] = re.findall(r"'--girderToken', '(\w+)'", job["log"])
    return token


def is_revoked(stack, token):
    girder = girder_client.GirderClient(apiUrl=stack.api_url)
    girder.setToken(token)
    return girder.get("token/current") is None


class Study:
    """A folder of slides."""

    def __init__(self, girder, name, parent=None):
        self.girder, self.name = girder, name
        place = (parent.id, "folder") if parent else (girder.get("user/me")["_id"], "user")
        self.id = girder.createFolder(place[0], name, parentType=place[1], public=False)["_id"]

    def add(self, path, name=None):
        file = self.girder.uploadFileToFolder(self.id, str(path), filename=name)
        return Item(self.girder, file["itemId"], file["_id"])


@dataclass
class Item:
    girder: girder_client.GirderClient
    id: str
    file_id: str

    def submit(self, task="KidneyReport", **form):
        return submit(self.girder, task, slide=self.file_id, **form)

    def run(self, task="KidneyReport", **form):
        job = ended(self.girder, self.submit(task, **form))
        assert job["status"] == SUCCESS, job["log"]
        return job

    def failure(self, task="KidneyReport", **form):
        """The one line that says why the job failed."""
        job = ended(self.girder, self.submit(task, **form))
        assert job["status"] == ERROR, job["log"]
        [cause] = [line for line in job["log"].splitlines() if line.startswith("Failed: ")]
        return cause

    @property
    def meta(self):
        return self.girder.getItem(self.id)["meta"]

    def annotations(self):
        return self.girder.get(f"annotation/item/{self.id}")

    def names(self):
        listed = self.girder.get("annotation", {"itemId": self.id, "limit": 0})
        return sorted(each["annotation"]["name"] for each in listed)

    def layer(self, name):
        [found] = [each for each in self.annotations() if each["annotation"]["name"] == name]
        return found

    def draw(self, name, elements):
        document = {"name": name, "elements": elements}
        return self.girder.post("annotation", {"itemId": self.id}, json=document)

    def edit(self, name, change):
        """Save a layer as the viewer does, after `change` has had its elements."""
        layer = self.layer(name)
        change(layer["annotation"]["elements"])
        self.girder.put(f"annotation/{layer['_id']}", json=layer["annotation"])
        return self.layer(name)

    def results(self):
        items = self.girder.listItem(self.meta["nephrokit_run"]["folder"])
        return {item["name"]: item for item in items}

    def result(self, ending):
        [item] = [item for name, item in self.results().items() if name.endswith(f" {ending}")]
        [file] = self.girder.listFile(item["_id"])
        return b"".join(self.girder.downloadFileAsIterator(file["_id"]))

    def table(self, ending):
        return list(csv.DictReader(io.StringIO(self.result(ending).decode())))
