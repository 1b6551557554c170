"""girder-client, patient with passing faults, and with errors that never show a credential."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import urlsplit

import girder_client
import orjson
import requests
import tenacity

from nephrokit.errors import ArchiveError
from nephrokit.progress import Progress, silent

Resource = dict[str, Any]
"""A file, item, folder, annotation or job, as Girder describes it."""

PATIENCE_S = 90  # enough for a server to restart
TIMEOUTS_S = (10, 900)  # to connect, and for an answer: a large layer takes minutes to store
CHUNK_BYTES = 16_000_000
_HINT = "The address of its API ends in /api/v1."
_PASSING = (None, 429, 502, 503, 504)
_MEANINGS = {
    401: "the token or API key has expired, or lacks a scope",
    403: "access was denied",
    413: "it is larger than the server or its proxy accepts",
}


class Girder(girder_client.GirderClient):
    def __init__(self, api_url: str) -> None:
        super().__init__(apiUrl=api_url)
        self._session = requests.Session()
        self._has_answered = False  # until then, a fault is more likely a wrong address

    def sendRestRequest(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda error: isinstance(error, ArchiveError) and error.status in _PASSING
            ),
            wait=tenacity.wait_exponential(0.25, max=8),
            stop=tenacity.stop_after_delay(PATIENCE_S if self._has_answered else 5),
            reraise=True,
        )
        return retrying(self._send_once, method, path, *args, **options)

    def _send_once(self, method: str, path: str, *args: Any, **options: Any) -> Any:
        host = urlsplit(self.urlBase).netloc.rpartition("@")[2]
        try:
            answer = super().sendRestRequest(method, path, *args, timeout=TIMEOUTS_S, **options)
        except girder_client.HttpError as error:
            raise ArchiveError(
                f"The archive refused {method} {path}: {_reason(error)}", error.status
            ) from None
        except requests.JSONDecodeError:
            raise ArchiveError(f"{host} does not answer as Girder does. {_HINT}", 200) from None
        except requests.RequestException as error:
            cause = type(error).__name__
            raise ArchiveError(f"The archive at {host} cannot be reached ({cause}).") from None
        self._has_answered = True
        return answer

    def exchange(self, method: str, path: str, body: Any = None) -> Any:
        """A request with megabytes of JSON, which girder-client is slow to encode and decode."""
        data = None if body is None else orjson.dumps(body)
        headers = {"Content-Type": "application/json"}
        answer = self.sendRestRequest(method, path, data=data, headers=headers, jsonResp=False)
        return orjson.loads(answer.content)

    def read(self, file: Resource, start: int = 0, length: int | None = None) -> bytes:
        end = min(file["size"], start + (length or file["size"]))
        answer = self.sendRestRequest(
            "GET",
            f"file/{file['_id']}/download",
            headers={"Range": f"bytes={start}-{end - 1}"},
            jsonResp=False,
        )
        if len(answer.content) != end - start:
            raise ArchiveError(f"The archive sent only a part of {file['name']}.")
        return bytes(answer.content)

    def download(self, files: Mapping[Path, Resource], progress: Progress = silent) -> None:
        """In chunks, so that a fault repeats only one."""
        done, total = 0, sum(file["size"] for file in files.values())
        for path, file in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as stream:
                for start in range(0, file["size"], CHUNK_BYTES):
                    done += stream.write(self.read(file, start, CHUNK_BYTES))
                    progress("Fetching files", done / total)

    def upload(self, folder: Resource, name: str, content: bytes, mime_type: str) -> Resource:
        """A new item's file. girder-client would send streams, which cannot be sent again."""
        place = {"parentType": "folder", "parentId": folder["_id"], "name": name}
        state = upload = self.post("file", place | {"size": len(content), "mimeType": mime_type})
        for start in range(0, len(content), CHUNK_BYTES):
            chunk = content[start : start + CHUNK_BYTES]
            position = {"uploadId": upload["_id"], "offset": start}
            state = self.post("file/chunk", position, data=chunk)
        return dict(state)

    def revoke_job_token(self) -> None:
        """The worker logs the token that it makes for each job. A user's own is left alone."""
        with suppress(ArchiveError):
            token = self.get("token/current")
            if token and _is_for_one_job(token):
                self.delete("token/session")


def safe_name(file: Resource) -> str:
    """Girder allows any name; on a disk, it must not lead out of its folder."""
    return PurePosixPath(file["name"]).name.lstrip(".")[-200:] or "file"


def _reason(error: girder_client.HttpError) -> str:
    try:
        said = str(orjson.loads(error.responseText)["message"])[:300]
    except (ValueError, LookupError, TypeError):
        said = f"HTTP {error.status}. {_HINT if error.status in (404, 405) else ''}".strip()
    return f"{_MEANINGS[error.status]} ({said})" if error.status in _MEANINGS else said


def _is_for_one_job(token: Resource) -> bool:
    """A login gives the scope of all that a user may do, and an API key signs its tokens."""
    return "core.user_auth" not in token["scope"] and not token.get("apiKeyId")
