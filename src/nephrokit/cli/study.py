"""The commands that work on a study: slides together with a clinical table."""

from pathlib import Path
from typing import Annotated

import typer

import nephrokit
from nephrokit.cli import terminal

app = typer.Typer()

Clinical = Annotated[
    Path, typer.Option(metavar="FILE", help="CSV or a workbook, with a row a slide or patient.")
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="YOURS=OURS", help="Read one of your headers as one of ours."),
]
Sheet = Annotated[str | None, typer.Option(help="Of a clinical workbook with several tables.")]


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
    from nephrokit.clinical.patients import column_mapping

    with terminal.progress_bar() as progress:
        found = nephrokit.cohort(
            results,
            clinical,
            out,
            columns=column_mapping(columns or []),
            sheet=sheet,
            group=group,
            colour_by=colour_by,
            features=features or (),
            errors=errors,
            progress=progress,
        )
    print(out / "cohort.html", *found.account(), sep="\n  ")
