from nephrokit.archive.context import Context
from nephrokit.archive.learning import evaluate_model


def run(context: Context) -> None:
    evaluate_model(context)
