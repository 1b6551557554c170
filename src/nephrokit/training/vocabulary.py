"""What a pixel may be, as a set of bits.

Labels are scarce and partial: a tile marked for arteries says nothing of its tubules. So a pixel
carries every label that it may still have. Labels come in families, and a pixel has one of each:
a structure, a region, and the details that apply if it turns out to be a tubule, say.
"""

from collections.abc import Iterable

_BITS = (1 << n for n in range(31))
PLAIN_STROMA, EMPTY_CAPSULE, TUBULE, ARTERY, VIABLE, SCLEROTIC = (next(_BITS) for _ in range(6))
CORTEX, MEDULLA, OUTSIDE = (next(_BITS) for _ in range(3))
PROXIMAL, DISTAL, ATROPHIC, MUSCULAR, ARTERIOLE = (next(_BITS) for _ in range(5))
TUFT, NO_TUFT, LUMEN, NO_LUMEN, CAPSULE, NO_CAPSULE = (next(_BITS) for _ in range(6))
ANYTHING = next(_BITS) - 1

STROMA = PLAIN_STROMA | EMPTY_CAPSULE
STRUCTURES = STROMA | TUBULE | ARTERY | VIABLE | SCLEROTIC
REGIONS = CORTEX | MEDULLA | OUTSIDE
FAMILIES = (
    STRUCTURES,
    REGIONS,
    PROXIMAL | DISTAL | ATROPHIC,
    MUSCULAR | ARTERIOLE,
    TUFT | NO_TUFT,
    LUMEN | NO_LUMEN,
    CAPSULE | NO_CAPSULE,
)

LABELS = {
    "stroma": STROMA,  # all else: interstitium, veins, capillaries, fat, glass
    "plain_stroma": PLAIN_STROMA,
    "empty_capsule": EMPTY_CAPSULE,  # Bowman's, with no tuft in the section
    "tubule": TUBULE,
    "artery": ARTERY,
    "viable": VIABLE,
    "sclerotic": SCLEROTIC,
    "glomerulus": VIABLE | SCLEROTIC,
    "cortex": CORTEX,
    "medulla": MEDULLA,
    "outside": OUTSIDE,  # tissue that is not parenchyma: fat, capsule, pelvis
    "not_cortex": MEDULLA | OUTSIDE,
    "proximal": PROXIMAL,
    "distal": DISTAL,  # with the loop of Henle and the collecting duct
    "atrophic": ATROPHIC,
    "muscular": MUSCULAR,
    "arteriole": ARTERIOLE,
    "tuft": TUFT,
    "lumen": LUMEN,
    "capsule": CAPSULE,  # the kidney's
}
# A kind is outlined in place of its whole, and a part on top of it.
KINDS = {
    "proximal": "tubule",
    "distal": "tubule",
    "atrophic": "tubule",
    "muscular": "artery",
    "arteriole": "artery",
}
PARTS = {"tuft": "glomerulus", "lumen": "artery", "capsule": "outside"}
WHOLES = KINDS | PARTS

MASK_CODES = {
    1: "viable",
    2: "sclerotic",
    3: "glomerulus",
    4: "tuft",
    5: "tubule",
    6: "proximal",
    7: "distal",
    8: "artery",
    9: "lumen",
    10: "stroma",  # vein
    11: "stroma",  # capillary
    12: "stroma",  # border between tubules
    13: "atrophic",
    14: "muscular",
    15: "arteriole",
    16: "empty_capsule",
    17: "capsule",
}
UNKNOWN_CODE = 255


def bits(names: Iterable[str]) -> int:
    """The union of the named labels. Other names add nothing."""
    union = 0
    for name in names:
        union |= LABELS.get(name, 0)
    return union


def whole_of(name: str) -> str:
    return WHOLES.get(name, name)


def rivals(labels: int) -> int:
    """All the labels that compete with these for a pixel."""
    return sum(family for family in FAMILIES if family & labels)


def left_by(covered: int) -> int:
    """What a pixel may be if no outline of the `covered` labels holds it."""
    if covered & VIABLE:
        covered |= EMPTY_CAPSULE  # whoever looked for glomeruli saw those too
    left = ANYTHING & ~covered | PLAIN_STROMA
    if covered & REGIONS:  # covering the cortex makes the rest cortex
        left = left & ~REGIONS | covered & REGIONS
    return left | ANYTHING ^ rivals(left)
