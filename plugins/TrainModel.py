from nephrokit.archive.context import Context
from nephrokit.archive.learning import train_model


def run(context: Context) -> None:
    train_model(context)
