"""How long work tells a front end where it stands."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the name of a step and the share of it that is done. Raising from it cancels."""


def silent(step: str, done: float) -> None:
    """The progress callback of callers that want none."""


def titled(progress: Progress, title: str) -> Progress:
    return lambda step, done: progress(f"{title}: {step}", done)
