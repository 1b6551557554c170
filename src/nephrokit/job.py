"""One slide's way from a file to a result folder, doing only what is not yet done."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from nephrokit.annotations import Layers, read_annotations
from nephrokit.errors import AnnotationError
from nephrokit.inference.card import Model
from nephrokit.outputs import files
from nephrokit.outputs.folder import ResultFolder
from nephrokit.outputs.record import OutlineSource, Record, SlideRecord
from nephrokit.progress import Progress
from nephrokit.run import Run
from nephrokit.settings import Settings
from nephrokit.slides import Slide

Verb = Literal["analyze", "segment", "measure"]


@dataclass(frozen=True)
class Result:
    """Where a slide's files are, and its row of summary.csv if it was measured."""

    folder: Path
    record: Record
    summary: dict[str, Any]
    skipped: bool  # they were there already


class Job:
    def __init__(self, slide: Slide, out: Path, settings: Settings, models: list[Model]) -> None:
        self._slide, self._settings = slide, settings
        self._run = Run(slide, settings, models)
        self._folder = ResultFolder.for_slide(out, SlideRecord.of(slide))

    @property
    def slide(self) -> Slide:
        return self._slide

    @property
    def settings(self) -> Settings:
        return self._settings

    def run(self, verb: Verb, progress: Progress) -> Result:
        earlier = self._folder.record if self._can_reuse(verb) else None
        if earlier and self._is_done(verb, earlier):
            return self._result(earlier, skipped=True)
        with self._run.timed("outlines"):
            layers, source = self._outlines(earlier, progress)
        made = self._run.finish(
            layers, source, measuring=verb != "segment", xml=self._xml_formats(), progress=progress
        )
        if earlier:
            made.record.segmentation_key = earlier.segmentation_key
        precious = [] if earlier else self._displaced_corrections(made.files)
        return self._result(self._folder.publish(made.files, made.record, precious), skipped=False)

    def _result(self, record: Record, skipped: bool) -> Result:
        summary = files.read_summary(self._folder.path) if record.measurement_key else {}
        return Result(self._folder.path, record, summary, skipped)

    def _xml_formats(self) -> list[str]:
        """Those asked for, and those written before, which would otherwise go stale."""
        stored = self._folder.record.files if self._folder.record else {}
        return [
            f
            for f, (name, _) in files.XML_FILES.items()
            if f in self._settings.xml or name in stored
        ]

    def _displaced_corrections(self, contents: dict[str, bytes]) -> list[str]:
        """We wrote these files, but from a person's outlines, which may exist nowhere else."""
        if not self._folder.record or self._folder.record.outlines == "models":
            return []
        return [
            name
            for name in self._stored_outlines()
            if (self._folder.path / name).read_bytes() != contents[name]
        ]

    def _can_reuse(self, verb: Verb) -> bool:
        """`measure` takes the stored outlines as they are; the others, if made as now asked."""
        stored, settings = self._folder.record, self._settings
        if not stored or settings.force or settings.annotations or not self._stored_outlines():
            return False
        if verb == "measure" and not settings.models:
            return stored.slide.fingerprint == self._slide.fingerprint
        if verb == "segment" and stored.outlines == "supplied":
            return False
        return stored.segmentation_key == self._run.segmentation_key

    def _is_done(self, verb: Verb, earlier: Record) -> bool:
        wanted = {*earlier.files, *(files.XML_FILES[name][0] for name in self._settings.xml)}
        measured = verb == "segment" or earlier.measurement_key == self._run.measurement_key
        return measured and all(map(self._folder.is_intact, wanted))

    def _stored_outlines(self) -> list[str]:
        """The files that a person has edited, or else the first that is still there."""
        present = [name for name in files.OUTLINE_FILES if (self._folder.path / name).is_file()]
        return list(filter(self._folder.is_edited, present)) or present[:1]

    def _outlines(self, earlier: Record | None, progress: Progress) -> tuple[Layers, OutlineSource]:
        settings = self._settings
        if settings.annotations:
            supplied = read_annotations(
                *settings.annotations, names=settings.layer_names, slide_px=self._slide.size_px
            )
            return supplied, "supplied"
        if earlier:
            return self._reread(earlier)
        return self._run.segment(self._run.region, progress), "models"

    def _reread(self, earlier: Record) -> tuple[Layers, OutlineSource]:
        name, *others = self._stored_outlines()
        if others:
            raise AnnotationError(
                f"Both {name} and {others[0]} in {self._folder.path} were edited. "
                "Name the one to measure with --annotations."
            )
        layers = read_annotations(self._folder.path / name, names=self._settings.layer_names)
        source: OutlineSource = "corrected" if self._folder.is_edited(name) else earlier.outlines
        if source != "models":
            note = f"These are the {source} outlines. `analyze --force` segments the slide afresh."
            layers = replace(layers, warnings=(*layers.warnings, note))
        return layers, source
