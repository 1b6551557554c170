"""Checks an install by using it."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable, Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import nephrokit
from nephrokit import parallel
from nephrokit.errors import NephrokitError, explained
from nephrokit.progress import silent

LEAST_SCRATCH_GB = 1


class Finding(NamedTuple):
    subject: str
    ok: bool
    detail: str


def examine() -> Iterator[Finding]:
    """Each check imports what it needs, so that a broken library fails only its own."""
    checks: dict[str, Callable[[], str]] = {
        "Install": _install,
        "Slide reader": _reader,
        "Models": _models,
        "Device": _device,
        "Scratch space": _scratch,
        "Analysis": _analysis,
        "Archive": _archive,
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, True, check())
        except Exception as error:
            yield Finding(subject, False, explained(error))


def _install() -> str:
    optional = ("torch", "segmentation-models-pytorch", "detectron2")
    present = [f"{d.name} {d.version}" for n in optional for d in metadata.distributions(name=n)]
    versions = f"nephrokit {nephrokit.__version__} on Python {platform.python_version()}"
    return f"{versions}, with {', '.join(present) or 'no torch, so no GPU and no training'}"


def _reader() -> str:
    from nephrokit.slides.sources import large_image, openslide

    return f"large-image {large_image.__version__}, OpenSlide {openslide.__library_version__}"


def _models() -> str:
    from nephrokit.analyses.compartments import choose_models

    return f"{', '.join(choose_models())} match their checksums"


def _device() -> str:
    from nephrokit.inference.devices import choose_device

    return f"{choose_device('auto')}, with {parallel.usable_cores()} cores"


def _scratch() -> str:
    folder = tempfile.gettempdir()
    free_gb = shutil.disk_usage(folder).free / 1e9
    if free_gb < LEAST_SCRATCH_GB:
        raise NephrokitError(f"{folder} has {free_gb:.1f} GB free. Set TMPDIR to a larger folder.")
    return f"{free_gb:.0f} GB free in {folder}, where a task holds its slide"


def _analysis() -> str:
    from nephrokit.demo import run_demo

    with tempfile.TemporaryDirectory() as folder:
        result, drawn = run_demo(Path(folder), silent)
    found, truth = result.summary["tubules"], drawn["tubules"] or 0
    outcome = f"found {found} of the {truth} tubules in a synthetic section"
    if abs(found - truth) > 0.2 * truth:
        raise NephrokitError(f"It {outcome}. Install again in a new environment.")
    return outcome


def _archive() -> str:
    if not os.environ.get("GIRDER_API_URL"):
        return "not checked, as GIRDER_API_URL is not set"
    images = {t["image"] for t in nephrokit.Archive().tasks() if t["name"] == "KidneyReport"}
    if not images:
        raise NephrokitError("It has no nephrokit image. Add one with `nephrokit dsa register`.")
    return f"has the tasks of {', '.join(sorted(images))}"
