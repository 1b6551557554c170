"""Builds biopsies in which scar, and nothing else, tells the outcome."""

import cv2
import numpy as np
import pandas as pd
from PIL import Image

COLLAGEN = np.array([105, 140, 195])


def scarred(pixels, where):
    """Fibrous blue in place of the tissue."""
    fibres = cv2.blur(np.random.default_rng(0).normal(0, 60, pixels.shape[:2]), (9, 2))
    return np.where(where[..., None], (COLLAGEN + fibres[..., None]).clip(0, 255), pixels).astype(
        np.uint8
    )


def write_study(folder, fields, patients, side_px, photographs=1, seed=0):
    """A patient's photographs are cut from one field and share a tint, which gives them away."""
    rng, rows = np.random.default_rng(seed), []
    folder.mkdir(parents=True)
    for n, share in enumerate(rng.permutation(np.linspace(0, 0.7, patients))):
        field, tint = fields[rng.integers(len(fields))], rng.uniform(0.92, 1, 3)
        for letter in "abcdef"[:photographs]:
            top, left = (rng.integers(side - side_px + 1) for side in field.shape[:2])
            patches = cv2.resize(rng.random((6, 6)), (side_px, side_px))
            crop = scarred(
                field[top:, left:][:side_px, :side_px], patches < np.quantile(patches, share)
            )
            Image.fromarray((crop * tint).astype(np.uint8)).save(folder / f"p{n:03}_{letter}.png")
        years, seen = np.exp(3 - 5 * share + rng.normal(0, 0.3)), rng.uniform(2, 12)
        rows.append(
            {
                "patient": f"p{n:03}",
                "age": rng.integers(40, 60),
                "sex": rng.choice(["F", "M"]),
                "creatinine_mg_dl": np.exp(3 * share - 0.7 + rng.normal(0, 0.1)),
                "proteinuria_g_day": rng.uniform(0, 7),  # which no image can tell
                "follow_up_years": min(years, seen),
                "event": int(years <= seen),
                "fibrosis_percent": np.clip(100 * share + rng.normal(0, 15), 0, 100).round(),
            }
        )
    return pd.DataFrame(rows).round(2)
