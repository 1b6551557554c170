"""Builds cohorts with known effects."""

import json

import numpy as np
import pandas as pd

from nephrokit import Layer, Layers
from nephrokit.analyses.summary import summarise

SITE_SHARES, SITE_SDS = (0.54, 0.1, 0.36), (1, 1.6, 0.9)  # as in the reference paper's Table 1


def patients_of(count, rng):
    site = rng.choice(3, count, p=SITE_SHARES)
    return pd.DataFrame(
        {
            "slide": [f"s{n:04}.svs" for n in range(count)],
            "patient": [f"p{n:04}" for n in range(count)],
            "site": np.array(["Davis", "Coimbra", "Seoul"])[site],
            "age": (rng.normal(55, 12, count) + 3 * site).clip(18, 95).round(),
            "sex": rng.choice(["F", "M"], count, p=[0.32, 0.68]),
            "creatinine_mg_dl": (rng.lognormal(0, 0.24, count) - 0.07 * site).round(2),
        }
    )


def noise_by_site(patients, rng):
    """Sites differ in level and spread, and nothing else matters."""
    site = patients["site"].map({"Davis": 0, "Coimbra": 1, "Seoul": 2}).to_numpy()
    return pd.Series(2 * site + rng.normal(0, np.take(SITE_SDS, site)), patients.index)


def objects_of(rng, tubules=60, glomeruli=8, glomerular_radius_um=65):
    counts = {
        Layer.TUBULES: tubules,
        Layer.GLOMERULI: glomeruli,
        Layer.SCLEROTIC: rng.integers(glomeruli // 2 + 1),
        Layer.ARTERIES: tubules // 20,
    }
    layer = np.repeat([each.value for each in counts], list(counts.values()))
    typical = np.repeat([20, glomerular_radius_um, 42, 15], list(counts.values()))
    radius = typical * rng.lognormal(0, 0.2, len(layer))
    deep = (layer == Layer.TUBULES) & (rng.random(len(layer)) < 0.2)
    return pd.DataFrame(
        {
            "id": [f"{n:024x}" for n in range(len(layer))],
            "layer": layer,
            "region": np.where(deep, "medulla", "cortex"),
            "x_px": rng.uniform(0, 3e4, len(layer)),
            "y_px": rng.uniform(0, 3e4, len(layer)),
            "area_um2": np.pi * radius**2,
            "radius_um": radius,
            "perimeter_um": 2 * np.pi * radius,
            "luminal_ratio": np.where(layer == Layer.ARTERIES, rng.random(len(layer)), np.nan),
        }
    ).round(6)


def summary_of(objects, cortex_um2, medulla_um2):
    covered = objects.groupby(["region", "layer"])["area_um2"].sum()
    return summarise(
        objects,
        {"tissue": cortex_um2 + medulla_um2, "cortex": cortex_um2, "medulla": medulla_um2},
        {(r, k): covered.get((r, k.value), 0) for r in ("cortex", "medulla") for k in Layer},
        Layers({layer: [] for layer in Layer}),
    )


def write_result(out, name, objects, rng, **more):
    area_um2 = objects["area_um2"].sum() * rng.uniform(1.3, 1.7)
    folder = out / name
    folder.mkdir(parents=True)
    summary = {"slide": name, **summary_of(objects, area_um2, area_um2 / 5), "species": "human"}
    pd.DataFrame([summary | more]).to_csv(folder / "summary.csv", index=False)
    objects.to_csv(folder / "objects.csv", index=False)
    (folder / "run.json").write_text(json.dumps({"slide": {"name": name, "path": f"/s/{name}"}}))
