"""From slides' results and a clinical table to a cohort's statistics."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nephrokit.clinical.headers import AGE, CREATININE, EGFR, PATIENT, SEX, SITE, SLIDE, header_for
from nephrokit.clinical.patients import ADULT_YEARS, ClinicalFile, join, with_egfr
from nephrokit.clinical.sheet import Sheet, as_text
from nephrokit.cohorts import comparisons, radii
from nephrokit.cohorts.findings import Cohort, Questions
from nephrokit.cohorts.pooling import is_amount, pool
from nephrokit.cohorts.regression import regressions, sites_of
from nephrokit.cohorts.report import cohort_files
from nephrokit.cohorts.sources import Measured, gather
from nephrokit.errors import SettingError, TableError
from nephrokit.outputs.bundle import write_bundle
from nephrokit.progress import Progress, silent

__all__ = ["Cohort", "cohort", "study"]

PathLike = str | os.PathLike[str]
MOST_GROUPS, MOST_SITES = 10, 50
ENOUGH_CLUSTERS = 30


def cohort(
    results: PathLike | Iterable[PathLike],
    clinical: PathLike,
    out: PathLike,
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    group: str | None = None,
    colour_by: str | None = None,
    features: Sequence[str] = (),
    errors: str = "robust",
    progress: Progress = silent,
) -> Cohort:
    """Tables, regressions and plots for result folders, tables of slides or Girder folders.

    The keywords are the command line's options, which docs/cohorts.md describes.
    """
    given = [results] if isinstance(results, str | os.PathLike) else list(results)
    questions = Questions(group, colour_by, features, errors)
    table = ClinicalFile(clinical, columns or {}, sheet).read()
    found = study(gather(given, columns or {}, progress), table, questions, progress)
    progress("Writing", 0)
    files = cohort_files(found)
    for path in (Path(each).resolve() for each in (clinical, *given)):
        if path.parent == Path(out).resolve() and path.name in files:
            raise SettingError(f"{path} would be replaced by a result. Choose another --out.")
    return replace(found, notes=found.notes + write_bundle(Path(out), "cohort", files))


def study(
    slides: Sequence[Measured], sheet: Sheet, questions: Questions, progress: Progress
) -> Cohort:
    done = _measured(slides)
    species = _species(done)
    group, colour = _chosen_columns(sheet, questions)
    used = [SITE, AGE, SEX, CREATININE, *filter(None, (group, colour))]
    derives_egfr = species == "human" and {AGE, SEX, CREATININE} <= set(sheet.headers)
    used = [name for name in used if name != EGFR] + [EGFR] * (not derives_egfr)
    joined = join(sheet, [each.slide for each in done], used, group)
    matched, of_slides = (
        [done[n] for n in joined.of_slides.index],
        joined.of_slides.reset_index(drop=True),
    )

    clinical = with_egfr(joined.table) if derives_egfr else joined.table
    measures = pool(pd.DataFrame([each.measures for each in matched], dtype=float), of_slides)
    measures = measures.drop(columns=[*clinical, "slides"], errors="ignore").dropna(
        axis=1, how="all"
    )
    features = _features(measures, questions.features)
    patients = pd.concat([clinical, of_slides.value_counts().rename("slides"), measures], axis=1)
    _require_few_levels(patients, SITE, MOST_SITES)

    progress("Testing", 0)
    described = comparisons.with_male_share(patients)
    traits = list(described.filter([comparisons.MALE_SHARE, AGE, CREATININE, EGFR]))
    tables = {"regressions": regressions(patients, features, questions.errors)}
    tables["table1"], tables["site_pairs"] = comparisons.by_site(described, traits + features)
    if group:
        _require_few_levels(patients, group, MOST_GROUPS)
        grouped = patients.assign(group=patients[group].map(as_text, na_action="ignore"))
        tables["groups"] = comparisons.describe(grouped, features, "group")
        tables["group_pairs"] = comparisons.between_groups(grouped, features, "group")
    tables["patients"] = patients.rename_axis("patient").reset_index()
    names = [each.slide.path.rpartition("/")[2] for each in matched]
    tables["slides"] = pd.DataFrame({"slide": names, "patient": of_slides})
    unmeasured = [(each.slide.path, each.status) for each in slides if each.status != "done"]
    tables["unmatched"] = pd.DataFrame(
        [*unmeasured, *joined.unmatched.to_numpy().tolist()], columns=["name", "reason"]
    )
    notes = joined.notes + _notes(patients, tables["regressions"], questions.errors)
    densities = radii.densities(matched, of_slides, progress)
    colour = colour if colour in patients else None
    return Cohort(
        tables,
        notes,
        species,
        features,
        replace(questions, group=group, colour_by=colour),
        densities,
    )


def _measured(slides: Sequence[Measured]) -> list[Measured]:
    done = [each for each in slides if each.status == "done"]
    if not done:
        statuses = Counter(each.status for each in slides)
        tally = ", ".join(f"{count} {status}" for status, count in statuses.items())
        raise TableError(f"No slide has results ({tally}). Analyse the slides first.")
    for slide, count in Counter(each.slide for each in done if each.slide.path).items():
        if count > 1:
            raise TableError(f"{slide.path} is a duplicate: it has {count} results. Give one.")
    return done


def _species(slides: Sequence[Measured]) -> str:
    first, *others = sorted({each.species for each in slides} - {""}) or ["human"]
    if others:
        raise TableError(f"The results mix {first} and {others[0]} kidney. Give one species.")
    return first


def _chosen_columns(sheet: Sheet, questions: Questions) -> tuple[str | None, str | None]:
    """Those that define the groups and the colours."""
    usual = (name for name in ("group", "diagnosis") if name in sheet.headers)
    group = sheet.column(questions.group, "--group") if questions.group else next(usual, None)
    if group in (SLIDE, PATIENT):
        raise SettingError(f"--group takes a column that patients share, and {group} is an id.")
    if not questions.colour_by:
        return group, next((n for n in (CREATININE, AGE) if n in sheet.headers), None)
    if header_for(questions.colour_by, {}).name == EGFR and CREATININE in sheet.headers:
        return group, EGFR
    return group, sheet.column(questions.colour_by, "--colour-by")


def _features(measures: pd.DataFrame, asked: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys(header_for(name, {}).name for name in asked))
    if unknown := [name for name in names if name not in measures]:
        raise SettingError(
            f"--feature: no slide has {unknown[0]}. They have: {', '.join(measures)}."
        )
    if not len(measures.columns):
        raise TableError("The slides that have a clinical row have no measures.")
    return names or [name for name in measures if not is_amount(name)] or list(measures)


def _require_few_levels(patients: pd.DataFrame, name: str, most: int) -> None:
    if name in patients and (count := patients[name].nunique()) > most:
        raise TableError(
            f"{name} has {count} different values, and at most {most} can be compared. "
            f'Merge some, or leave it out with --column "{name}=other".'
        )


def _notes(patients: pd.DataFrame, fitted: pd.DataFrame, errors: str) -> list[str]:
    notes = []
    if absent := [name for name in (SITE, AGE, SEX, CREATININE) if name not in patients]:
        notes.append(
            f"The clinical table has no {', '.join(absent)}, so the regressions go without. "
            'To name another header, use --column, as in "Centre=site".'
        )
    if EGFR in patients and AGE in patients and (patients[AGE] < ADULT_YEARS).any():
        notes.append("eGFR is derived for adults only.")
    if empty := fitted["p_value"].isna().sum():
        notes.append(
            f"{empty} of {len(fitted)} coefficients are empty: too few patients, or no variation."
        )
    if errors == "cluster" and (sites := sites_of(patients).nunique()) < ENOUGH_CLUSTERS:
        notes.append(f"With {sites} sites, cluster-robust intervals are far too narrow.")
    return notes
