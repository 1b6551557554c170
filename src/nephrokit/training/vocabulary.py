"""What a pixel may be, as a set of bits.

Labels are scarce and partial: a tile marked for arteries says nothing of its tubules. So a pixel
carries every label that it may still have. It has a structure and, apart from that, a region.
"""

STROMA, TUBULE, ARTERY, VIABLE, SCLEROTIC, CORTEX, MEDULLA, OUTSIDE = (1 << n for n in range(8))
STRUCTURES = STROMA | TUBULE | ARTERY | VIABLE | SCLEROTIC
REGIONS = CORTEX | MEDULLA | OUTSIDE
ANYTHING = STRUCTURES | REGIONS

LABELS = {
    "stroma": STROMA,  # all else: interstitium, veins, capillaries, fat, glass
    "tubule": TUBULE,
    "artery": ARTERY,
    "viable": VIABLE,
    "sclerotic": SCLEROTIC,
    "glomerulus": VIABLE | SCLEROTIC,
    "cortex": CORTEX,
    "medulla": MEDULLA,
    "outside": OUTSIDE,  # tissue that is not parenchyma: fat, capsule, pelvis
}

MASK_CODES = {
    1: "viable",
    2: "sclerotic",
    3: "glomerulus",
    4: "glomerulus",  # tuft
    5: "tubule",
    6: "tubule",  # proximal
    7: "tubule",  # distal
    8: "artery",
    9: "artery",  # its lumen
    10: "stroma",  # vein
    11: "stroma",  # capillary
    12: "stroma",  # border between tubules
}
UNKNOWN_CODE = 255


def bits(names: "tuple[str, ...] | list[str]") -> int:
    """The union of the named labels. Other names, such as a part of a structure, add nothing."""
    union = 0
    for name in names:
        union |= LABELS.get(name, 0)
    return union


def family(label: int) -> int:
    """All the labels that compete with this one for a pixel."""
    return STRUCTURES if label & STRUCTURES else REGIONS
