"""Training and evaluation on the reviewed slides of a folder."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import orjson

from nephrokit.annotations import histomicsui
from nephrokit.annotations.layers import make_id
from nephrokit.archive.annotations import Annotations
from nephrokit.archive.cases import reviewed_cases
from nephrokit.archive.context import Context
from nephrokit.archive.form import settings_from
from nephrokit.archive.girder import safe_name
from nephrokit.archive.results import ResultFiles
from nephrokit.archive.seal import Document
from nephrokit.archive.spec import choices
from nephrokit.cases import splitting
from nephrokit.errors import ArchiveError
from nephrokit.evaluation import pages, study
from nephrokit.inference.card import shipped_names
from nephrokit.progress import silent


def train_model(context: Context) -> None:
    """Each run's model gets a folder of its own, since results may rest on an earlier one."""
    from nephrokit.training.recipe import load_recipe
    from nephrokit.training.train import Training

    parameters, settings = context.parameters, settings_from(context.parameters)
    folder = context.writable_folder(parameters["folder"])
    recipe = load_recipe(context.fetch("own_recipe") or parameters["recipe"], parameters["steps"])
    is_like_shipped = recipe.role in shipped_names() and not recipe.architecture
    start = context.fetch("model") or (recipe.role if is_like_shipped else None)
    name = f"{safe_name({'name': recipe.name})} {datetime.now(UTC):%Y-%m-%d %H.%M.%S}"
    training = Training(
        recipe, context.scratch / "trained" / name, start, settings, context.progress
    )
    cases, notes = reviewed_cases(context, folder, settings)
    taught, kept_out = splitting.split(list(cases.values()), parameters["keep_out"])

    key = make_id(choices(parameters), sorted(cases))[:8]
    unfinished = ResultFiles(context.girder, folder["_id"], f"unfinished {key}", folder["_id"], "")
    unfinished.download(training.folder)
    if any(training.folder.glob("checkpoint*.pt")):
        context.log("Going on from a stopped run.")
    try:
        trained = training.on(taught, kept_out, notes)
    except BaseException:
        if checkpoints := _contents(training.folder, "checkpoint*.pt"):
            with suppress(ArchiveError):
                unfinished.replace(checkpoints, silent)
        raise
    results = ResultFiles(context.girder, folder["_id"], name, folder["_id"])
    reports = _contents(training.folder, "*.html") | _contents(training.folder, "*.csv")
    results.replace({"model.zip": trained.as_zip(), **reports}, context.progress)
    unfinished.discard()
    context.log(f"Trained on the {settings.device} device. The model is in {results.place}.")
    _log(context, study.in_brief(trained.scores), trained.notes)


def evaluate_model(context: Context) -> None:
    settings = settings_from(context.parameters)
    folder = context.writable_folder(context.parameters["folder"])
    picked = [*filter(None, map(context.fetch, ("model", "second_model")))]
    shipped = [study.SHIPPED] * (context.parameters["with_shipped"] or not picked)
    candidates = study.named(study.model_candidates([*shipped, *picked]))
    cases, notes = reviewed_cases(context, folder, settings)
    result = study.score(list(cases.values()), candidates, settings, context.progress)
    result.notes.extend(notes)
    results = ResultFiles(
        context.girder,
        folder["_id"],
        f"{folder['name']} evaluation",
        folder["_id"],
        f"{folder['name']} ",
    )
    results.replace(pages.evaluation_files(result), context.progress)

    documents: dict[str, list[Document]] = defaultdict(list)
    for (model, slide), layers in result.errors.items():
        drawn = (each for each in orjson.loads(histomicsui.dump(layers)) if each["elements"])
        documents[slide] += [each | {"name": f"{each['name']} ({model})"} for each in drawn]
    for item_id, case in cases.items():
        Annotations(context.girder, item_id, "errors").replace(documents[case.name])
    context.log(f"The scores are in {results.place}, and the errors are layers on each slide.")
    _log(context, study.in_brief(result.scores), result.notes)


def _contents(folder: Path, pattern: str) -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in sorted(folder.glob(pattern))}


def _log(context: Context, scores: str, notes: list[str]) -> None:
    for line in (scores, *(f"Note: {note}" for note in notes)):
        context.log(line)
