"""One analysis of one slide, from its outlines to the bytes of its files, wherever they go."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import nephrokit
from nephrokit import parallel
from nephrokit.analyses.compartments import segment
from nephrokit.analyses.morphometry import Morphometry, measure
from nephrokit.annotations import Layers
from nephrokit.annotations.layers import make_id
from nephrokit.inference.card import Model
from nephrokit.outputs import files
from nephrokit.outputs.folder import checksum
from nephrokit.outputs.record import OutlineSource, Record, SlideRecord
from nephrokit.outputs.reference import PUBLISHED, Reference
from nephrokit.progress import Progress
from nephrokit.region import Region, parse_region
from nephrokit.settings import Settings
from nephrokit.slides import Slide


@dataclass(frozen=True)
class Products:
    layers: Layers  # with their measures, if they were measured
    morphometry: Morphometry | None
    files: dict[str, bytes]
    record: Record


class Run:
    def __init__(self, slide: Slide, settings: Settings, models: list[Model]) -> None:
        self._slide, self._settings, self._models = slide, settings, models
        self.region = parse_region(settings.region, slide.width_px, slide.height_px)
        self._reference = cast(Reference, settings.reference)  # read by Settings
        self._timings: dict[str, float] = {}

    @property
    def measurement_key(self) -> str:
        own = self._reference != PUBLISHED
        return make_id(self._scope_key, self._reference) if own else self._scope_key

    @property
    def _scope_key(self) -> str:
        region = self.region and self.region.wkt
        return make_id(
            nephrokit.__version__, self._slide.pixel_size, self._settings.species, region
        )

    @property
    def segmentation_key(self) -> str:
        models = [
            (model.card.sha256, model.card.mpp, model.card.decoding) for model in self._models
        ]
        return make_id(self._scope_key, self._slide.fingerprint, models)

    def segment(self, region: Region, progress: Progress) -> Layers:
        return segment(
            self._slide,
            species=self._settings.species,
            region=region,
            models=self._models,
            device=self._settings.device,
            workers=self._settings.workers,
            progress=progress,
        )

    def finish(
        self,
        layers: Layers,
        source: OutlineSource,
        *,
        measuring: bool,
        xml: Collection[str] = (),
        progress: Progress,
    ) -> Products:
        result, contents = self._measure(layers, progress) if measuring else None, {}
        progress("Writing", 0)
        with self.timed("write"):
            if result:
                layers = files.with_measures(layers, result)
                contents = files.morphometry_files(
                    self._slide, layers, result, self._settings.workers, self._reference
                )
            contents |= files.annotation_files(layers, xml)
        return Products(layers, result, contents, self._record(layers, source, result))

    @contextmanager
    def timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._timings[step] = round(time.perf_counter() - start, 3)

    def _measure(self, layers: Layers, progress: Progress) -> Morphometry:
        with self.timed("measure"):
            return measure(
                self._slide,
                layers,
                species=self._settings.species,
                region=self.region,
                workers=self._settings.workers,
                progress=progress,
            )

    def _record(self, layers: Layers, source: OutlineSource, result: Morphometry | None) -> Record:
        settings = self._settings
        return Record(
            nephrokit_version=nephrokit.__version__,
            slide=SlideRecord.of(self._slide),
            pixel_size_um=self._slide.pixel_size,
            settings={
                "species": settings.species,
                "mpp": settings.mpp,
                "region": self.region and self.region.wkt,
                "annotations": {str(file): checksum(Path(file)) for file in settings.annotations},
                "layer_names": dict(settings.layer_names),
                "workers": settings.workers or parallel.usable_cores(),
            },
            device=settings.device,
            models=layers.origin.drawn_by,
            outlines=source,
            segmentation_key=self.segmentation_key,
            measurement_key=self.measurement_key if result else None,
            timings_s=self._timings,
            warnings=list((result or layers).warnings),
        )
