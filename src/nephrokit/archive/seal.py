"""Tells the layers that a task posted, and nobody has changed, from a person's work.

The seal is a digest of the whole document, and not a date, since a copy or an import of an edited
layer is as new as its creation.
"""

import hashlib
from typing import Any

import orjson

Document = dict[str, Any]
_SEAL = "nephrokit_seal"


def sealed(document: Document, kind: str, run: str) -> Document:
    seal = {"kind": kind, "run": run, "sha256": _digest(document)}
    return document | {"attributes": _attributes(document) | {_SEAL: seal}}


def run_of(document: Document, kind: str) -> str | None:
    """The run that posted a document among layers of this kind, if one did."""
    seal = _seal(document)
    return seal.get("run") if seal.get("kind") == kind else None


def is_seal_of(sealed_document: Document, document: Document) -> bool:
    return _seal(sealed_document).get("sha256") == _digest(document)


def is_intact(document: Document) -> bool:
    return is_seal_of(document, document)


def _attributes(document: Document) -> dict[str, Any]:
    return document.get("attributes") or {}


def _seal(document: Document) -> dict[str, str]:
    seal = _attributes(document).get(_SEAL)
    return seal if isinstance(seal, dict) else {}


def _digest(document: Document) -> str:
    content = document | {
        "attributes": _attributes(document) | {_SEAL: None},
        "elements": sorted(document["elements"], key=lambda element: element["id"]),
    }
    text = orjson.dumps(content, option=orjson.OPT_SORT_KEYS)
    for end in (b",", b"]", b"}"):  # Girder returns 12.0 as 12
        text = text.replace(b".0" + end, end)
    return hashlib.sha256(text).hexdigest()
