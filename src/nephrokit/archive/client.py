"""Scripts an archive: registers the image, submits tasks, waits, and collects their results."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from nephrokit.archive import jobs as following
from nephrokit.archive.collecting import collect, summary_of
from nephrokit.archive.finding import find_items, look_up
from nephrokit.archive.girder import Girder, Resource
from nephrokit.archive.jobs import Job
from nephrokit.archive.receipt import Receipt
from nephrokit.archive.slide_files import main_file
from nephrokit.archive.spec import SLIDE, Spec, as_form, choices
from nephrokit.errors import ArchiveError, SettingError
from nephrokit.progress import Progress, silent

Targets = str | Iterable[str]
"""Items, folders or collections: their ids, their paths, or the addresses of their pages."""

_NO_BEARING = ("device", "workers", "force")  # on whether a slide is done


class Archive:
    """A Digital Slide Archive. The arguments default to GIRDER_API_URL and GIRDER_API_KEY."""

    def __init__(self, api_url: str | None = None, api_key: str | None = None) -> None:
        api_url = (api_url or os.environ.get("GIRDER_API_URL", "")).strip().rstrip("/")
        api_key = (api_key or os.environ.get("GIRDER_API_KEY", "")).strip()
        if not (api_url.startswith(("http://", "https://")) and api_key):
            raise SettingError(
                "Set GIRDER_API_URL, as in https://dsa.example.org/api/v1, and GIRDER_API_KEY, "
                "which you make in the archive under My account, API keys."
            )
        self.girder = Girder(api_url if "/api/v" in api_url else f"{api_url}/api/v1")
        # In the body, since servers and proxies log addresses.
        granted = self.girder.post("api_key/token", data={"key": api_key})
        self.girder.setToken(granted["authToken"]["token"])

    def register(self, image: str, folder: str | None = None, *, pull: bool = False) -> list[str]:
        """Add an image's tasks to the Analyses menu, as an admin. Returns their names."""
        image = image if ":" in image.rpartition("/")[2] else f"{image}:latest"
        request = {"name": json.dumps([image]), "pull": json.dumps(pull)}
        if folder:
            request["folder"] = look_up(self.girder, folder)["_id"]
        [job] = self.wait([self.girder.put("slicer_cli_web/docker_image", request)["_id"]])
        if not job.ok:
            raise ArchiveError(f"{image} was not registered: {job.cause}")
        return sorted(task["name"] for task in self.tasks() if task["image"] == image)

    def tasks(self) -> list[Resource]:
        """The tasks of every registered image, each with its `name` and `image`."""
        return list(self.girder.get("slicer_cli_web/cli"))

    def submit(
        self,
        task: str,
        targets: Targets,
        *,
        image: str | None = None,
        again: bool = False,
        progress: Progress = silent,
        **parameters: Any,
    ) -> list[Job]:
        """Start a job for each slide that is not done yet, or with `again` for every slide.

        A task that works on a whole folder gets one job for each target.
        """
        found = self._task(task, image)
        spec = Spec(found["xml"])
        complete = spec.completed(parameters)
        complete |= {name: self._file_id(complete[name]) for name in spec.files if complete[name]}
        if spec.subject != SLIDE:
            folders = (look_up(self.girder, target) for target in _listed(targets))
            return [
                self._start(found, f["name"], complete | {spec.subject: f["_id"]}) for f in folders
            ]
        items = self._items(targets)
        jobs: list[Job] = []
        for item in items:
            progress("Submitting", len(jobs) / len(items))
            if not (again or complete.get("force")) and self._is_done(item, task, spec, complete):
                jobs.append(Job(item["path"], None, "skipped", item_id=item["_id"]))
            elif not item["size"]:
                jobs.append(Job(item["path"], None, "failed", "It has no file.", item["_id"]))
            else:
                slide = {SLIDE: main_file(self.girder, item)["_id"]}
                jobs.append(self._start(found, item["path"], complete | slide, item["_id"]))
        return jobs

    def wait(self, jobs: Iterable[Job | str], progress: Progress = silent) -> list[Job]:
        """Wait for jobs, or for their ids. A batch that HistomicsUI started gives its children."""
        listed = (job if isinstance(job, Job) else Job(f"job {job}", job) for job in jobs)
        return following.wait(self.girder, listed, progress)

    def collect(self, targets: Targets, progress: Progress = silent) -> pd.DataFrame:
        """A row a slide: its summary.csv, or in `status` why it has no numbers."""
        return collect(self.girder, self._items(targets), progress)

    def _items(self, targets: Targets) -> list[Resource]:
        return find_items(self.girder, _listed(targets))

    def _task(self, name: str, image: str | None) -> Resource:
        """Older plugins have tasks of the same names, so ours are known by their KidneyReport."""
        tasks = self.tasks()
        ours = {task["image"] for task in tasks if task["name"] == "KidneyReport"}
        tasks = [task for task in tasks if task["image"] in ({image} if image else ours)]
        if named := [task["_id"] for task in tasks if task["name"] == name]:
            return dict(self.girder.get(f"slicer_cli_web/cli/{max(named)}"))  # the last registered
        listed = ", ".join(sorted(f"{task['name']} ({task['image']})" for task in tasks))
        raise ArchiveError(
            f"The archive has no task {name}{f' in {image}' if image else ''}. "
            + (
                f"It has: {listed}."
                if listed
                else "An admin adds it with `nephrokit dsa register`."
            )
        )

    def _start(
        self, task: Resource, name: str, parameters: Mapping[str, Any], item_id: str | None = None
    ) -> Job:
        job = self.girder.post(f"slicer_cli_web/cli/{task['_id']}/run", data=as_form(parameters))
        return Job(name, job["_id"], item_id=item_id)

    def _file_id(self, target: str) -> str:
        found = look_up(self.girder, target)
        return str(
            (main_file(self.girder, found) if found["_modelType"] == "item" else found)["_id"]
        )

    def _is_done(self, item: Resource, task: str, spec: Spec, asked: Mapping[str, Any]) -> bool:
        if not (done := Receipt.of(item)):
            return False
        # Outlining again would only take away the measures of a report.
        tasks = (task, "KidneyReport") if task == "MultiCompartmentSegment" else (task,)
        return (
            done.task in tasks
            and done.nephrokit_version == spec.version
            and all(
                done.parameters.get(n) == v
                for n, v in choices(asked).items()
                if n not in _NO_BEARING
            )
            and summary_of(self.girder, item)[0] in ("done", "not measured")
        )


def _listed(targets: Targets) -> Iterable[str]:
    return [targets] if isinstance(targets, str) else targets
