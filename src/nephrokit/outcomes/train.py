"""From slides and a clinical table to a cross-validated outcome model."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from nephrokit.clinical.headers import FIBROSIS
from nephrokit.clinical.matching import Named
from nephrokit.clinical.patients import ClinicalFile, join, left_out, with_egfr
from nephrokit.errors import SettingError, TrainingError
from nephrokit.inference.card import CARD_FILE
from nephrokit.outcomes import scoring
from nephrokit.outcomes.evaluation import evaluation_files
from nephrokit.outcomes.frozen import Frozen
from nephrokit.outcomes.head import Head
from nephrokit.outcomes.model import OutcomeCard, OutcomeModel, Score
from nephrokit.outcomes.questions import LEAST_OF_EACH, QUESTIONS, USED_COLUMNS, Answers
from nephrokit.outcomes.tiles import Encoder
from nephrokit.outcomes.validation import cross_validate, deal_folds, from_fibrosis
from nephrokit.outputs.bundle import write_bundle
from nephrokit.outputs.tables import as_csv
from nephrokit.progress import Progress, silent, titled
from nephrokit.settings import Settings
from nephrokit.slides import find_slides
from nephrokit.slides.slide import fingerprint_of

PathLike = str | os.PathLike[str]


class Method(Protocol):
    """It holds the patients' tissue, in the order of their ids."""

    name: str
    measures: tuple[str, ...]
    measured_by: tuple[str, ...]

    def held_out_logits(
        self, answers: Answers, seen: np.ndarray, unseen: np.ndarray, progress: Progress
    ) -> np.ndarray: ...

    def fit(self, answers: Answers, progress: Progress) -> tuple[Encoder, Head]: ...


@dataclass(frozen=True)
class TrainedOutcomes:
    model: OutcomeModel
    metrics: pd.DataFrame
    held_out: pd.DataFrame
    notes: list[str]


def train_outcome(
    slides: PathLike | Iterable[PathLike],
    clinical: PathLike,
    out: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    results: PathLike | None = None,
    method: str = "quick",
    folds: int = 5,
    encoder: str | None = None,
    epochs: int = 20,
    progress: Progress = silent,
    **settings: Any,
) -> TrainedOutcomes:
    """Learn every outcome that the table gives, and cross-validate by patient.

    What names patients goes to `results`, which is `<out>-results` by default, and not into the
    model. The other keywords are the command line's options, which docs/outcomes.md describes.
    """
    out, shared = Path(out), Settings(**settings)
    results = Path(results or f"{out.resolve()}-results")
    _check(out, method, folds, encoder, epochs)
    if shared.scheduler and method != "quick":
        raise SettingError("Fine-tuning runs on one machine. Leave out --scheduler.")
    paths = find_slides([slides] if isinstance(slides, str | os.PathLike) else slides)
    table = ClinicalFile(clinical, columns or {}, sheet).read()
    joined = join(table, [Named(str(path.absolute())) for path in paths], USED_COLUMNS)
    answers = _answers(joined.table, folds)
    paths, patients = [paths[n] for n in joined.of_slides.index], joined.of_slides.tolist()
    _refuse_shared_slides(paths, patients)

    learner: Method
    if method == "quick":
        learner = Frozen(paths, patients, results, shared, progress)
    else:
        from nephrokit.training.inception import Inception

        learner = Inception(paths, patients, shared, encoder, epochs, progress)
    dealt = deal_folds(answers.truth, folds)
    predictions = {scoring.MODEL: cross_validate(learner.held_out_logits, answers, dealt, progress)}
    fibrosis = joined.table.reindex(columns=[FIBROSIS])[FIBROSIS]
    if fibrosis.count() >= 2 * LEAST_OF_EACH:
        baseline = from_fibrosis(fibrosis.to_numpy())
        predictions[scoring.BASELINE] = cross_validate(baseline, answers, dealt, silent)
    metrics = scoring.metrics(answers, predictions)
    model = _final_model(learner, method, answers, metrics, progress)

    notes = joined.notes + _notes(answers, scoring.BASELINE in predictions)
    held_out = _held_out(answers, predictions, dealt)
    files = model.files() | evaluation_files(model.card, answers, predictions, metrics, notes)
    notes += left_out(joined.unmatched) + write_bundle(out, "model", files)
    owners = pd.DataFrame({"slide": list(map(str, paths)), "patient": patients})
    private = {"held_out.csv": as_csv(held_out), "training_slides.csv": as_csv(owners)}
    notes += write_bundle(results, "training", private)
    return TrainedOutcomes(model, metrics, held_out, notes)


def _check(out: Path, method: str, folds: int, encoder: str | None, epochs: int) -> None:
    if method not in ("quick", "inception"):
        raise SettingError(f"--method is quick or inception, not {method}.")
    if encoder and method == "quick":
        raise SettingError("--encoder is for --method inception.")
    if folds < 2 or epochs < 1:
        raise SettingError("--folds must be at least 2, and --epochs at least 1.")
    if out.is_file() or (out / CARD_FILE).exists():
        raise SettingError(f"{out} holds a model or is a file. Delete it, or choose another --out.")


def _answers(patients: pd.DataFrame, folds: int) -> Answers:
    answers = Answers.of(with_egfr(patients)).modelled()
    if not answers.learnable:
        raise TrainingError(
            f"None of the outcomes has {LEAST_OF_EACH} patients with it and {LEAST_OF_EACH} "
            f"without, among these {len(patients)}. They come from creatinine_mg_dl with age and "
            "sex, proteinuria_g_day, and follow_up_years with event. "
            f"Of those, the table has: {', '.join(patients) or 'none'}."
        )
    if folds > len(patients):
        raise SettingError(f"--folds cannot be more than the {len(patients)} patients.")
    return answers


def _refuse_shared_slides(paths: Sequence[Path], patients: Sequence[str]) -> None:
    """A copy under two patients would be on both sides of a fold."""
    first: dict[str, int] = {}
    for n, path in enumerate(paths):
        other = first.setdefault(fingerprint_of(path), n)
        if patients[other] != patients[n]:
            raise TrainingError(f"{path} is a copy of {paths[other]}, but of another patient.")


def _final_model(
    learner: Method, method: str, answers: Answers, metrics: pd.DataFrame, progress: Progress
) -> OutcomeModel:
    encoder, head = learner.fit(answers, titled(progress, "All patients"))
    ours = metrics[metrics["predictor"] == scoring.MODEL].set_index("outcome")
    card = OutcomeCard(
        method=method,
        encoder=learner.name,
        tile_px=encoder.grid.tile_px,
        mpp=encoder.grid.mpp,
        questions=tuple(answers.truth),
        measures=learner.measures,
        measured_by=learner.measured_by,
        patients=len(answers.truth),
        scores={
            name: Score(**ours.loc[name, list(Score.model_fields)]) for name in answers.learnable
        },
    )
    return OutcomeModel(card, encoder, head)


def _held_out(
    answers: Answers, predictions: dict[str, pd.DataFrame], folds: np.ndarray
) -> pd.DataFrame:
    parts = {"truth": answers.truth, "weight": answers.weights}
    parts |= {name.replace(" ", "_"): table for name, table in predictions.items()}
    stacked = {
        name: table[answers.learnable].rename_axis(columns="outcome").stack(future_stack=True)
        for name, table in parts.items()
    }
    table = pd.DataFrame(stacked).reset_index()
    table.insert(1, "fold", np.repeat(folds + 1, len(answers.learnable)))
    return table


def _notes(answers: Answers, has_baseline: bool) -> list[str]:
    notes = []
    if rare := [name for name in QUESTIONS if name not in answers.learnable]:
        notes.append(
            f"Not learned, for want of {LEAST_OF_EACH} patients with each answer: "
            f"{', '.join(rare)}."
        )
    if not has_baseline:
        notes.append(f"There is no baseline: too few patients have a {FIBROSIS}.")
    return notes
