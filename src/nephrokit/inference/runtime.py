"""Runs a model's network in ONNX Runtime."""

import os

import numpy as np

from nephrokit.errors import ModelError, one_line
from nephrokit.inference.card import Model

# These are patient slides. ONNX Runtime reads the variable when it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class ModelPredictor:
    """A model as the engine's predictor. A tile that is too small for it is mirrored outwards."""

    def __init__(self, model: Model) -> None:
        self.mpp, self.decoding, self._side = (
            model.card.mpp,
            model.card.decoding,
            model.card.input_px,
        )

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        if not self._side:
            return self._run(pixels)
        height, width, _ = pixels.shape
        margins = (0, self._side - height), (0, self._side - width), (0, 0)
        return self._run(np.pad(pixels, margins, "symmetric"))[:, :height, :width]

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class OnnxPredictor(ModelPredictor):
    """Each call uses one core; the engine calls it from as many threads as there are cores."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._session = open_session(model.weights, model.card.name)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"pixels": pixels[None]})[0][0])


def open_session(weights: bytes, name: str) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan, and memory, for each tile shape
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base
        raise ModelError(f"{name} cannot be run: {one_line(error)}") from error
