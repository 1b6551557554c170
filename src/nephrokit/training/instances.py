"""Patches as Detectron2 learns from them: a mask for each object, and a map of the rest."""

import cv2
import numpy as np
import torch
from detectron2.structures import BitMasks, Instances
from detectron2.utils.events import EventStorage
from torch import Tensor

from nephrokit.inference.decoding import grow
from nephrokit.networks.panoptic import STUFF, THINGS, as_input
from nephrokit.training.patches import Batch
from nephrokit.training.vocabulary import LABELS, REGIONS, STROMA, STRUCTURES

CORE_DEPTH_PX = 3
_IGNORED = 255
_STUFF_LABELS = {"cortex": "cortex", "medulla": "medulla", "background": "outside"}


def panoptic_loss(network: torch.nn.Module, batch: Batch) -> Tensor:
    patches = zip(batch.pixels, batch.allowed, batch.depth_px, strict=True)
    with EventStorage():  # Detectron2 logs to one
        losses = network.get_submodule("body")([_example(*patch) for patch in patches])
    return torch.stack(list(losses.values())).sum()


def _example(pixels: np.ndarray, allowed: np.ndarray, depth_px: np.ndarray) -> dict[str, object]:
    structure, region = allowed & STRUCTURES, allowed & REGIONS
    stuff = np.full(allowed.shape, _IGNORED)
    is_stroma = structure & ~STROMA == 0
    for name, label in _STUFF_LABELS.items():
        stuff[is_stroma & (region == LABELS[label])] = STUFF.index(name)
    masks, classes = [], []
    for number, name in enumerate(THINGS):
        inside = structure == LABELS[name]
        stuff[inside] = STUFF.index("things")
        count, cores = cv2.connectedComponents((inside & (depth_px > CORE_DEPTH_PX)).view(np.uint8))
        objects = grow(cores, inside, 4 * CORE_DEPTH_PX)
        masks += [objects == n for n in range(1, count)]
        classes += [number] * (count - 1)
    # A detector takes all that has no mask for background, so what is not known is hidden.
    is_known = is_stroma | (stuff == STUFF.index("things"))
    shown = np.where(is_known[..., None], pixels, np.uint8(240))
    bits = BitMasks(torch.from_numpy(np.array(masks, bool).reshape(-1, *allowed.shape)))
    instances = Instances(
        allowed.shape,
        gt_masks=bits,
        gt_boxes=bits.get_bounding_boxes(),
        gt_classes=torch.tensor(classes, dtype=torch.int64),
    )
    image = as_input(torch.from_numpy(shown))
    return {"image": image, "instances": instances, "sem_seg": torch.from_numpy(stuff)}
