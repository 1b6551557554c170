"""A cohort's plots."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from pandas.api.types import is_numeric_dtype

from nephrokit.clinical.sheet import as_text
from nephrokit.cohorts.radii import RADII_UM
from nephrokit.outputs.columns import Column
from nephrokit.outputs.plots import panels, plain

Labels = Mapping[str, Column]


def radius_distributions(
    radii: Mapping[str, pd.DataFrame], colours: pd.Series, label: str
) -> Figure:
    """A line a patient. One whose value is unknown is grey."""
    levels = None
    if not is_numeric_dtype(colours):
        codes, levels = pd.factorize(colours, sort=True)
        colours = pd.Series(codes, colours.index).where(codes >= 0)
    figure, axes = panels(len(radii), len(radii), 3.4)
    scale = Normalize(colours.min(), colours.max()) if colours.count() else Normalize(0, 1)
    for each, (kind, densities) in zip(axes, radii.items(), strict=True):
        shown = RADII_UM[densities.mean().to_numpy() > 1e-4].max() >= RADII_UM
        curves = [np.column_stack([RADII_UM, row])[shown] for row in densities.to_numpy()]
        lines = LineCollection(curves, array=colours[densities.index], norm=scale, linewidths=1)
        lines.set_cmap(lines.get_cmap().with_extremes(bad="0.6"))
        lines.set_alpha(float(np.clip(8 / len(curves) ** 0.5, 0.2, 0.9)))
        each.add_collection(lines)
        top = 1.3 * densities.max(axis=1).quantile(0.95)  # three like radii make a spike
        each.set(title=kind, xlabel="Radius, µm", xlim=(0, RADII_UM[shown][-1]), ylim=(0, top))
    axes[0].set_ylabel("Density, per µm")
    if colours.count():
        bar = figure.colorbar(lines, ax=axes, label=plain(label))
        if levels is not None:
            bar.set_ticks(range(len(levels)), labels=list(map(plain, levels)))
    return figure


def associations(
    patients: pd.DataFrame, pairs: Sequence[tuple[str, str]], labels: Labels
) -> Figure:
    """Features against terms or groups, with a dot a patient."""
    figure, axes = panels(len(pairs), 3, 2.9)
    jitter = np.random.default_rng(0)
    for each, (feature, across) in zip(axes, pairs, strict=True):
        x, y = (column for _, column in patients[[across, feature]].dropna().items())
        if is_numeric_dtype(x) and across != "group":
            each.scatter(x, y, 10, alpha=0.6)
            each.set_xlabel(plain(labels[across].label))
        else:
            places, levels = pd.factorize(x.map(as_text), sort=True)
            each.scatter(places + jitter.uniform(-0.15, 0.15, len(y)), y, 10, alpha=0.6)
            ticks = np.arange(len(levels))
            each.hlines(y.groupby(places).mean(), ticks - 0.3, ticks + 0.3, "black")
            each.set_xticks(ticks, [plain(textwrap.fill(level, 12)) for level in levels])
        each.set_title(plain(textwrap.fill(labels[feature].label, 38)), fontsize=10)
    return figure
