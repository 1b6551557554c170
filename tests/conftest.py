import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import hypothesis
import numpy as np
import pytest
from making import write_tiff

from nephrokit.demo.anatomy import lay_out
from nephrokit.demo.painting import paint

os.environ["OMP_NUM_THREADS"] = "1"  # torch's threads spin, and crawl on a busy machine
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("NEPHROKIT_DATA", ""))
    if not (folder / "tissue/index.csv").is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("NEPHROKIT_DATA does not name the folder of public kidney images")
    return folder


@pytest.fixture(scope="session")
def needs():
    def check(module):
        if not find_spec(module):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{module} is not installed")

    return check


@pytest.fixture(scope="session")
def section():
    """The demo's pixels, at a micron each."""
    return paint(lay_out())


@pytest.fixture(scope="session")
def cortex(section):
    return np.ascontiguousarray(section[250:850, 1000:1800])


@pytest.fixture
def biopsy(tmp_path, cortex):
    return write_tiff(tmp_path / "biopsy.tif", cortex, mpp=1)


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, succeeds=True, **options):
        command = [sys.executable, "-m", "nephrokit", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert (done.returncode == 0) == succeeds, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
