"""Repeats the Dockerfile's steps in a folder, with an empty virtual environment as its base."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build/image"


def instructions():
    text = re.sub(r"^#.*\n|\\\n", "", (ROOT / "Dockerfile").read_text(), flags=re.M)
    return [line.split(maxsplit=1) for line in text.splitlines() if line]


def build(target="cpu"):
    """What the engine needs to run the image. Packages stay between builds, as layers would."""
    shutil.rmtree(FOLDER / "opt", ignore_errors=True)
    if not (FOLDER / "base").exists():
        [version] = re.findall(r"FROM python:(\d+\.\d+)", (ROOT / "Dockerfile").read_text())
        python = shutil.which(f"python{version}") or sys.executable
        subprocess.run([python, "-m", "venv", FOLDER / "base"], check=True)
    image = {"env": {"PATH": f"{FOLDER}/base/bin:/usr/bin:/bin"}, "labels": {}}
    stage = None
    for verb, rest in instructions():
        words = shlex.split(rest)
        pairs = dict(word.split("=", 1) for word in words if "=" in word)
        match verb:
            case "FROM" if stage == target:
                break
            case "FROM":
                stage = words[-1]
            case "ENV":
                image["env"] |= {k: v.replace("/opt", f"{FOLDER}/opt") for k, v in pairs.items()}
            case "WORKDIR":
                image["workdir"] = f"{FOLDER}{rest}"
                Path(image["workdir"]).mkdir(parents=True, exist_ok=True)
            case "COPY":
                _copy(words[:-1], Path(image["workdir"], words[-1]))
            case "RUN":
                # The machine's own variables and home say where its packages come from.
                own = {
                    "PATH": image["env"]["PATH"],
                    "PIP_QUIET": "1",
                    "PYTHONDONTWRITEBYTECODE": "",
                }
                subprocess.run(
                    rest, shell=True, check=True, cwd=image["workdir"], env=os.environ | own
                )
            case "ENTRYPOINT":
                image["entrypoint"] = json.loads(rest)
            case "LABEL":
                image["labels"] |= pairs
            case _:
                assert verb in ("USER", "ARG"), f"{verb} is not repeated here"
    (FOLDER / "image.json").write_text(json.dumps(image))
    return image


def last_built():
    return json.loads((FOLDER / "image.json").read_text())


def _copy(sources, target):
    let_in = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), flags=re.M)
    for source in sources:
        assert Path(source).parts[0] in let_in, f".dockerignore keeps {source} out"
        if (ROOT / source).is_dir():
            ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
            shutil.copytree(ROOT / source, target, ignore=ignored, dirs_exist_ok=True)
        else:
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / source, target)
