"""Stands in for the Docker Engine, so that the real worker can run where containers cannot.

python engine.py SOCKET IMAGES_JSON

A container is a local process with its image's entry point, folder and variables. Nothing is
isolated, and a request for a GPU is refused, as it is on a machine without one.
"""

import contextlib
import hashlib
import json
import re
import socketserver
import struct
import subprocess
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

STREAMS = {"stdout": 1, "stderr": 2}
GRACE_S = 10


class Container:
    def __init__(self, image, request):
        self.image, self.request = image, request
        self.process, self.exit_code = None, None
        self.output, self.changed = [], threading.Condition()

    def start(self):
        self.process = subprocess.Popen(
            [*self.image["entrypoint"], *(self.request["Cmd"] or [])],
            cwd=self.image["workdir"],
            env=self.image["env"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        threading.Thread(target=self._record, daemon=True).start()

    def stop(self):
        self.process.terminate()
        print("Stopped a container", flush=True)
        if not self.wait(GRACE_S):
            self.process.kill()
            self.wait()

    def wait(self, timeout=None):
        with self.changed:
            return self.changed.wait_for(lambda: self.exit_code is not None, timeout)

    def frames(self, streams):
        """The output so far and to come, in Docker's framing."""
        sent = 0
        while self.exit_code is None or sent < len(self.output):
            with self.changed:
                self.changed.wait(0.05)
            for stream, data in self.output[sent:]:
                sent += 1
                if stream in streams:
                    yield struct.pack(">BxxxI", STREAMS[stream], len(data)) + data

    def state(self):
        status = "running" if self.exit_code is None else "exited"
        return {"Status": status if self.process else "created", "ExitCode": self.exit_code or 0}

    def _record(self):
        readers = [threading.Thread(target=self._read, args=[name]) for name in STREAMS]
        for reader in readers:
            reader.start()
        for reader in readers:
            reader.join()
        code = self.process.wait()
        with self.changed:
            self.exit_code = code if code >= 0 else 128 - code
            self.changed.notify_all()

    def _read(self, stream):
        while data := getattr(self.process, stream).read1():
            with self.changed:
                self.output.append((stream, data))
                self.changed.notify_all()


class Engine(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        images, containers = self.server.images, self.server.containers
        match re.sub(r"^/v[\d.]+", "", unquote(url.path)).strip("/").split("/"):
            case ["version"]:
                self.reply(200, {"ApiVersion": "1.44"})
            case ["images", *parts, "json"] if (name := "/".join(parts)) in images:
                digest = f"sha256:{hashlib.sha256(name.encode()).hexdigest()}"
                labels = {"Labels": images[name]["labels"]}
                self.reply(200, {"Id": digest, "RepoDigests": [], "Config": labels})
            case ["containers", "json"]:
                self.reply(200, [])
            case ["containers", "create"]:
                self.create(json.loads(body))
            case ["containers", name] if name in containers:
                del containers[name]
                self.reply(204)
            case ["containers", name, action] if name in containers:
                query = parse_qs(url.query)
                streams = [each for each in STREAMS if query.get(each) in (["1"], ["True"])]
                self.act(name, action, streams)
            case _:
                self.reply(404, {"message": f"No such image or container: {url.path}"})

    do_POST = do_DELETE = do_GET

    def create(self, request):
        host = request["HostConfig"]
        if host.get("DeviceRequests") or host.get("Runtime") == "nvidia":
            return self.reply(500, {"message": "could not select a device driver"})
        name = uuid.uuid4().hex
        self.server.containers[name] = Container(self.server.images[request["Image"]], request)
        self.reply(201, {"Id": name})

    def act(self, name, action, streams):
        container = self.server.containers[name]
        match action:
            case "json":
                settings = {"Config": {"Tty": False}, "HostConfig": {"LogConfig": {"Type": "none"}}}
                self.reply(200, {"Id": name, "State": container.state(), **settings})
            case "start" | "stop":
                getattr(container, action)()
                self.reply(204)
            case "wait":
                container.wait()
                self.reply(200, {"StatusCode": container.exit_code})
            case "logs":
                self.reply(200, b"".join(container.frames(streams)))
            case "attach":
                self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nUpgrade: tcp\r\n\r\n")
                self.close_connection = True
                time.sleep(0.3)  # the client drops what arrives together with the headers
                with contextlib.suppress(OSError):
                    for frame in container.frames(streams):
                        self.wfile.write(frame)

    def reply(self, status, content=b""):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with socketserver.ThreadingUnixStreamServer(sys.argv[1], Engine) as server:
        server.daemon_threads = True
        server.images, server.containers = json.loads(Path(sys.argv[2]).read_text()), {}
        server.serve_forever()
