"""Two-stage fine-tuning of Inception v3 for outcomes.

First a new head learns on the frozen network, then the top blocks learn with it. One network
answers all questions, and each stage stops early on patients whom it does not train on.
"""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nephrokit.errors import TrainingError, one_line, require
from nephrokit.networks.weights import export
from nephrokit.outcomes.head import Head
from nephrokit.outcomes.questions import Answers
from nephrokit.outcomes.sampling import Sample, sample_tiles
from nephrokit.outcomes.tiles import CELLS, Encoder, Grid
from nephrokit.outcomes.validation import deal_folds
from nephrokit.progress import Progress
from nephrokit.settings import Settings

require("timm", "train")

import timm  # noqa: E402

PRETRAINED = "inception_v3.tv_in1k"
MPP = 2.0  # a tile then spans the width of a needle core
TUNED_BLOCKS = 2
BATCH, PATIENCE = 8, 3
LEARNING_RATE, MOMENTUM, HEAD_PENALTY, JITTER = 0.001, 0.9, 0.01, 0.1
STOPPING_FOLDS = 5  # one of them tells when to stop


class _Maps(nn.Module):
    """RGB bytes in, the last block's features out."""

    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            source = f"local-dir:{name}" if Path(name).is_dir() else name
            self.backbone = timm.create_model(source, pretrained=True, num_classes=0)
        except Exception as error:  # the hub's client has many kinds
            raise TrainingError(
                f"The encoder {name} cannot be loaded ({one_line(error)}). "
                "Without a network, give the folder of a timm model with --encoder."
            ) from error
        config = timm.data.resolve_model_data_config(self.backbone)
        self.tile_px: int = config["input_size"][-1]
        for key in ("mean", "std"):
            self.register_buffer(key, 255 * torch.tensor(config[key]))

    def forward(self, pixels: Tensor) -> Tensor:
        scaled = (pixels.float() - self.get_buffer("mean")) / self.get_buffer("std")
        return self.backbone.forward_features(scaled.permute(0, 3, 1, 2))  # type: ignore[operator]

    def top_blocks(self) -> list[nn.Parameter]:
        blocks = [found for each in self.backbone.children() if (found := list(each.parameters()))]
        return [parameter for block in blocks[-TUNED_BLOCKS:] for parameter in block]


class Inception:
    measures: tuple[str, ...] = ()
    measured_by: tuple[str, ...] = ()

    def __init__(
        self,
        slides: Sequence[Path],
        patients: Sequence[str],
        settings: Settings,
        encoder: str | None,
        epochs: int,
        progress: Progress,
    ) -> None:
        self.name = f"{Path(encoder or PRETRAINED).name}, fine-tuned"
        # Batch statistics stay as pretrained: a few tiles of one stain would give poor ones.
        self._pretrained = _Maps(encoder or PRETRAINED).eval().requires_grad_(False)
        self._grid = Grid(self._pretrained.tile_px, MPP)
        self._tiles = sample_tiles(slides, patients, self._grid, settings, progress)
        self._device, self._epochs = settings.device, epochs

    def held_out_logits(
        self, answers: Answers, seen: np.ndarray, unseen: np.ndarray, progress: Progress
    ) -> np.ndarray:
        maps, head = self._fine_tune(answers, seen, progress)
        return head.logits(self._by_patient(maps, unseen).cpu().numpy())

    def fit(self, answers: Answers, progress: Progress) -> tuple[Encoder, Head]:
        maps, head = self._fine_tune(answers, np.arange(len(answers.truth)), progress)
        tile = torch.zeros(1, maps.tile_px, maps.tile_px, 3, dtype=torch.uint8)
        return Encoder(export(maps.cpu(), tile, "features").SerializeToString(), self._grid), head

    def _fine_tune(
        self, answers: Answers, rows: np.ndarray, progress: Progress
    ) -> tuple[_Maps, Head]:
        rng, maps = np.random.default_rng(0), copy.deepcopy(self._pretrained).to(self._device)
        stops = deal_folds(answers.truth.iloc[rows], STOPPING_FOLDS) == 0
        learning, stopping = rows[~stops], rows[stops]
        truth, weights = (
            torch.tensor(table.fillna(0).to_numpy(np.float32), device=self._device)
            for table in (answers.truth, answers.weights)
        )
        centre = self._by_patient(maps, learning).mean(dim=0)
        head = nn.Linear(len(centre), truth.shape[1], device=self._device)
        nn.init.zeros_(head.weight)
        yes = ((truth * weights)[learning].sum(dim=0) + 0.5) / (weights[learning].sum(dim=0) + 1)
        head.bias.data = torch.logit(yes)
        both = nn.ModuleList([maps, head])

        def loss(features: Tensor, patients: np.ndarray) -> Tensor:
            each = functional.binary_cross_entropy_with_logits(
                head(features - centre), truth[patients], weights[patients], reduction="sum"
            )
            return each / len(patients)

        def run_stage(title: str, optimizer: torch.optim.Optimizer) -> None:
            def stopping_loss() -> float:
                return loss(self._by_patient(maps, stopping), stopping).item()

            least, best, best_epoch = stopping_loss(), copy.deepcopy(both.state_dict()), -1
            for epoch in range(self._epochs):
                progress(title, epoch / self._epochs)
                for batch in _batches(self._tiles.epoch(learning, rng)):
                    features = self._features(maps, *_augmented(self._tiles, batch, rng))
                    penalty = HEAD_PENALTY * (head.weight.abs().sum() + head.weight.square().sum())
                    optimizer.zero_grad()
                    (loss(features, self._tiles.owners[batch]) + penalty).backward()
                    optimizer.step()
                if (now := stopping_loss()) < least:
                    least, best, best_epoch = now, copy.deepcopy(both.state_dict()), epoch
                elif epoch - best_epoch >= PATIENCE:
                    break
            both.load_state_dict(best)

        run_stage(
            "training the head",
            torch.optim.RMSprop(
                head.parameters(), LEARNING_RATE, alpha=0.9, eps=0.1, momentum=MOMENTUM
            ),
        )
        tuned = [*(each.requires_grad_() for each in maps.top_blocks()), *head.parameters()]
        run_stage("fine-tuning", torch.optim.SGD(tuned, LEARNING_RATE, MOMENTUM))
        mean, slopes, biases = (
            t.detach().cpu().numpy() for t in (centre, head.weight.T, head.bias)
        )
        unlimited = np.full(len(mean), np.inf)
        return maps, Head(mean, -unlimited, unlimited, slopes, biases)

    @torch.no_grad()
    def _by_patient(self, maps: _Maps, patients: np.ndarray) -> Tensor:
        """The mean features of each patient's tissue, as `predict` will find them."""
        tiles, means = self._tiles, []
        for mine in (np.flatnonzero(tiles.owners == patient) for patient in patients):
            features = torch.cat(
                [self._features(maps, tiles.pixels[b], tiles.cover[b]) for b in _batches(mine)]
            )
            tissue = tiles.cover[mine].sum(axis=(1, 2))
            means.append(features.new_tensor(tissue / tissue.sum()) @ features)
        return torch.stack(means)

    def _features(self, maps: _Maps, pixels: np.ndarray, cover: np.ndarray) -> Tensor:
        cells = functional.adaptive_avg_pool2d(
            maps(torch.from_numpy(pixels).to(self._device)), CELLS
        )
        shares = cells.new_tensor(cover / (cover.sum(axis=(1, 2), keepdims=True) + 1e-9))
        return torch.einsum("nchw,nhw->nc", cells, shares)


def _batches(tiles: np.ndarray) -> Iterable[np.ndarray]:
    return np.split(tiles, range(BATCH, len(tiles), BATCH))


def _augmented(
    tiles: Sample, batch: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Turned, flipped, shifted, sheared, zoomed and tinted. The tissue's cover moves along."""
    side, pictures, covers = tiles.pixels.shape[1], [], []
    for n in batch:
        turn = cv2.getRotationMatrix2D(
            (0, 0), rng.uniform(0, 180), 1 + rng.uniform(-JITTER, JITTER)
        )
        shear = np.array([[1, rng.uniform(-JITTER, JITTER)], [0, 1]])
        linear = turn[:, :2] @ shear * rng.choice([-1, 1], 2)
        shift = side * (0.5 + rng.uniform(-JITTER, JITTER, 2) - linear.sum(axis=1) / 2)
        cover = cv2.resize(tiles.cover[n], (side, side), interpolation=cv2.INTER_NEAREST)
        layers = np.dstack([tiles.pixels[n], cover]).astype(np.float32)
        moved = cv2.warpAffine(
            layers, np.column_stack([linear, shift]), (side, side), borderMode=cv2.BORDER_REFLECT
        )
        pictures.append((moved[..., :3] + 255 * rng.uniform(-JITTER, JITTER, 3)).clip(0, 255))
        covers.append(cv2.resize(moved[..., 3], (CELLS, CELLS), interpolation=cv2.INTER_AREA))
    return np.stack(pictures).astype(np.uint8), np.stack(covers)
