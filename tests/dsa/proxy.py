"""Stands between a task or client and the archive, to count its traffic or to make trouble."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

HANG_UP, LOSE_THE_ANSWER = "hang up", "lose the answer"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trouble = self.server.trouble(self.command, self.path)
        if trouble == HANG_UP:
            return
        status, content = trouble, b'{"message": "the disk is full"}'
        if not isinstance(trouble, int):
            url = self.server.target + self.path
            answer = requests.request(self.command, url, data=body, headers=dict(self.headers))
            status, content = answer.status_code, answer.content
        self.server.traffic.append((self.command, self.path, len(content)))
        if trouble != LOSE_THE_ANSWER:
            self.send_response(status)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_PUT = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def proxy(stack, trouble=lambda method, path: None):
    """`trouble` may give a status to answer with, HANG_UP or LOSE_THE_ANSWER."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.target, server.trouble, server.traffic = stack.url, trouble, []
        server.api_url = f"http://127.0.0.1:{server.server_port}/api/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def on_post(number, act):
    """Trouble that acts when the task posts its layer of this number, counted from 1."""
    posts = []

    def trouble(method, path):
        if method == "POST" and "/annotation/item/" in path:
            posts.append(path)
            if len(posts) == number:
                return act()

    return trouble
