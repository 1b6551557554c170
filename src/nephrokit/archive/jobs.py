"""Following jobs in the archive to their end, and finding out why one failed."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from nephrokit.archive.girder import Girder, Resource
from nephrokit.progress import Progress

Status = Literal["running", "done", "skipped", "failed", "cancelled"]
FAILED = "Failed: "  # starts the line of a task's log that gives the cause
POLL_S = 0.5
WATCHED = 16  # jobs run about in the order of their submission, so the rest need no polling
_ENDS: dict[int, Status] = {3: "done", 4: "failed", 5: "cancelled"}


@dataclass(frozen=True)
class Job:
    """One slide's job. One that was skipped, or failed before it began, has no `id`."""

    name: str
    id: str | None
    status: Status = "running"
    cause: str = ""
    item_id: str | None = None

    @property
    def ok(self) -> bool:
        return self.status in ("done", "skipped")


def wait(girder: Girder, jobs: Iterable[Job], progress: Progress) -> list[Job]:
    """The jobs as they ended. A batch gives way to its children: it succeeds even if they fail."""
    jobs = list(jobs)
    while running := [n for n, job in enumerate(jobs) if job.status == "running"]:
        done, step = float(len(jobs) - len(running)), "Waiting for a worker"
        for n in reversed(running[:WATCHED]):
            state = girder.get(f"job/{jobs[n].id}")
            if state["status"] in _ENDS:
                done += 1
                jobs[n : n + 1] = _ended(girder, jobs[n], state)
            elif bar := state.get("progress"):
                done += (bar["current"] or 0) / (bar["total"] or 1)
                step = f"{jobs[n].name}: {bar['message']}"
        progress(step, done / len(jobs))
        if any(job.status == "running" for job in jobs):
            time.sleep(POLL_S)
    return jobs


def _ended(girder: Girder, job: Job, state: Resource) -> list[Job]:
    log, status = "".join(state.get("log") or []), _ENDS[state["status"]]
    ended = replace(job, status=status, cause=_cause(log) if status == "failed" else "")
    children = [
        Job(girder.getFile(file)["name"], child)
        for child, file in re.findall(r"^Scheduling job (\w+), .*slide=(\w+)", log, re.MULTILINE)
    ]
    return children if children and ended.ok else [*children, ended]


def _cause(log: str) -> str:
    """Only known lines are quoted, since the worker writes the job's token in the log."""
    patterns = (f"^{FAILED}(.*)", r"^(?:FAILURE|\w*Exception|\w*Error): (.*)")
    found = (line for pattern in patterns for line in re.findall(pattern, log, re.MULTILINE))
    cause = next(found, "See the job's log in the archive.")
    return re.sub(r"\b[A-Za-z0-9]{64}\b", "...", cause)
