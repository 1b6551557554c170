"""The trainer. It and the torch form of the network are the only users of torch."""

from importlib.util import find_spec

from nephrokit.errors import TrainingError

if not find_spec("torch"):
    raise TrainingError(
        'Training needs torch. In a clone of nephrokit, run: pip install ".[train]"'
    )
