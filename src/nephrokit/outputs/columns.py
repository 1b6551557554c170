"""The definition of every column, for the workbook, the report and the manual."""

from typing import NamedTuple


class Column(NamedTuple):
    label: str
    definition: str


def _statistics() -> dict[str, Column]:
    groups = {
        "glomerular": "viable glomeruli",
        "sclerotic_glomerular": "sclerotic glomeruli",
        "cortical_tubular": "cortical tubules",
        "medullary_tubular": "medullary tubules",
        "arterial": "arteries and arterioles",
    }
    subjects = {
        f"{group}_{measure}": (
            f"{group.replace('_', ' ')} {label}",
            f"{measure} over the {objects}",
        )
        for group, objects in groups.items()
        for measure, label in (("area_um2", "area, µm²"), ("radius_um", "radius, µm"))
    } | {"luminal_ratio": ("luminal ratio", "luminal_ratio over the arteries and arterioles")}
    return {
        f"{prefix}_{name}": Column(f"{short} {label}", f"{statistic} of {subject}")
        for name, (label, subject) in subjects.items()
        for prefix, short, statistic in (
            ("mean", "Mean", "Mean"),
            ("sd", "SD of", "Sample standard deviation"),
        )
    }


def _region(region: str, adjective: str, kinds: dict[str, tuple[str, str]]) -> dict[str, Column]:
    columns = {}
    for plural, (share, objects) in kinds.items():
        columns[f"{share}_share_of_{region}"] = Column(
            f"{share.replace('_', ' ').capitalize()} share of {region}",
            f"Share of the {region}'s area that {objects} cover",
        )
        columns[f"{plural}_per_{adjective}_mm2"] = Column(
            f"{objects.capitalize()} per {adjective} mm²",
            f"Number of {objects} centred in the {region}, over its area",
        )
        if plural in _TUBES:
            columns[f"{adjective}_{plural}"] = Column(
                f"{adjective.capitalize()} {objects}",
                f"Number of {objects} centred in the {region}",
            )
    columns[f"interstitial_share_of_{region}"] = Column(
        f"Interstitial share of {region}",
        f"Share of the {region} that no object covers. It includes capillaries and veins, and is "
        "not a measure of fibrosis",
    )
    return columns


_GLOMERULI = {
    "glomeruli": ("glomerular", "viable glomeruli"),
    "sclerotic_glomeruli": ("sclerotic_glomerular", "sclerotic glomeruli"),
}
_TUBES = {"tubules": ("tubular", "tubules"), "arteries": ("arterial", "arteries and arterioles")}
_TUBULE_KINDS = {
    "proximal": "Proximal tubules",
    "distal": "Distal tubules, loops of Henle and collecting ducts",
    "atrophic": "Atrophic tubules",
    "undefined": "Tubules whose kind is unclear",
}

COLUMNS = {
    "slide": Column("Slide", "The slide's file name"),
    "species": Column("Species", "The species whose size limits were used"),
    "tissue_area_mm2": Column("Tissue, mm²", "All tissue, with fat and capsule"),
    "cortex_area_mm2": Column("Cortex, mm²", "The cortex, with the objects in it"),
    "medulla_area_mm2": Column("Medulla, mm²", "The medulla, with the objects in it"),
    "glomeruli": Column("Viable glomeruli", "Glomeruli not globally sclerotic, except in medulla"),
    "sclerotic_glomeruli": Column(
        "Sclerotic glomeruli", "Globally sclerotic glomeruli, except in medulla"
    ),
    "tubules": Column("Tubules", "Tubular profiles, in any region"),
    "arteries": Column(
        "Arteries and arterioles", "Arterial and arteriolar profiles, in any region"
    ),
    **_region("cortex", "cortical", _GLOMERULI | _TUBES),
    **_region("medulla", "medullary", _TUBES),
    "nephron_profiles_per_mm2": Column(
        "Nephron profiles per mm²", "All glomeruli and tubules, over the area of cortex and medulla"
    ),
    "glomerulus_to_tubule_ratio": Column(
        "Glomerulus to tubule ratio", "Area of viable glomeruli over area of tubules, in the cortex"
    ),
    "glomerulosclerosis_ratio": Column("Glomerulosclerosis ratio", "Sclerotic over all glomeruli"),
    "glomerulosclerosis_ci_low": Column("Its 95% interval, low", "Wilson 95% interval, low end"),
    "glomerulosclerosis_ci_high": Column("Its 95% interval, high", "Wilson 95% interval, high end"),
    **_statistics(),
    "glomerular_volume_um3": Column(
        "Glomerular volume, µm³", "Weibel-Gomez: 1.38 / 1.01 × mean_glomerular_area_um2 ^ 1.5"
    ),
    **{
        f"{kind}_tubules": Column(f"{kind.capitalize()} tubules", f"{definition}, in any region")
        for kind, definition in _TUBULE_KINDS.items()
    },
    "muscular_arteries": Column("Arteries alone", "Of the vessels in arteries, the true arteries"),
    "arterioles": Column("Arterioles alone", "Of the vessels in arteries, the arterioles"),
    "atrophic_share_of_cortical_tubules": Column(
        "Atrophic share of cortical tubules",
        "Area of atrophic tubules over area of all tubules, in the cortex. It is not a Banff score",
    ),
    "mean_tuft_area_um2": Column(
        "Mean tuft area, µm²", "Mean of tuft_area_um2 over the viable glomeruli"
    ),
    "id": Column("Id", "The id of the object's element in the annotations"),
    "layer": Column("Layer", "The object's layer"),
    "region": Column("Region", "Where the object's centre is: cortex, medulla or neither"),
    "section": Column("Section", "The number of a separate piece of tissue, from left to right"),
    "x_px": Column(
        "x", "The centroid's x in level-0 pixels; of a point inside, if that is outside"
    ),
    "y_px": Column("y", "The same point's y, downwards"),
    "area_um2": Column("Area, µm²", "The area of the outline, less its holes"),
    "radius_um": Column("Radius, µm", "The radius of the largest inscribed circle"),
    "perimeter_um": Column("Perimeter, µm", "The length of the outline and of its holes"),
    "lumen_radius_um": Column(
        "Lumen radius, µm",
        "Arteries: the radius of the largest circle in the light part; 0 if closed or filled",
    ),
    "luminal_ratio": Column("Luminal ratio", "Arteries: lumen_radius_um over radius_um"),
    "tuft_area_um2": Column("Tuft area, µm²", "Viable glomeruli: the area that tufts cover"),
    "lumen_area_um2": Column("Lumen area, µm²", "Arteries: the area that outlined lumens cover"),
    "kind": Column(
        "Kind",
        "Tubules: proximal, distal, atrophic. Arteries: artery, arteriole. Unclear: undefined",
    ),
}
