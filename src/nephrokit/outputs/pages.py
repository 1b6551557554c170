"""Fills the templates of our pages. Users' text is escaped."""

import math
from typing import Any

import jinja2

import nephrokit


def render(template: str, **values: Any) -> bytes:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("nephrokit", "outputs"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["number"] = _number
    page = environment.get_template(template).render(version=nephrokit.__version__, **values)
    return page.encode()


def _number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
