import json
import os
import subprocess

import girder_client
import image
import pytest
from stack import INSTALLED
from study import key_of

import nephrokit


def compose(**variables):
    command = [
        INSTALLED / "services/bin/docker-compose",
        "--env-file",
        os.devnull,
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(command, cwd=image.ROOT, env=variables, capture_output=True, text=True)


def test_compose_is_valid_and_only_on_loopback():
    done = compose(ADMIN_PASSWORD="first", BROKER_PASSWORD="second")
    assert done.returncode == 0, done.stderr
    services = json.loads(done.stdout)["services"]
    assert [port["host_ip"] for s in services.values() for port in s.get("ports", [])] == [
        "127.0.0.1"
    ]
    assert services["nephrokit"]["command"][-1] == f"nephrokit:{nephrokit.__version__}"
    assert not set(services["mongodb"]["networks"]) & set(services["worker"]["networks"])
    mounts = (volume for service in services.values() for volume in service.get("volumes", []))
    own = [each["source"] for each in mounts if each["source"].startswith(str(image.ROOT))]
    assert own and all(map(os.path.isfile, own))


@pytest.mark.parametrize(("given", "missing"), [("ADMIN", "BROKER"), ("BROKER", "ADMIN")])
def test_compose_has_no_default_password(given, missing):
    done = compose(**{f"{given}_PASSWORD": "secret"})
    assert done.returncode and f"Set {missing}_PASSWORD" in done.stderr


def test_strangers_cannot_sign_up(stack):
    with pytest.raises(girder_client.HttpError, match="closed"):
        girder_client.GirderClient(apiUrl=stack.api_url).createUser(
            "stranger", "stranger@example.invalid", "A", "B", "a password"
        )


def test_the_cpu_image_passes_its_own_checks_without_torch(built, stack, pathologist):
    key = key_of(pathologist)
    variables = built["env"] | {"GIRDER_API_URL": stack.api_url, "GIRDER_API_KEY": key}
    done = subprocess.run(["nephrokit", "doctor"], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "no torch" in done.stdout and "has the tasks of nephrokit:test" in done.stdout
