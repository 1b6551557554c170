"""The options of a job, which travel together from a front end to the analyses."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from nephrokit.analyses.compartments import ModelChoice
from nephrokit.errors import SettingError
from nephrokit.inference.devices import choose_device
from nephrokit.outputs.files import XML_FILES
from nephrokit.outputs.reference import PUBLISHED, Reference, read_reference
from nephrokit.region import Region
from nephrokit.species import species_named


@dataclass(frozen=True)
class Settings:
    """The command line's options, under the same names. docs/analysis.md describes them."""

    species: str = "human"
    mpp: float | None = None
    override_mpp: bool = False
    region: Region = None
    models: ModelChoice = ()
    annotations: Sequence[str | os.PathLike[str]] = ()
    layer_names: Mapping[str, str] = field(default_factory=dict)
    xml: Sequence[str] = ()
    device: str = "auto"
    workers: int | None = None
    force: bool = False
    scheduler: str | os.PathLike[str] | None = None
    reference: str | os.PathLike[str] | Reference = field(default_factory=lambda: PUBLISHED)

    def __post_init__(self) -> None:
        object.__setattr__(self, "species", species_named(self.species).name)
        for name in ("models", "annotations", "xml"):  # one given where several may be
            if isinstance(value := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, name, (value,))
        if not self.scheduler:  # else each worker chooses its own
            object.__setattr__(self, "device", choose_device(str(self.device)))
        if not isinstance(self.reference, Reference):
            object.__setattr__(self, "reference", read_reference(self.reference, self.species))
        if self.workers is not None and self.workers < 1:
            raise SettingError("--workers must be at least 1.")
        if not set(self.xml) <= set(XML_FILES):
            raise SettingError(f"--xml takes {' or '.join(XML_FILES)}.")
