"""The networks in torch, for training and for a GPU. The default install has no torch."""

from nephrokit.errors import require

require("torch", "train")
