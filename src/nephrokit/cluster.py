"""Runs slides on the workers of a Dask scheduler, which share a file system with this machine."""

import fcntl
import itertools
import logging
import os
import pickle
import shutil
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import IO, Any, TypeVar

import nephrokit
from nephrokit import parallel
from nephrokit.errors import NephrokitError, SettingError, one_line, require
from nephrokit.progress import Progress

require("distributed", "cluster")

import distributed  # noqa: E402

Result = TypeVar("Result")
Work = Callable[[Path, int], Result]  # given a slide, and the cores that it may use
RETRIES = 2
POLL_S = 0.2


def on_workers(
    work: Work[Result], slides: Sequence[Path], out: Path, scheduler: str, progress: Progress
) -> Iterator[Result | Exception]:
    """Each slide's result or error, in order."""
    # Slides of one name take turns, or both would claim the same result folder.
    turns: dict[str, deque[int]] = defaultdict(deque)
    for n, slide in enumerate(slides):
        turns[slide.name.casefold()].append(n)
    with _connect(scheduler) as client, tempfile.NamedTemporaryFile(dir=out, prefix=".") as sign:
        # As a task and not scattered data, so that it outlives the workers that hold it.
        with warnings.catch_warnings(action="ignore"):  # of the models' size
            shared = client.submit(bytes, pickle.dumps(work), pure=False)
        setting = nephrokit.__version__, Path(sign.name).absolute()
        running, given = distributed.as_completed(loop=client.loop), 0
        numbers: dict[distributed.Future, int] = {}
        ended: dict[int, Result | Exception] = {}

        def start(turn: deque[int]) -> None:
            slide = slides[turn[0]].absolute()
            future = client.submit(_run, shared, slide, *setting, retries=RETRIES, pure=False)
            numbers[future] = turn.popleft()
            running.add(future)

        for turn in turns.values():
            start(turn)
        while given < len(slides):
            _report(client, given + len(ended), len(slides), progress)
            time.sleep(POLL_S)
            for future in running.next_batch(block=False):
                n = numbers.pop(future)
                ended[n] = _outcome(future)
                if turn := turns[slides[n].name.casefold()]:
                    start(turn)
            while given in ended:
                yield ended.pop(given)
                given += 1


def _connect(scheduler: str) -> distributed.Client:
    """To an address, or to the one in a scheduler file."""
    is_file = scheduler.endswith(".json")
    if is_file and not Path(scheduler).is_file():  # Dask would wait for it for ever
        raise SettingError(f"The scheduler file {scheduler} does not exist. Start the scheduler.")
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        place: dict[str, Any] = {"scheduler_file" if is_file else "address": scheduler}
        return distributed.Client(**place, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SettingError(
            f"No Dask scheduler answers at {scheduler} ({one_line(error)}). "
            "Give an address such as tcp://host:8786, or a scheduler file ending in .json."
        ) from error


def _report(client: distributed.Client, done: int, total: int, progress: Progress) -> None:
    try:
        workers = len(client.nthreads()) if client.status == "running" else None
    except OSError:
        workers = None
    if workers is None:
        raise NephrokitError("The scheduler has gone. Run the same command again to resume.")
    step = f"{done} of {total} slides, {workers} workers" if workers else "Waiting for workers"
    progress(step, done / total)


def _outcome(future: distributed.Future) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return NephrokitError("Each worker that took it died. Give the workers more memory.")
    except Exception as error:  # whatever the cause, the other slides are still wanted
        return error


def _run(pickled: bytes, slide: Path, version: str, sign: Path) -> Any:
    """On a worker."""
    if version != nephrokit.__version__:
        raise SettingError(f"A worker has nephrokit {nephrokit.__version__}. Install {version}.")
    if not sign.exists():
        raise SettingError(f"A worker cannot see {sign.parent}. Use a shared file system.")
    claim_gpu()
    threads = distributed.get_worker().state.nthreads
    return pickle.loads(pickled)(slide, max(1, parallel.usable_cores() // threads))


@cache
def claim_gpu() -> IO[str] | None:
    """Leave this process one GPU, the least taken. The lock goes when the process does."""
    if len(gpus := _visible_gpus()) < 2:
        return None
    for round_, gpu in ((n, gpu) for n in itertools.count() for gpu in gpus):
        name = f"nephrokit-{os.getuid()}-gpu-{gpu.replace('/', '-')}-{round_}.lock"
        lock = Path(tempfile.gettempdir(), name).open("a")  # noqa: SIM115
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            lock.close()
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    return lock


def _visible_gpus() -> list[str]:
    if (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return named.replace(",", " ").split()
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True).stdout.split()
    return [gpu for gpu in listed if gpu.startswith("GPU-")]
