"""One trainer for every recipe."""

from nephrokit.errors import require

require("torch", "train")
