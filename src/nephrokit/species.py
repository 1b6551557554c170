"""What depends on the species: size limits, and the glomeruli to expect."""

from dataclasses import dataclass

from nephrokit.annotations.layers import GLOMERULAR_LAYERS, Layer
from nephrokit.errors import SettingError


@dataclass(frozen=True)
class Species:
    name: str
    least_glomerulus_um2: float
    least_tubule_or_vessel_um2: float
    median_glomerulus_um2: tuple[float, float]  # wide, to catch a wrong species or pixel size

    def least_area_um2(self, layer: Layer) -> float:
        is_glomerulus = layer in GLOMERULAR_LAYERS
        return self.least_glomerulus_um2 if is_glomerulus else self.least_tubule_or_vessel_um2


SPECIES = {
    "human": Species("human", 1500, 200, (7_000, 70_000)),
    "mouse": Species("mouse", 500, 100, (1_200, 8_000)),
    "rat": Species("rat", 500, 100, (3_000, 20_000)),
}


def species_named(name: str) -> Species:
    if species := SPECIES.get(name.strip().lower()):
        return species
    raise SettingError(f'The species "{name}" is not one of {", ".join(SPECIES)}.')
