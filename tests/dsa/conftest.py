import sys
import uuid

import image
import pytest
import stack as servers
from making import write_tiff
from study import Study, new_user


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # once, however many processes run the tests
        image.build()


@pytest.fixture(scope="session")
def built():
    return image.last_built()


@pytest.fixture(scope="session")
def stack(built):
    """The image asks for a GPU, as the full build does, and the engine has none to give."""
    asks_for_gpus = dict(rest.split("=") for verb, rest in image.instructions() if verb == "LABEL")
    # The environment of these tests has what the full build adds.
    full = built | {"entrypoint": [sys.executable, "-m", "plugins"]}
    images = {servers.IMAGE: built | {"labels": asks_for_gpus}, servers.FULL_IMAGE: full}
    with servers.running(images) as running:
        yield running


@pytest.fixture(scope="session")
def pathologist(stack):
    """Not an admin, who could do anything."""
    return new_user(stack, "pathologist")


@pytest.fixture
def study(pathologist):
    return Study(pathologist, uuid.uuid4().hex)


@pytest.fixture
def slide(study, tmp_path, cortex):
    return study.add(write_tiff(tmp_path / "biopsy.tif", cortex, mpp=1, steps=[2, 4]))
