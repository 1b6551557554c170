"""From the headers that people type to our column names and units."""

import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

SLIDE, PATIENT, SITE, AGE, SEX = "slide", "patient", "site", "age", "sex"
CREATININE, EGFR, PROTEINURIA = "creatinine_mg_dl", "egfr", "proteinuria_g_day"
FOLLOW_UP, EVENT, FIBROSIS = "follow_up_years", "event", "fibrosis_percent"

_ID = dict.fromkeys(("", "id", "name", "no", "number", "code"), 1.0)
_YEARS = dict.fromkeys(("years", "year", "yrs", "yr", "y"), 1.0)
_TIME = _YEARS | {"months": 1 / 12, "mo": 1 / 12, "weeks": 7 / 365.25, "days": 1 / 365.25}
_DAILY = {
    mass + day: factor
    for mass, factor in (("g", 1.0), ("mg", 1e-3))
    for day in ("day", "d", "24h", "24hr", "perday")
}
# A header is one of the words, then one of the endings, which gives the factor to our unit.
_KNOWN: dict[str, tuple[str, dict[str, float]]] = {
    SLIDE: ("slide slides slidefile file image wsi", _ID),
    PATIENT: ("patient subject donor participant animal", _ID),
    SITE: ("site institution center centre hospital", _ID),
    AGE: ("age ageatbiopsy", {"": 1.0} | _TIME),
    SEX: ("sex gender", dict.fromkeys(("", "fm", "mf"), 1.0)),
    CREATININE: (
        "creatinine serumcreatinine scr creat",
        {"": 1.0, "mgdl": 1.0, "mgl": 0.1, "umoll": 1 / 88.4, "mmoll": 1000 / 88.4},
    ),
    EGFR: ("egfr", dict.fromkeys(("", "mlmin", "mlmin173m2"), 1.0)),
    PROTEINURIA: ("proteinuria urineprotein", _DAILY),
    FOLLOW_UP: ("followup followuptime", _TIME),
    EVENT: ("event", {"": 1.0}),
    FIBROSIS: ("fibrosis fibrosisscore interstitialfibrosis", {"percent": 1.0, "pct": 1.0}),
}
CLINICAL = tuple(_KNOWN)
_FORMS = {
    word + joint + ending: (name, factor)
    for name, (words, endings) in _KNOWN.items()
    for word in words.split()
    for ending, factor in endings.items()
    for joint in ("", "in")
}


class Header(NamedTuple):
    typed: str
    name: str
    factor: float = 1.0  # from the column's unit to ours


def header_for(typed: str, mapping: Mapping[str, str]) -> Header:
    """`mapping` renames headers. One that we do not know becomes lower case with underscores."""
    name = snake_case(typed)
    name = next((snake_case(b) for a, b in mapping.items() if snake_case(a) == name), name)
    return Header(typed, *_FORMS.get(name.replace("_", ""), (name, 1.0)))


def factor_for(name: str, unit: str) -> float | None:
    """For a unit that was typed after a number."""
    endings = _KNOWN[name][1] if name in _KNOWN else {}
    letters = snake_case(unit).replace("_", "")
    return endings.get(letters) if letters else None


def snake_case(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    return "_".join(re.findall(r"[^\W_]+", text.replace("%", " percent ")))
