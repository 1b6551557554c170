"""python -m plugins --list_cli | TASK --xml | TASK [--FLAG VALUE]... SLIDE"""

import json
import sys
from importlib import import_module
from pathlib import Path

SPECS = {
    file.stem: file for file in sorted(Path(__file__).parents[1].glob("slicer_cli_specs/*.xml"))
}


def main(arguments: list[str]) -> int:
    match arguments:
        case ["--list_cli"]:
            print(json.dumps({name: {"type": "python"} for name in SPECS}))
        case [name, "--xml"] if name in SPECS:
            print(SPECS[name].read_text("utf-8"))
        case [name, *rest] if name in SPECS:
            from nephrokit.archive.worker import run_task

            module = import_module(f"plugins.{name}")
            return run_task(name, SPECS[name].read_text("utf-8"), module.run, rest)
        case _:
            print(f"Usage: {__doc__}\nTasks: {', '.join(SPECS)}", file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
