"""A task as a process under girder_worker: its arguments, progress, log, cancel and exit status."""

import gc
import re
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from nephrokit.archive.context import Context
from nephrokit.archive.girder import Girder
from nephrokit.archive.jobs import FAILED
from nephrokit.archive.spec import API_URL, TOKEN, Spec
from nephrokit.errors import NephrokitError, SettingError, explained

# Where each step starts and ends on the job's one bar. Any other step has the bar to itself.
_SPANS = {
    "Fetching files": (0.0, 0.06),
    "Finding tissue": (0.06, 0.1),
    "Outlining regions": (0.1, 0.14),
    "Outlining glomeruli": (0.14, 0.27),
    "Outlining tubules": (0.27, 0.6),
    "Measuring": (0.6, 0.7),
    "Writing": (0.7, 0.77),
    "Uploading files": (0.77, 0.8),
    "Posting layers": (0.8, 1.0),
    "Done": (1.0, 1.0),
}


def run_task(name: str, xml: str, work: Callable[[Context], None], arguments: Sequence[str]) -> int:
    gc.set_threshold(100_000)  # outlines are many small objects, and form no cycles
    # Cancel sends SIGTERM. As an exception, it lets the task withdraw what it has posted.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    spec, bar = Spec(xml), _Bar()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            parameters = spec.parse(arguments)
            with _connected(parameters) as girder:
                work(Context(name, parameters, girder, Path(scratch), bar, _log))
        except Exception as error:
            if not isinstance(error, NephrokitError | OSError):
                traceback.print_exc()
            cause = spec.in_labels(re.sub(rf"{re.escape(scratch)}/\w+/", "", explained(error)))
            bar.show(cause)
            _log(FAILED + cause)
            return 1
    bar("Done", 1)
    return 0


@contextmanager
def _connected(parameters: Mapping[str, Any]) -> Iterator[Girder]:
    if not (parameters[API_URL] and parameters[TOKEN]):
        raise SettingError(f"Submit {API_URL} and {TOKEN} blank, and the archive fills them in.")
    girder = Girder(parameters[API_URL])
    girder.setToken(parameters[TOKEN])
    try:
        yield girder
    finally:
        girder.revoke_job_token()


class _Bar:
    def __init__(self) -> None:
        self._position = self._shown_at = 0.0

    def __call__(self, step: str, done: float) -> None:
        start, end = _SPANS.get(step, (0, 1))
        self._position = start + done * (end - start)
        if done in (0, 1) or time.monotonic() - self._shown_at > 0.5:
            self._shown_at = time.monotonic()
            self.show(step)

    def show(self, comment: str) -> None:
        # One write, since the worker reads the tags a chunk at a time.
        sys.stdout.write(
            f"<filter-progress>{self._position:.3f}</filter-progress>"
            f"<filter-comment>{escape(comment)}</filter-comment>\n"
        )
        sys.stdout.flush()


def _log(line: str) -> None:
    """On stderr, where the worker does not look for tags in a slide's name."""
    print(line, file=sys.stderr, flush=True)
