"""The page and tables that say how good an outcome model is. They name no patient."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nephrokit.outcomes.columns import OUTCOME_COLUMNS
from nephrokit.outcomes.model import OutcomeCard
from nephrokit.outcomes.questions import STAGE, Answers
from nephrokit.outcomes.scoring import BASELINE, MODEL, Scored, confusion
from nephrokit.outputs.pages import render
from nephrokit.outputs.plots import as_data_url, panels
from nephrokit.outputs.tables import as_csv, as_workbook

_COLOURS = {MODEL: "#1f5fa8", BASELINE: "#d98200"}


def evaluation_files(
    card: OutcomeCard,
    answers: Answers,
    predictions: dict[str, pd.DataFrame],
    metrics: pd.DataFrame,
    notes: list[str],
) -> dict[str, bytes]:
    pictures = {
        outcome: as_data_url(_figure(answers, {name: predictions[name] for name in names}, outcome))
        for outcome, names in metrics.groupby("outcome", sort=False)["predictor"]
    }
    page = render(
        "outcome_model.html",
        card=card,
        rows=metrics.to_dict("records"),
        pictures=pictures,
        columns=OUTCOME_COLUMNS,
        notes=notes,
    )
    return {
        "evaluation.html": page,
        "metrics.csv": as_csv(metrics),
        "metrics.xlsx": as_workbook({"metrics": metrics}, OUTCOME_COLUMNS),
    }


def _figure(answers: Answers, predictions: dict[str, pd.DataFrame], outcome: str) -> Figure:
    curves = 0 if outcome == STAGE else 2
    figure, axes = panels(curves + len(predictions), 4, 2.7)
    figure.set_layout_engine(None)  # it would take longer than all the drawing
    figure.subplots_adjust(0.06, 0.18, 0.99, 0.89, wspace=0.35)
    for matrix, (predictor, predicted) in zip(axes[curves:], predictions.items(), strict=True):
        _draw_matrix(matrix, confusion(answers, predicted, outcome), predictor)
        if curves:
            scored, colour = Scored.of(answers, predicted, outcome), _COLOURS[predictor]
            axes[0].plot(*scored.roc(scored.weights), color=colour, label=predictor, clip_on=False)
            axes[1].plot(*scored.calibration(), "o-", color=colour, clip_on=False)
    if curves:
        axes[0].set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
        axes[0].legend(loc="lower right", frameon=False)
        axes[1].set(title="Calibration", xlabel="Predicted", ylabel="Observed")
    for each in axes[:curves]:
        each.plot([0, 1], [0, 1], ":", color="0.6")
        each.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return figure


def _draw_matrix(axes: Axes, matrix: np.ndarray, predictor: str) -> None:
    axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1.8 * matrix.max())
    for (row, column), count in np.ndenumerate(matrix):
        axes.text(column, row, f"{round(count, 1):g}", ha="center", va="center")
    classes = ["no", "yes"] if len(matrix) == 2 else list("12345")
    axes.set_xticks(range(len(matrix)), classes)
    axes.set_yticks(range(len(matrix)), classes)
    axes.set(title=predictor.capitalize(), xlabel="Predicted", ylabel="True")
