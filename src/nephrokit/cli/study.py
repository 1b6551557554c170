"""The commands that work on a study: slides together with a clinical table."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import nephrokit
from nephrokit.cli import options, terminal

app = typer.Typer()
TRAIN_OUTCOME = "train outcome"

Clinical = Annotated[
    Path, typer.Option(metavar="FILE", help="CSV or a workbook, with a row a slide or patient.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="YOURS=OURS", help="Read one of your headers as one of ours."),
]
Sheet = Annotated[str | None, typer.Option(help="Of a clinical workbook with several tables.")]


def joined(arguments: list[str]) -> list[str]:
    """`train outcome` has options of its own, so its two words name one command."""
    is_outcome = arguments[:2] == TRAIN_OUTCOME.split()
    return [TRAIN_OUTCOME, *arguments[2:]] if is_outcome else arguments


@app.command()
def cohort(
    results: Annotated[
        list[str], typer.Argument(help="Result folders, tables of slides, or Girder folders.")
    ],
    clinical: Clinical,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the page and the tables.")],
    columns: Columns = None,
    sheet: Sheet = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare the groups in this column.")
    ] = None,
    colour_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Colours the radii; creatinine by default.")
    ] = None,
    features: Annotated[
        list[str] | None, typer.Option("--feature", metavar="COLUMN", help="Test only these.")
    ] = None,
    errors: Annotated[
        str, typer.Option(metavar="robust|classical|cluster", help="The standard errors.")
    ] = "robust",
) -> None:
    """Tables by site, regressions, group comparisons and plots for a cohort."""
    features = features or []
    found = _call(nephrokit.cohort, **locals())
    print(out / "cohort.html", *found.account(), sep="\n  ")


@app.command(TRAIN_OUTCOME)
def train_outcome(
    slides: options.Slides,
    clinical: Clinical,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model's folder.")],
    method: Annotated[
        str, typer.Option(metavar="quick|inception", help="Frozen features, or fine-tuning.")
    ] = "quick",
    results: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the slides' results; MODEL-results by default."),
    ] = None,
    columns: Columns = None,
    sheet: Sheet = None,
    mpp: options.Mpp = None,
    folds: Annotated[int, typer.Option(help="Of the cross-validation.")] = 5,
    epochs: Annotated[int, typer.Option(help="inception: the most for each stage.")] = 20,
    encoder: Annotated[
        str | None, typer.Option(help="inception: another timm network, by name or folder.")
    ] = None,
    override_mpp: options.OverrideMpp = False,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Learn kidney function and renal survival from slides and a clinical table."""
    trained = _call(nephrokit.train_outcome, **locals())
    shown = ["outcome", "predictor", "patients", "auc", "auc_ci_low", "auc_ci_high", "kappa"]
    print(trained.metrics[shown].round(2).to_string(index=False), *trained.notes, sep="\n")
    print(f"See {out / 'evaluation.html'}. Use it with: nephrokit predict --model {out}")


@app.command()
def predict(
    slides: options.Slides,
    out: options.Out,
    model: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="From `nephrokit train outcome`.")
    ] = None,
    clinical: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also pool the slides of each patient.")
    ] = None,
    columns: Columns = None,
    sheet: Sheet = None,
    mpp: options.Mpp = None,
    region: options.Region = None,
    override_mpp: options.OverrideMpp = False,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Predict outcomes with a model that you trained, and show where they came from."""
    try:
        found = _call(nephrokit.predict, **locals())
    except nephrokit.BatchError as error:
        _show(error.results)
        raise
    _show(found.slides)
    if found.patients is not None:
        print(out / "outcomes_by_patient.csv", *found.notes, sep="\n  ")


def _show(predictions: list[Any]) -> None:
    for each in predictions:
        print(each.folder / "outcomes.html", *each.account(), sep="\n  ")


def _call(verb: Callable[..., Any], columns: list[str] | None, **given: Any) -> Any:
    from nephrokit.clinical.patients import column_mapping

    with terminal.progress_bar() as progress:
        return verb(columns=column_mapping(columns or []), progress=progress, **given)
