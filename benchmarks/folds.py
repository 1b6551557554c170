"""Short trainings that each leave out a whole source and a third of the classed glomeruli.

They start from ImageNet, so that nothing left out was ever seen. To save time they share a first
stage, which leaves out all of it. benchmarks/unseen.py trains and scores them.
"""

from pathlib import Path
from typing import NamedTuple

from truth import DATA, rows

from nephrokit.progress import Progress, silent
from nephrokit.training.recipe import load_recipe
from nephrokit.training.train import train


class Plan(NamedTuple):
    sources: tuple[str, ...]
    shared_steps: int
    own_steps: int


PLANS = {
    "glomeruli": Plan(("tissue/neptune", "tissue/uhn", "fields/ucla"), 1300, 400),
    "tubules": Plan(("tissue/neptune", "fields/ucla"), 700, 250),
}
SCLEROTIC_SLIDES = ("00 01", "02 03 04 06", "05 07")


def crops_of(fold: int) -> list[str]:
    """The viable ones are all from one slide, so only the sclerotic ones are split by slide."""
    crops = [row for row in rows() if row.set == "glomeruli"]
    viable = [row.image for row in crops if "/viable" in row.image]
    return viable[fold::3] + [
        row.image
        for row in crops
        if row.image not in viable and row.group[-2:] in SCLEROTIC_SLIDES[fold].split()
    ]


def train_folds(name: str, out: Path, progress: Progress = silent) -> dict[str, Path]:
    """The model that lacks each source. Those that are in `out` already are kept."""
    plan, recipe = PLANS[name], load_recipe(name)

    def run(folder: Path, left_out: list[str], start: Path | None, **changes: float) -> Path:
        changes |= {"leave_out": (*recipe.leave_out, *left_out)}
        if not (folder / "card.json").exists():
            train(
                recipe.model_copy(update=changes),
                DATA,
                folder,
                model=start,
                score=False,
                progress=progress,
            )
        return folder

    everything = [f"{source}/*" for source in (*plan.sources, "fields/glomeruli")]
    shared = run(
        out / name / "shared", everything, None, steps=plan.shared_steps, learning_rate=0.0015
    )
    return {
        source: run(
            out / name / Path(source).name,
            [f"{source}/*", *crops_of(fold)],
            shared,
            steps=plan.own_steps,
            learning_rate=0.0005,
        )
        for fold, source in enumerate(plan.sources)
    }
