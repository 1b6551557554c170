"""One task on one item: fetch the slide, analyse it, and publish all of the result or none."""

from dataclasses import dataclass, field, replace
from operator import itemgetter

import orjson
import shapely
from shapely import Geometry

import nephrokit
from nephrokit.analyses.compartments import choose_models
from nephrokit.annotations import Layers
from nephrokit.annotations.layers import layer_named, make_id
from nephrokit.archive import receipt, standing
from nephrokit.archive.annotations import SET_ASIDE, Annotations, name_of, run_of, versions
from nephrokit.archive.context import Context
from nephrokit.archive.fetching import fetch_slide
from nephrokit.archive.form import settings_from
from nephrokit.archive.girder import Resource
from nephrokit.archive.results import ResultFiles
from nephrokit.archive.slide_files import main_file
from nephrokit.archive.spec import choices
from nephrokit.errors import AnnotationError
from nephrokit.outputs.record import RECORD_FILE, OutlineSource
from nephrokit.region import Region
from nephrokit.run import Products, Run


@dataclass(frozen=True)
class Outlines:
    """A task's layers. Those that came from the annotations `in_archive` are not posted again."""

    run: Run
    layers: Layers
    source: OutlineSource
    in_archive: list[Resource] = field(default_factory=list)
    is_new: bool = True


class SlideTask:
    def __init__(self, context: Context) -> None:
        self._context, self._girder, self._progress = context, context.girder, context.progress
        self._item = context.writable_item()
        models = [*filter(None, map(context.fetch, ("model", "second_model")))]
        self._settings = replace(settings_from(context.parameters), models=models)
        self._file = main_file(self._girder, self._item)
        self._annotations = Annotations(self._girder, self._item["_id"])
        self._at_start = self._annotations.listed()

    def segment(self) -> Outlines:
        """New outlines, but for the layers that a person has corrected."""
        edited = self._annotations.corrected()
        kept = [] if self._settings.force else edited
        corrections = standing.read_standing(kept, {}) if kept else Layers({})
        made_for = shapely.from_wkt(corrections.origin.region_wkt)
        run = self._start(self._settings.region, *[made_for] * bool(kept))
        with run.timed("outlines"):
            if not (kept and _covers(made_for, run.region)):
                layers = run.segment(run.region, self._progress)
                names = (SET_ASIDE.format(name_of(each)) for each in edited)
                notes = (f'A corrected layer is kept as "{name}".' for name in names)
                return Outlines(run, _noted(layers, *notes), "models")
            # The layers of one set must cover the same part of the slide.
            layers = _corrected(run.segment(made_for, self._progress), corrections)
        note = f"Corrected layers, kept in place of new ones: {', '.join(corrections)}."
        return Outlines(run, _noted(layers, note), "corrected", kept)

    def read_layers(self, drawn_by: str = "anyone") -> Outlines:
        """The layers as they now stand. A slide that has none is segmented first."""
        names = self._settings.layer_names
        if not (standing.chosen(self._at_start, names, "anyone") or names or drawn_by == "others"):
            return self.segment()
        chosen = list(map(self._annotations.load, standing.chosen(self._at_start, names, drawn_by)))
        if not chosen:
            found = ", ".join(f'"{name_of(each)}"' for each in self._at_start) or "none"
            raise AnnotationError(
                f"{self._item['name']} has no kidney layer drawn by {drawn_by}; it has {found}. "
                "Check --drawn-by and --layer."
            )
        layers = standing.read_standing(chosen, names)
        return Outlines(self._start(self._settings.region), layers, "supplied", chosen, False)

    def publish(self, outlines: Outlines, *, measuring: bool = True) -> None:
        layers = _noted(outlines.layers, *self._left_out(outlines))
        made = outlines.run.finish(
            layers, outlines.source, measuring=measuring, progress=self._progress
        )
        made.record.slide.path = f"item/{self._item['_id']}"
        files = made.files | {RECORD_FILE: made.record.model_dump_json(indent=2).encode()}
        all_documents = files.pop("annotations.json")
        kept = {layer_named(name_of(each)) for each in outlines.in_archive}
        documents = orjson.loads(all_documents) if outlines.is_new else []
        documents = [each for each in documents if each["name"] not in kept]

        results = ResultFiles(self._girder, *itemgetter("folderId", "name", "_id")(self._item))
        try:
            results.upload(files, self._progress)
            posted = self._annotations.post(documents, self._progress)
        except BaseException:
            results.withdraw()
            raise
        self._commit(outlines, made, posted, results)

    def _commit(
        self, outlines: Outlines, made: Products, posted: list[Resource], results: ResultFiles
    ) -> None:
        """All that is new has arrived, so the old can go."""
        annotations, kept, layers = self._annotations, outlines.in_archive, self._at_start
        if outlines.is_new:
            annotations.retire(posted, versions(kept))
            layers = [each for each in layers if not run_of(each)]
        if made.morphometry:
            kept = [annotations.add_measures(each, made.layers) for each in kept]
        results.retire()
        summary = results.files.get("summary.csv")
        done = receipt.Receipt(
            task=self._context.task,
            nephrokit_version=nephrokit.__version__,
            parameters=choices(self._context.parameters),
            slide_file=self._file["_id"],
            slide_uploaded=self._file["created"],
            layers=versions([*(a for a in layers if layer_named(name_of(a))), *kept, *posted]),
            folder=results.folder["_id"],
            summary_file=summary["_id"] if summary else None,
        )
        shown = {
            **receipt.headline(made.morphometry.summary if made.morphometry else {}),
            "notes": made.record.warnings,
            "files": results.place,
        }
        self._girder.addMetadataToItem(
            self._item["_id"], {receipt.HEADLINE_KEY: shown, receipt.RECEIPT_KEY: done.model_dump()}
        )
        self._context.log(f"Analysed {self._item['name']} on the {made.record.device} device.")
        for name, value in shown.items():
            self._context.log(f"  {name}: {' '.join(value) if isinstance(value, list) else value}")

    def _start(self, *regions: Region) -> Run:
        slide = fetch_slide(self._context, self._item, self._settings, regions)
        return Run(slide, self._settings, list(choose_models(self._settings.models).values()))

    def _left_out(self, outlines: Outlines) -> list[str]:
        used = versions(outlines.in_archive)
        others = [
            f'"{name_of(each)}"'
            for each in self._at_start
            if each["_id"] not in used and not (outlines.is_new and run_of(each))
        ]
        return [f"Other layers of this slide, not used: {', '.join(others)}."] if others else []


def _noted(layers: Layers, *notes: str) -> Layers:
    return replace(layers, warnings=(*layers.warnings, *notes))


def _covers(region: Geometry | None, other: Geometry | None) -> bool:
    """None is the whole slide."""
    return region is None or bool(other and region.buffer(1).covers(other))


def _corrected(new: Layers, corrections: Layers) -> Layers:
    taken = {outline.id for layer in corrections for outline in corrections[layer]}
    outlines = {
        # An outline that was copied to a corrected layer took its id along.
        layer: [replace(o, id=make_id(o.id)) if o.id in taken else o for o in new[layer]]
        for layer in new
    }
    drawn_by = new.origin.drawn_by | corrections.origin.drawn_by
    return Layers(
        outlines | dict(corrections),
        new.origin.model_copy(update={"drawn_by": drawn_by}),
        (*new.warnings, *corrections.warnings),
    )
