"""The commands for a lab's own annotations and models."""

from pathlib import Path
from typing import Annotated

import typer

import nephrokit
from nephrokit.cli import options, terminal
from nephrokit.errors import SettingError

app = typer.Typer()


@app.command()
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="IN... OUT", help="Annotation files.")],
    format: Annotated[
        str | None,
        typer.Option(metavar="histomicsui|geojson|aperio|asap", help="By default, OUT's ending."),
    ] = None,
    layer_names: options.LayerNames = None,
    slide: Annotated[Path | None, typer.Option(help="Scale a label mask to this slide.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")] = False,
) -> None:
    """Convert HistomicsUI, QuPath, Aperio, ASAP or Supervisely annotations, or a label mask."""
    from nephrokit.annotations.reading import layer_mapping

    if len(files) < 2:
        raise SettingError("Name the file to read, then the file to write.")
    names = layer_mapping(layer_names or [])
    layers = nephrokit.convert(
        files[:-1], files[-1], format=format, layer_names=names, slide=slide, force=force
    )
    counts = (f"{len(each.outlines):,} in {each.name or '(no name)'}" for each in layers.written())
    terminal.report(f"{files[-1]}: {', '.join(counts) or 'no outlines'}", layers.warnings)


@app.command()
def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A folder of annotated slides, a slide, or a table of ratings.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets the page and the tables.")],
    annotations: Annotated[Path | None, typer.Option(help="The truth, for one slide.")] = None,
    models: Annotated[
        list[Path] | None, typer.Option("--model", help="A model, or `shipped`. Repeatable.")
    ] = None,
    predictions: Annotated[
        list[Path] | None, typer.Option(help="Stored outlines: a file or a folder. Repeatable.")
    ] = None,
    species: options.Species = "human",
    mpp: options.Mpp = None,
    layer_names: options.LayerNames = None,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
) -> None:
    """Score models or stored outlines against the truth, or raters against each other."""
    from nephrokit.annotations.reading import layer_mapping
    from nephrokit.clinical.sheet import WORKBOOK_ENDINGS
    from nephrokit.evaluation.study import in_brief

    if data.suffix.lower() in (".csv", ".tsv", ".txt", *WORKBOOK_ENDINGS):
        agreed = nephrokit.agreement(data, out)
        table = agreed.tables["icc"].round(3).to_string(index=False)
        return terminal.report(f"{out / 'agreement.html'}\n{table}", agreed.notes)
    with terminal.progress_bar() as progress:
        result = nephrokit.evaluate(
            data,
            out,
            annotations=annotations,
            models=models or (),
            predictions=predictions or (),
            species=species,
            mpp=mpp,
            layer_names=layer_mapping(layer_names or []),
            device=device,
            workers=workers,
            progress=progress,
        )
    terminal.report(f"{out / 'evaluation.html'}\n{in_brief(result.scores)}", result.notes)
