from nephrokit.archive.context import Context
from nephrokit.archive.exchange import export_file


def run(context: Context) -> None:
    export_file(context)
