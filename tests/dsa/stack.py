"""Runs a real archive on loopback: MongoDB, Redis, Girder with HistomicsUI, and girder_worker."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from image import ROOT

INSTALLED = Path(os.environ.get("NEPHROKIT_DSA", ROOT / "build/dsa"))  # by install.sh
IMAGE, FULL_IMAGE = "nephrokit:test", "nephrokit:test-full"


@dataclass(frozen=True)
class Stack:
    url: str
    password: str
    folder: Path

    @property
    def api_url(self):
        return f"{self.url}/api/v1"

    def provision(self, environment):
        arguments = [self.api_url, self.folder / "assetstore", IMAGE]
        script = [sys.executable, ROOT / "deploy/provision.py", *arguments]
        subprocess.run(script, check=True, env=environment | {"ADMIN_PASSWORD": self.password})


@contextmanager
def running(images):
    """`images` are by name, as `image.build` describes them."""
    with ExitStack() as stack:
        # Not under pytest's folder: the path of a Unix socket must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "images.json").write_text(json.dumps(images))
        mongo, redis, girder = _free_ports(3)
        broker = f"redis://127.0.0.1:{redis}/0"
        environment = os.environ | {
            "BROKER": broker,
            "BACKEND": broker,
            "C_FORCE_ROOT": "1",
            "DOCKER_HOST": f"unix://{folder}/engine.sock",
            "GIRDER_CONFIG": str(_configuration(folder)),
            "GIRDER_MONGO_URI": f"mongodb://127.0.0.1:{mongo}/girder",
            "GIRDER_WORKER_BACKEND": broker,
            "GIRDER_WORKER_BROKER": broker,
        }

        def start(name, program, arguments, ready):
            command = [program, *arguments.split()]
            stack.enter_context(_service(command, folder / f"{name}.log", environment, ready))

        services, python = INSTALLED / "services/bin", INSTALLED / "girder/bin/python"
        database = f"--dbpath . --port {mongo} --nounixsocket --wiredTigerCacheSizeGB 1"
        start("mongo", services / "mongod", f"{database} --bind_ip 127.0.0.1", _listens(mongo))
        start(
            "redis", services / "redis-server", f"--bind 127.0.0.1 --port {redis}", _listens(redis)
        )
        engine = f"{Path(__file__).with_name('engine.py')} engine.sock images.json"
        start("engine", sys.executable, engine, (folder / "engine.sock").exists)
        serve = f"serve --host 127.0.0.1 --port {girder}"
        start("girder", python.with_name("girder"), serve, _listens(girder))
        work = "-m girder_worker -l info --concurrency=2 -Ofair --prefetch-multiplier=1"
        start("worker", python, work, lambda: " ready." in (folder / "worker.log").read_text())
        archive = Stack(f"http://127.0.0.1:{girder}", secrets.token_hex(), folder)
        for _ in range(2):  # as every `docker compose up` does
            archive.provision(environment)
        yield archive


def _configuration(folder):
    path = folder / "girder.cfg"
    deployed = (ROOT / "deploy/girder.cfg").read_text()
    path.write_text(f'{deployed}\n[logging]\nlog_root = "{folder}/logs"\n')
    return path


@contextmanager
def _service(command, log, environment, ready):
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 180
        while not ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # its data is about to be thrown away
        process.wait()


def _listens(port):
    def ready():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    return ready


def _free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]
