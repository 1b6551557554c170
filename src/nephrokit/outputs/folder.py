"""A slide's result folder: replaced whole or not at all, and never losing a person's work."""

import hashlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from nephrokit.errors import NephrokitError
from nephrokit.outputs.record import FORMAT_VERSION, RECORD_FILE, Record, SlideRecord


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._hidden = "." + hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]
        self._previous = path.with_name(f"{self._hidden}.previous")
        if self._previous.exists() and not path.exists():  # stopped between the two renames
            self._previous.rename(path)
        self.record = self._read_record()

    @classmethod
    def for_slide(cls, out: Path, slide: SlideRecord) -> "ResultFolder":
        """`out/<file name>`, or with a number added if another slide has taken that."""
        numbered = (f"{slide.name} ({n})" for n in itertools.count(2))
        paths = (out / name for name in itertools.chain([slide.name], numbered))
        folders = (cls(path) for path in paths if not path.is_file())
        return next(f for f in folders if not f.record or slide.continues(f.record.slide))

    def is_intact(self, name: str) -> bool:
        file, recorded = self.path / name, self.record.files if self.record else {}
        return file.is_file() and checksum(file) == recorded.get(name)

    def is_edited(self, name: str) -> bool:
        return (self.path / name).is_file() and not self.is_intact(name)

    def publish(
        self, files: Mapping[str, bytes], record: Record, precious: Collection[str] = ()
    ) -> Record:
        """Replace what we wrote before. Edited and `precious` files are kept under other names."""
        for stale in self.path.parent.glob(f"{self._hidden}.*"):
            shutil.rmtree(stale, ignore_errors=True)
        staging = self.path.with_name(f"{self._hidden}.{uuid.uuid4().hex}")
        staging.mkdir(parents=True)
        try:
            kept = self._carry_over(staging, files, precious)
            sums = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
            record = record.model_copy(update={"files": sums, "warnings": record.warnings + kept})
            for name, content in {
                **files,
                RECORD_FILE: record.model_dump_json(indent=2).encode(),
            }.items():
                _write(staging / name, content)
            self._swap_in(staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        self.record = record
        return record

    def _carry_over(
        self, staging: Path, files: Mapping[str, bytes], precious: Collection[str]
    ) -> list[str]:
        ours = {*files, *(self.record.files if self.record else ())}
        notes = []
        for old in sorted(self.path.iterdir()) if self.path.exists() else []:
            if old.name in ours:
                if old.name in precious or not self.is_intact(old.name):
                    name = f"{old.stem}.kept-{checksum(old)[:8]}{old.suffix}"
                    shutil.copy2(old, staging / name)
                    notes.append(f"Your {old.name} is kept as {name}.")
            elif old.is_dir() and not old.is_symlink():
                shutil.copytree(old, staging / old.name, symlinks=True)
            elif old.name != RECORD_FILE:
                shutil.copy2(old, staging / old.name, follow_symlinks=False)
        return notes

    def _swap_in(self, staging: Path) -> None:
        if self.path.exists():
            self.path.rename(self._previous)
        try:
            staging.rename(self.path)
        except BaseException:
            if self._previous.exists():
                self._previous.rename(self.path)
            raise
        shutil.rmtree(self._previous, ignore_errors=True)

    def _read_record(self) -> Record | None:
        """Without a readable record, every file in the folder counts as a person's."""
        try:
            stored = json.loads((self.path / RECORD_FILE).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise NephrokitError(
                    f"{self.path} is from a newer nephrokit. Upgrade, or choose another --out."
                )
            return Record.model_validate(stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None


def _write(file: Path, content: bytes) -> None:
    with file.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
