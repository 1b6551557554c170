"""Runs a model's network in ONNX Runtime."""

import os

import numpy as np

from nephrokit.errors import ModelError, one_line
from nephrokit.inference.card import Model

# These are patient slides. ONNX Runtime reads the variable when it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class OnnxPredictor:
    """Each call uses one core; the engine calls it from as many threads as there are cores."""

    def __init__(self, model: Model) -> None:
        self.mpp = model.card.mpp
        self.decoding = model.card.decoding
        self._session = open_session(model.weights, model.card.name)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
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
