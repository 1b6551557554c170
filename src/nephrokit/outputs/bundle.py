"""Writes a set of files into a folder that may hold others, and never loses a person's work."""

import hashlib
import json
import uuid
from collections.abc import Mapping
from pathlib import Path


def write_bundle(folder: Path, name: str, files: Mapping[str, bytes]) -> list[str]:
    """Replace the bundle of this name. Returns a note for each edited file that was set aside."""
    folder.mkdir(parents=True, exist_ok=True)
    ledger = folder / f".{name}.sha256.json"
    written = json.loads(ledger.read_bytes()) if ledger.is_file() else {}
    sums = {file: _sha256(content) for file, content in files.items()}
    notes = []
    for old in sorted(folder.iterdir()):
        if old.name in sums | written:
            found = _sha256(old.read_bytes())
            if found not in (written.get(old.name), sums.get(old.name)):
                kept = old.rename(old.with_stem(f"{old.stem}.kept-{found[:8]}"))
                notes.append(f"Your {old.name} is kept as {kept.name}.")
            elif old.name not in files:
                old.unlink()
    for file, content in {**files, ledger.name: json.dumps(sums).encode()}.items():
        write_whole(folder / file, content)
    return notes


def write_whole(file: Path, content: bytes) -> None:
    """The file is never seen half written."""
    staged = file.with_name(f".{uuid.uuid4().hex}")
    try:
        staged.write_bytes(content)
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
