from nephrokit.archive.context import Context
from nephrokit.archive.exchange import import_file


def run(context: Context) -> None:
    import_file(context)
