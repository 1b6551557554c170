"""The quick method: the tubules model's encoder as it is, our morphometry, and a linear head."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from nephrokit.batch import all_done, each_slide
from nephrokit.cohorts.pooling import is_amount
from nephrokit.errors import require
from nephrokit.inference.card import load_model
from nephrokit.outcomes.describing import by_patient, describe, drawn_by
from nephrokit.outcomes.head import Head, fit_head
from nephrokit.outcomes.questions import Answers
from nephrokit.outcomes.tiles import Encoder, Grid
from nephrokit.progress import Progress
from nephrokit.settings import Settings

TILE_PX = 256
LEAST_MEASURED = 0.5  # the share of patients who must have a measure


class Frozen:
    name = "the shipped tubules model's encoder, frozen"

    def __init__(
        self,
        slides: Sequence[Path],
        patients: Sequence[str],
        out: Path,
        settings: Settings,
        progress: Progress,
    ) -> None:
        self._encoder = kidney_encoder()
        described = all_done(
            each_slide(partial(describe, self._encoder), slides, out, settings, progress)
        )
        image, measures = by_patient(described, patients)
        usual = measures.columns[measures.notna().mean() >= LEAST_MEASURED]
        self.measures = tuple(name for name in usual if not is_amount(name))
        self.measured_by = drawn_by(described)
        self._image, self._measures = image.to_numpy(), measures[list(self.measures)].to_numpy()

    def held_out_logits(
        self, answers: Answers, seen: np.ndarray, unseen: np.ndarray, progress: Progress
    ) -> np.ndarray:
        head = fit_head(self._image[seen], self._measures[seen], answers.of_rows(seen))
        return head.logits(np.hstack([self._image, self._measures])[unseen])

    def fit(self, answers: Answers, progress: Progress) -> tuple[Encoder, Head]:
        return self._encoder, fit_head(self._image, self._measures, answers)


def kidney_encoder() -> Encoder:
    """The network up to the maps that its feature pyramid takes in."""
    require("onnx", advice="pip install onnx")
    import onnx

    model = load_model("tubules")
    whole = onnx.shape_inference.infer_shapes(onnx.load_from_string(model.weights))
    stages = [
        n.input[0] for n in whole.graph.node if n.op_type == "Conv" and ".lateral." in n.input[1]
    ]
    part = onnx.utils.Extractor(whole).extract_model(["pixels"], stages)
    return Encoder(part.SerializeToString(), Grid(TILE_PX, model.card.mpp))
