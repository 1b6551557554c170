"""Draw and review the model-labelled outlines in models/labels.

A field is a box on one image under NEPHROKIT_DATA. It is shown enlarged, and outlines are typed
in the picture's own coordinates, one a line: a class, then x y pairs. `drop N...` removes outlines
by their number in the picture, and `as CLASS N...` changes their class. Each call writes the
picture, with what is saved drawn on it.

    python models/label.py fields/ucla/case01_pas.jpg 200 200 500 500 --picture field.png
    python models/label.py fields/ucla/case01_pas.jpg 200 200 500 500 --picture field.png \
        --save models/labels/human.jsonl --covers tubule artery glomerulus < outlines.txt
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import openslide
from PIL import Image

PICTURE_PX = 1000
COLOURS = {
    "tubule": (0, 255, 0),
    "proximal": (0, 140, 0),
    "distal": (0, 90, 255),
    "atrophic": (255, 255, 255),
    "artery": (255, 0, 0),
    "muscular": (160, 0, 0),
    "arteriole": (255, 110, 60),
    "lumen": (0, 200, 200),
    "tuft": (120, 255, 200),
    "empty_capsule": (190, 130, 0),
    "capsule": (130, 80, 20),
    "viable": (255, 255, 0),
    "sclerotic": (255, 128, 0),
    "glomerulus": (255, 200, 120),
    "stroma": (0, 255, 255),
    "unknown": (0, 0, 0),
    "cortex": (0, 255, 128),
    "medulla": (0, 128, 255),
    "outside": (90, 90, 90),
}
Field = dict[str, Any]


def read_picture(image: Path, box: list[int], zoom: float) -> np.ndarray:
    slide = openslide.open_slide(image)
    level = slide.get_best_level_for_downsample(1 / zoom)
    size = [round(side / slide.level_downsamples[level]) for side in box[2:]]
    pixels = slide.read_region((box[0], box[1]), level, (size[0], size[1])).convert("RGB")
    shown = (round(box[2] * zoom), round(box[3] * zoom))
    return np.array(pixels.resize(shown, Image.Resampling.BICUBIC))


def edit(field: Field, lines: list[str], zoom: float) -> None:
    dropped: set[int] = set()
    for name, *words in (line.replace(",", " ").split() for line in lines if line.strip()):
        if name == "drop":
            dropped.update(map(int, words))
        elif name == "as" and words[0] in COLOURS:
            for number in map(int, words[1:]):
                field["outlines"][number][0] = words[0]
        elif name in COLOURS and len(words) >= 6 and len(words) % 2 == 0:
            points = np.array(words, float).reshape(-1, 2) / zoom + field["box"][:2]
            field["outlines"].append([name, points.round(1).ravel().tolist()])
        else:
            sys.exit(f"Nothing saved: expected a class and x y pairs, got {name} {' '.join(words)}")
    field["outlines"] = [kept for n, kept in enumerate(field["outlines"]) if n not in dropped]


def draw(picture: np.ndarray, field: Field, zoom: float) -> None:
    for number, (name, flat) in enumerate(field["outlines"]):
        points = ((np.reshape(flat, (-1, 2)) - field["box"][:2]) * zoom).round().astype(np.int32)
        cv2.polylines(picture, [points], True, COLOURS[name], 1, cv2.LINE_AA)
        x, y = points.mean(axis=0).astype(int).tolist()
        cv2.putText(picture, str(number), (x - 8, y + 5), 0, 0.55, COLOURS[name], 2, cv2.LINE_AA)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("image", help="path under NEPHROKIT_DATA")
    parser.add_argument("box", type=int, nargs=4, help="x, y, width and height in image pixels")
    parser.add_argument("--picture", type=Path, required=True)
    parser.add_argument("--save", type=Path, help="label file to change from standard input")
    parser.add_argument("--covers", nargs="*", help="classes that are outlined without omission")
    args = parser.parse_args()

    zoom = PICTURE_PX / max(args.box[2:])
    picture = read_picture(Path(os.environ["NEPHROKIT_DATA"], args.image), args.box, zoom)
    if args.save:
        args.save.touch()
        fields = [json.loads(line) for line in args.save.read_text().splitlines()]
        by_place = {(field["image"], *field["box"]): field for field in fields}
        blank = {"image": args.image, "box": args.box, "covers": [], "outlines": []}
        field = by_place.setdefault((args.image, *args.box), blank)
        if args.covers is not None:
            field["covers"] = args.covers
        edit(field, sys.stdin.readlines(), zoom)
        lines = (json.dumps(field, separators=(",", ":")) for field in by_place.values())
        args.save.write_text("\n".join(lines) + "\n")
        draw(picture, field, zoom)
    Image.fromarray(picture).save(args.picture, compress_level=1)
    print(f"{args.picture}: {picture.shape[1]} x {picture.shape[0]}")


if __name__ == "__main__":
    main()
