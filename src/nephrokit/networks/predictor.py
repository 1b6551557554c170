"""Runs a model's network in torch, for a GPU."""

import threading

import numpy as np
import torch

from nephrokit.inference.card import Model
from nephrokit.inference.runtime import ModelPredictor
from nephrokit.networks.weights import to_torch


class TorchPredictor(ModelPredictor):
    """The engine's threads take turns, so the device holds one tile however many cores feed it."""

    def __init__(self, model: Model, device: str) -> None:
        super().__init__(model)
        self._device, self._network = device, to_torch(model).to(device)
        self._turn = threading.Lock()

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        with self._turn, torch.inference_mode():
            batch = torch.tensor(pixels[None], device=self._device)
            return np.asarray(self._network(batch)[0].cpu())
