"""The options that commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DeviceName(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


_ADVANCED = "Advanced"

Slides = Annotated[list[Path], typer.Argument(metavar="SLIDE", help="Slides, or folders of them.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Gets a folder for each slide.")]
Species = Annotated[
    str, typer.Option(metavar="human|mouse|rat", help="Picks size limits and reference ranges.")
]
Mpp = Annotated[float | None, typer.Option(help="Microns per pixel, if the file does not say.")]
Region = Annotated[
    str | None,
    typer.Option(metavar="X,Y,W,H", help="Part of the slide, in pixels; or a polygon's corners."),
]
Annotations = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE...", help="Outlines, in any format that `convert` reads."),
]
LayerNames = Annotated[
    list[str] | None,
    typer.Option("--layer", metavar="YOURS=OURS", help="Read one of your layers as one of ours."),
]
OverrideMpp = Annotated[
    bool,
    typer.Option("--override-mpp", help="Trust --mpp over the file.", rich_help_panel=_ADVANCED),
]
Models = Annotated[
    list[Path] | None,
    typer.Option(
        "--model",
        metavar="FOLDER",
        help="Replaces the shipped model of its role.",
        rich_help_panel=_ADVANCED,
    ),
]
Xml = Annotated[
    list[str] | None,
    typer.Option(metavar="aperio|asap", help="Also write this XML.", rich_help_panel=_ADVANCED),
]
Device = Annotated[DeviceName, typer.Option(help="Where networks run.", rich_help_panel=_ADVANCED)]
Workers = Annotated[
    int | None, typer.Option(help="Cores to use; all by default.", rich_help_panel=_ADVANCED)
]
Scheduler = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS|FILE",
        help="Run on this Dask scheduler's workers.",
        rich_help_panel=_ADVANCED,
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Segment afresh, whatever DIR holds.", rich_help_panel=_ADVANCED),
]
Reference = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A cohort's reference.json, for the report.", rich_help_panel=_ADVANCED
    ),
]
