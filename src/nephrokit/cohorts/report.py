"""The content of each file in a cohort's folder."""

import pandas as pd

from nephrokit.cohorts import plots
from nephrokit.cohorts.columns import defined
from nephrokit.cohorts.comparisons import COMBINED
from nephrokit.cohorts.findings import Cohort
from nephrokit.outputs.pages import render
from nephrokit.outputs.plots import as_data_url
from nephrokit.outputs.reference import Reference
from nephrokit.outputs.tables import as_csv, as_workbook

PLOTTED = 6
LEAST_FOR_A_RANGE = 3


def cohort_files(cohort: Cohort) -> dict[str, bytes]:
    columns = defined(cohort.tables["patients"])
    return {
        "cohort.html": _page(cohort, columns),
        "cohort.xlsx": as_workbook(cohort.tables, columns, exact=True),
        **{f"{name}.csv": as_csv(table, exact=True) for name, table in cohort.tables.items()},
        "reference.json": _reference(cohort).model_dump_json(indent=2).encode(),
    }


def _reference(cohort: Cohort) -> Reference:
    patients = cohort.tables["patients"]
    return Reference(
        source=f"your own cohort of {len(patients)}",
        species=cohort.species,
        ranges={
            name: (column.mean(), column.std())
            for name, column in patients[cohort.features].items()
            if column.count() >= LEAST_FOR_A_RANGE
        },
    )


def _page(cohort: Cohort, columns: plots.Labels) -> bytes:
    tables = cohort.tables
    pairs = tables["site_pairs"]
    differing = pairs[pairs["p_adjusted"] <= 0.05].groupby(["feature", "second"])["first"]
    return render(
        "cohort.html",
        cohort=cohort,
        columns=columns,
        rows={name: table.to_dict("records") for name, table in tables.items()},
        sites=[site for site in tables["table1"]["site"].unique() if site != COMBINED],
        table1=_by_feature(tables["table1"]),
        differs_from={place: list(sites) for place, sites in differing},
        regressions=_by_feature(tables["regressions"]),
        groups=_by_feature(tables["groups"]) if "groups" in tables else {},
        pictures=_pictures(cohort, columns),
    )


def _by_feature(table: pd.DataFrame) -> dict[str, list[dict[str, object]]]:
    return {name: rows.to_dict("records") for name, rows in table.groupby("feature", sort=False)}


def _pictures(cohort: Cohort, columns: plots.Labels) -> dict[str, str]:
    patients, asked, figures = cohort.tables["patients"].set_index("patient"), cohort.questions, {}
    if cohort.radii:
        colours = patients.get(asked.colour_by, pd.Series(index=patients.index, dtype=float))
        label = columns[asked.colour_by].label if asked.colour_by else ""
        figures["radii"] = plots.radius_distributions(cohort.radii, colours, label)
    if len(best := _strongest(cohort.tables["regressions"])):
        pairs = list(zip(best["feature"], best["term"], strict=True))
        figures["regressions"] = plots.associations(patients, pairs, columns)
    if asked.group and len(best := _strongest(cohort.tables["group_pairs"])):
        pairs = [(feature, "group") for feature in best["feature"]]
        grouped = patients.assign(group=patients[asked.group])
        figures["groups"] = plots.associations(grouped, pairs, columns)
    return {name: as_data_url(figure) for name, figure in figures.items()}


def _strongest(tests: pd.DataFrame) -> pd.DataFrame:
    ranked = tests.dropna(subset="p_value").sort_values("p_value", kind="stable")
    return ranked.drop_duplicates("feature").head(PLOTTED)
