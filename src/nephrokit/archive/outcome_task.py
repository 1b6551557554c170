"""A trained outcome model on one item: its files, its heat map and its metadata."""

from nephrokit.analyses.compartments import choose_models
from nephrokit.archive.annotations import Annotations
from nephrokit.archive.context import Context
from nephrokit.archive.fetching import fetch_slide
from nephrokit.archive.form import settings_from
from nephrokit.archive.results import ResultFiles
from nephrokit.archive.slide_files import main_file
from nephrokit.archive.spec import SLIDE
from nephrokit.errors import ModelError, SettingError
from nephrokit.job import Job
from nephrokit.outcomes.model import HOW_TO_TRAIN, MODEL_FILES, OutcomeModel, load_outcome_model
from nephrokit.outcomes.predict import FILES, predict_slide

METADATA_KEY = "nephrokit_outcomes"


def run(context: Context) -> None:
    girder, progress = context.girder, context.progress
    settings = settings_from({"species": "human", **context.parameters})
    item = context.writable_item()
    model = _fetch_model(context)
    mapped = context.parameters["heat_map"].strip() or list(model.card.scores)[-1]
    if mapped not in model.card.scores:
        raise SettingError(f"--heat-map is one of {', '.join(model.card.scores)}, not {mapped}.")
    slide = fetch_slide(context, item, settings)
    job = Job(slide, context.scratch / "out", settings, list(choose_models().values()))
    prediction, heat_map = predict_slide(model, job, progress)

    results = ResultFiles(girder, item["folderId"], f"{item['name']} outcomes", item["_id"])
    annotations = Annotations(girder, item["_id"], f"heat map of {mapped}")
    try:
        results.upload({name: (prediction.folder / name).read_bytes() for name in FILES}, progress)
        posted = annotations.post([heat_map.document(mapped)], progress)
    except BaseException:
        results.withdraw()
        raise
    annotations.retire(posted, ())
    results.retire()
    shown = {name: round(value, 3) for name, value in prediction.outcomes.items() if name != SLIDE}
    girder.addMetadataToItem(item["_id"], {METADATA_KEY: shown | {"files": results.place}})
    for line in (*prediction.account(), f"Files: {results.place}"):
        context.log(line)


def _fetch_model(context: Context) -> OutcomeModel:
    """The user picks one of its files, and the others are beside it."""
    girder, folder = context.girder, context.scratch / "model" / "model"
    if not context.parameters["model"]:
        raise ModelError(HOW_TO_TRAIN)
    picked = girder.getItem(girder.getFile(context.parameters["model"])["itemId"])
    for name in MODEL_FILES:
        if not (item := next(girder.listItem(picked["folderId"], name=name), None)):
            raise ModelError(f"The model's {name} is not beside {picked['name']}. Upload it there.")
        girder.download({folder / name: main_file(girder, item)}, context.progress)
    return load_outcome_model(folder)
