"""The files of an evaluation, and the pages of it and of a training run."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nephrokit.annotations.formats import WRITTEN
from nephrokit.evaluation.columns import COLUMNS
from nephrokit.evaluation.matching import ERRORS
from nephrokit.evaluation.ratings import Agreement
from nephrokit.evaluation.study import Evaluation
from nephrokit.outputs import plots
from nephrokit.outputs.pages import render
from nephrokit.outputs.tables import as_csv, as_workbook

MOST_PLOTS = 24
_BY_AREA = ["slides", "dice", "iou", "sensitivity", "specificity", "precision", "npv", "mcc"]
_BY_OBJECT = ["f1", "panoptic_quality", "true_objects", "predicted_objects", "matched", *ERRORS]


class Section(NamedTuple):
    heading: str
    remark: str = ""
    table: pd.DataFrame | None = None
    picture: str | None = None


def evaluation_files(evaluation: Evaluation) -> dict[str, bytes]:
    page = _page("Evaluation", evaluation.notes, _sections(evaluation))
    return {"evaluation.html": page, **_table_files("evaluation", evaluation.tables)}


def error_files(evaluation: Evaluation) -> dict[str, bytes]:
    return {
        f"errors of {model} on {slide}".replace("/", " ") + ending: dump(layers)
        for (model, slide), layers in evaluation.errors.items()
        for ending, dump in (WRITTEN["histomicsui"], WRITTEN["geojson"])
    }


def agreement_files(agreement: Agreement) -> dict[str, bytes]:
    remark = (
        "Each subject's difference against its mean, with the bias and the limits of agreement."
    )
    sections = [
        Section("All raters", "Over the subjects that all of them rated.", agreement.tables["icc"]),
        Section("Pairs", table=agreement.tables["pairs"]),
        Section("Bland-Altman plots", remark, picture=plots.as_data_url(_bland_altman(agreement))),
    ]
    page = _page("Agreement between raters", agreement.notes, sections)
    return {"agreement.html": page, **_table_files("agreement", agreement.tables)}


def training_page(
    name: str, losses: pd.DataFrame, evaluation: Evaluation | None, notes: Sequence[str]
) -> bytes:
    figure, [axes] = plots.panels(1, 1, 3)
    for member, own in losses.groupby("member"):
        smooth = own["loss"].rolling(max(1, len(own) // 25), min_periods=1, center=True).mean()
        [line] = axes.plot(own["step"], smooth, label=f"Member {member}")
        axes.plot(own["step"], own["loss"], color=line.get_color(), alpha=0.15, linewidth=0.6)
    axes.set(xlabel="Step", ylabel="Loss", ylim=(0, None))
    curve = Section("Loss", "On the training patches.", picture=plots.as_data_url(figure))
    return _page(
        f"Training of {name}", notes, [*(_sections(evaluation) if evaluation else []), curve]
    )


def _table_files(name: str, tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    each = {f"{title}.csv": as_csv(table) for title, table in tables.items()}
    return {f"{name}.xlsx": as_workbook(tables, COLUMNS), **each}


def _page(title: str, notes: Sequence[str], sections: list[Section]) -> bytes:
    shown = [each for each in sections if each.table is None or len(each.table)]
    return render("sections.html", title=title, notes=notes, sections=shown, columns=COLUMNS)


def _sections(evaluation: Evaluation) -> list[Section]:
    tables, scores = evaluation.tables, evaluation.scores
    scores = pd.concat(rows for _, rows in scores.groupby("class", sort=False))
    objects = scores[scores["true_objects"] + scores["predicted_objects"] > 0]
    few = "With under 6 patients, no difference can reach p = 0.05."
    sections = [
        Section("By area", "Pooled over the slides.", scores[["class", "model", *_BY_AREA]]),
        Section("By object", table=objects[["class", "model", *_BY_OBJECT, "error_rate"]]),
        Section("Overall", table=tables["overall"]),
        Section("Paired tests", f"Wilcoxon's, over patients. {few}", tables["paired_tests"]),
        Section("Bias of the measures", "Predicted less true, over the slides.", tables["bias"]),
    ]
    if len(tables["confusion"]):
        remark = "Each row is a true class, and shows the share of its area by predicted class."
        picture = plots.as_data_url(_confusion(tables["confusion"]))
        sections.append(Section("Confusion", remark, picture=picture))
    return sections


def _confusion(cells: pd.DataFrame) -> Figure:
    models, names = cells.groupby("model", sort=False), cells["class"].unique()
    figure, axes = plots.panels(len(models), 2, 4.6)
    for each, (model, own) in zip(axes, models, strict=True):
        areas = own.pivot(index="class", columns="predicted_class", values="area_um2")
        areas = areas.reindex(index=names, columns=names)
        shares = areas.div(areas.sum(axis=1), axis=0).fillna(0).to_numpy()
        each.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
        for (row, column), share in np.ndenumerate(shares):
            each.text(column, row, f"{share:.2f}", ha="center", va="center")
        labels = [name.replace("_", " ").replace("globally ", "") for name in names]
        each.set_xticks(range(len(names)), labels, rotation=30, ha="right")
        each.set_yticks(range(len(names)), labels)
        each.set_title(plots.plain(str(model)))
    return figure


def _bland_altman(agreement: Agreement) -> Figure:
    pairs = [(m, r, *pair) for m, r in agreement.ratings.items() for pair in combinations(r, 2)]
    limits = agreement.tables["pairs"].reindex(columns=["bias", "limit_low", "limit_high"])
    figure, axes = plots.panels(min(len(pairs), MOST_PLOTS), 3, 3)
    for each, (measure, ratings, one, other), lines in zip(
        axes, pairs, limits.to_numpy(), strict=False
    ):
        each.scatter((ratings[one] + ratings[other]) / 2, ratings[other] - ratings[one], alpha=0.5)
        for height, style in zip(lines, ("-", "--", "--"), strict=True):
            each.axhline(height, color="0.3", linestyle=style, linewidth=1)
        each.set(xlabel=plots.plain(f"Mean {measure}"), title=plots.plain(f"{other} less {one}"))
    return figure
