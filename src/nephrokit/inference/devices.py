"""Picks where networks run: on a GPU through torch, or on the CPU through ONNX Runtime."""

import ctypes
from functools import cache
from importlib.util import find_spec

from nephrokit.errors import SettingError
from nephrokit.inference.card import Model
from nephrokit.inference.engine import Predictor
from nephrokit.inference.runtime import OnnxPredictor


def choose_device(name: str) -> str:
    if name not in ("auto", "cpu", "cuda"):
        raise SettingError(f"--device is auto, cpu or cuda, not {name}.")
    if name == "cpu":
        return name
    if (obstacle := _obstacle_to_cuda()) and name == "cuda":
        raise SettingError(f"cuda cannot be used: {obstacle}. Set --device to auto.")
    return "cpu" if obstacle else "cuda"


def predictor_on(device: str, model: Model) -> Predictor:
    device = choose_device(device)
    if device == "cpu" and not model.card.is_panoptic:
        return OnnxPredictor(model)
    from nephrokit.networks.predictor import TorchPredictor

    return TorchPredictor(model, device)


@cache
def _obstacle_to_cuda() -> str | None:
    try:
        ctypes.CDLL("libcuda.so.1")  # asked first, since torch takes seconds to import
    except OSError:
        return "there is no NVIDIA driver"
    if not all(map(find_spec, ("torch", "onnx"))):
        return 'torch is missing (pip install ".[train]", or use the full image)'
    import torch

    try:
        torch.ones(
            1, device="cuda"
        ).sum().item()  # fails on a card that this torch is not built for
    except (AssertionError, RuntimeError):
        return "torch finds no GPU that it can use"
    return None
