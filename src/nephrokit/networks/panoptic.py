"""The Panoptic FPN of the reference morphometry paper, in Detectron2, as a network of ours."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from nephrokit.errors import require
from nephrokit.inference.card import Decoding

require("detectron2", advice="micromamba install -c conda-forge detectron2")

from detectron2 import config, model_zoo, modeling  # noqa: E402

THINGS = ("viable", "sclerotic", "tubule", "artery")
STUFF = ("things", "cortex", "medulla", "background")


def configuration() -> config.CfgNode:
    cfg = config.get_cfg()
    cfg.merge_from_file(
        model_zoo.get_config_file("COCO-PanopticSegmentation/panoptic_fpn_R_50_3x.yaml")
    )
    model, anchors = cfg.MODEL, cfg.MODEL.ANCHOR_GENERATOR
    model.DEVICE, model.WEIGHTS = "cpu", ""
    anchors.SIZES = [[32], [64], [128], [256], [512], [1024]]
    anchors.ASPECT_RATIOS = [[0.1, 0.2, 0.33, 0.5, 1, 2, 3, 5, 10]]
    anchors.ANGLES = [[-90, -60, -30, 0, 30, 60, 90]]
    model.RPN.IN_FEATURES = ["p2", "p3", "p4", "p5", "p6", "p6"]
    model.ROI_HEADS.NUM_CLASSES, model.SEM_SEG_HEAD.NUM_CLASSES = len(THINGS), len(STUFF)
    model.ROI_HEADS.BATCH_SIZE_PER_IMAGE, model.ROI_HEADS.SCORE_THRESH_TEST = 64, 0.01
    cfg.INPUT.MIN_SIZE_TEST = 0  # no resizing
    cfg.TEST.DETECTIONS_PER_IMAGE = 200  # a tile of packed tubules can hold over the usual 100
    return cfg


def as_input(pixels: Tensor) -> Tensor:
    """Detectron2 expects BGR, but the published plugin hands it RGB, so its weights expect that."""
    return pixels.permute(2, 0, 1).float()


class Panoptic(nn.Module):
    def __init__(self, decoding: Decoding) -> None:
        super().__init__()
        self.decoding = decoding
        self.body = modeling.build_model(configuration())
        # Its norms are frozen, and made for pretrained weights. Untrained, it would overflow.
        for name, scale in self.body.named_buffers():
            if name.endswith(("stem.conv1.norm.weight", "conv3.norm.weight")):
                scale.fill_(0.02 if "stem" in name else 0.2)

    def forward(self, pixels: Tensor) -> Tensor:
        results = self.body([{"image": as_input(each)} for each in pixels])
        segments = (each["panoptic_seg"] for each in results)
        channels = [
            as_channels(ids.cpu().numpy(), listed, self.decoding) for ids, listed in segments
        ]
        return torch.from_numpy(np.stack(channels))


def as_channels(ids: np.ndarray, segments: list[dict], decoding: Decoding) -> np.ndarray:
    """A segment has its score as its class's probability, and a core away from its neighbours."""
    chances = np.zeros((len(decoding.channels), ids.max() + 1), np.float32)
    for segment in segments:
        name = (THINGS if segment["isthing"] else STUFF)[segment["category_id"]]
        if name in decoding.outlined:
            chances[decoding.classes.index(name), segment["id"]] = segment.get("score", 1)
    channels = chances[:, ids]
    reach = np.ones((2 * round(decoding.rim_px) + 1,) * 2, np.uint8)
    channels[-1] = cv2.morphologyEx(ids.astype(np.uint16), cv2.MORPH_GRADIENT, reach) == 0
    return channels
