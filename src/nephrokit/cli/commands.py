"""The commands. Each imports what it needs when it runs, so that `--help` is quick."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import nephrokit
from nephrokit.cli import dsa, lab, options, study, terminal
from nephrokit.errors import NephrokitError

app = typer.Typer(
    help="Kidney compartments and morphometry from whole slides. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.add_typer(lab.app)
app.add_typer(study.app)
app.add_typer(dsa.app, name="dsa")


def main() -> None:
    gc.set_threshold(100_000)  # outlines are many small objects, and form no cycles
    try:
        app(study.joined(sys.argv[1:]), prog_name="nephrokit")
    except (NephrokitError, OSError) as error:
        terminal.complain(error)
        sys.exit(1)


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"nephrokit {nephrokit.__version__}")
        raise typer.Exit


@app.command()
def analyze(
    slides: options.Slides,
    out: options.Out,
    species: options.Species = "human",
    mpp: options.Mpp = None,
    region: options.Region = None,
    annotations: options.Annotations = None,
    layer_names: options.LayerNames = None,
    override_mpp: options.OverrideMpp = False,
    models: options.Models = None,
    xml: options.Xml = None,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
    reference: options.Reference = None,
) -> None:
    """Segment, measure and report: the main job."""
    _run("analyze", **locals())


@app.command()
def segment(
    slides: options.Slides,
    out: options.Out,
    species: options.Species = "human",
    mpp: options.Mpp = None,
    region: options.Region = None,
    override_mpp: options.OverrideMpp = False,
    models: options.Models = None,
    xml: options.Xml = None,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    force: options.Force = False,
) -> None:
    """Outline cortex, medulla, glomeruli, tubules and arteries."""
    _run("segment", **locals())


@app.command()
def measure(
    slides: options.Slides,
    out: options.Out,
    annotations: options.Annotations = None,
    layer_names: options.LayerNames = None,
    species: options.Species = "human",
    mpp: options.Mpp = None,
    region: options.Region = None,
    override_mpp: options.OverrideMpp = False,
    models: options.Models = None,
    xml: options.Xml = None,
    device: options.Device = options.DeviceName.AUTO,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    reference: options.Reference = None,
) -> None:
    """Measure outlines: those given, else those in DIR, else new ones."""
    _run("measure", **locals())


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="Such as tubules, or a TOML file.")],
    data: Annotated[Path, typer.Argument(help="A folder of annotated slides or images.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new model's folder.")],
    model: Annotated[str | None, typer.Option(help="Fine-tune this model.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")] = None,
    keep_out: Annotated[float, typer.Option(help="The share of patients kept for scoring.")] = 0.2,
    species: options.Species = "human",
    mpp: options.Mpp = None,
    layer_names: options.LayerNames = None,
    device: options.Device = options.DeviceName.AUTO,
) -> None:
    """Train or fine-tune a model. A stopped run goes on when started again."""
    from nephrokit.annotations.reading import layer_mapping
    from nephrokit.evaluation.study import in_brief

    with terminal.progress_bar() as progress:
        trained = nephrokit.train(
            recipe,
            data,
            out,
            model=model,
            steps=steps,
            keep_out=keep_out,
            species=species,
            mpp=mpp,
            layer_names=layer_mapping(layer_names or []),
            device=device,
            progress=progress,
        )
    terminal.report(in_brief(trained.scores), trained.notes)
    print(f"Saved, with {out / 'training.html'}. Use it with: --model {out}")


@app.command()
def models() -> None:
    """List the shipped models, with their evidence and limits."""
    from nephrokit.inference.card import load_model, shipped_names

    for card in (load_model(name).card for name in shipped_names()):
        print(f"{card.name}: {card.summary}, at {card.mpp:g} um/px")
        for name, evidence in card.evidence.items():
            print(f"  {name}: {evidence.level}. {evidence.detail}")
        print(*(f"  Limit: {limit}" for limit in card.limits), "", sep="\n")


@app.command()
def demo(out: options.Out = Path("nephrokit-demo")) -> None:
    """Draw a synthetic kidney section and analyze it."""
    from nephrokit.demo import run_demo

    print("This section is synthetic: it shows that the pipeline works, not how accurate it is.")
    with terminal.progress_bar() as progress:
        result, drawn = run_demo(out, progress)
    terminal.show(result)
    print(f"\n{'':30}{'drawn':>8}{'found':>8}")
    for name, value in drawn.items():
        print(f"{name:30}{value:8.4g}{result.summary[name] or 0:8.4g}")


@app.command()
def doctor() -> None:
    """Check the install, and the archive at GIRDER_API_URL if that is set."""
    from nephrokit.doctor import examine

    healthy = True
    for subject, ok, detail in examine():
        print(f"{'ok' if ok else 'FAILED':8}{subject}: {detail}", flush=True)
        healthy &= ok
    raise typer.Exit(0 if healthy else 1)


def _run(
    verb: Literal["analyze", "segment", "measure"], slides: list[Path], out: Path, **given: Any
) -> None:
    from nephrokit.annotations.formats import TEXT_ENDINGS
    from nephrokit.annotations.reading import layer_mapping
    from nephrokit.batch import Failure, run_batch
    from nephrokit.settings import Settings

    given["layer_names"] = layer_mapping(given.get("layer_names") or [])
    if given.get("annotations"):  # in `--annotations a.json b.json`, b.json arrives as a slide
        more = [path for path in slides if path.suffix.lower() in TEXT_ENDINGS]
        given["annotations"] += more
        slides = [path for path in slides if path not in more]
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    failures, finished = [], 0
    with terminal.progress_bar() as progress:
        for outcome in run_batch(verb, slides, out, settings, progress):
            if isinstance(outcome, Failure):
                failures.append(outcome.slide.name)
                terminal.complain(outcome)
            else:
                finished += 1
                terminal.show(outcome)
    if failures and finished + len(failures) > 1:
        terminal.errors.print(f"{finished} finished, {len(failures)} failed: {', '.join(failures)}")
    raise typer.Exit(1 if failures else 0)
