"""A task's Slicer CLI XML, the one place where its parameters are declared."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from pydantic import TypeAdapter

from nephrokit.errors import SettingError, one_line

SLIDE, API_URL, TOKEN = "slide", "girderApiUrl", "girderToken"
_TYPES: dict[str, Any] = {"boolean": bool, "integer": int, "double": float, "region": list[float]}


class Spec:
    def __init__(self, xml: str) -> None:
        root = ElementTree.fromstring(xml)
        self.version = root.findtext("version")
        self._declared = {
            str(each.findtext("name")): each for each in root.iterfind("parameters/*[name]")
        }
        # What the task works on: a slide's file or a folder. It is the one without a flag.
        [self.subject] = (n for n, each in self._declared.items() if each.find("index") is not None)
        self.files = [name for name, each in self._declared.items() if each.tag == "file"]
        self._names = {
            f"--{flag}": name
            for name, each in self._declared.items()
            if (flag := each.findtext("longflag"))
        }

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """The worker passes flags, each with a value, and then the subject.

        argparse would take the region -1,-1,-1,-1 for a flag, and echo the token in its errors.
        """
        flags, values = arguments[:-1:2], arguments[1::2]
        if len(arguments) % 2 == 0 or not set(flags) <= set(self._names):
            raise SettingError(
                f"Expected flags with values, then an id. Flags: {' '.join(self._names)}"
            )
        given = {self._names[flag]: value for flag, value in zip(flags, values, strict=True)}
        return self.completed(given | {self.subject: arguments[-1]})

    def completed(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter in its type. The archive passes no default for one that is left out."""
        if unknown := set(given) - set(self._declared):
            known = ", ".join(choices(dict.fromkeys(self._declared)))
            raise SettingError(f"This task has no parameter {min(unknown)}. It has: {known}.")
        return {
            name: _typed(each, given.get(name, each.findtext("default", "")))
            for name, each in self._declared.items()
        }

    def in_labels(self, message: str) -> str:
        """A message that names options of the command line, in the words of the form."""

        def label(flag: re.Match[str]) -> str:
            name = self._names.get(flag[0])
            return f'"{self._declared[name].findtext("label")}"' if name else flag[0]

        return re.sub(r"--[a-z][a-z-]*", label, message)


def choices(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that say how to analyse, and not what or where."""
    return {name: v for name, v in parameters.items() if name not in (SLIDE, API_URL, TOKEN)}


def as_form(parameters: Mapping[str, Any]) -> dict[str, str]:
    return {name: v if isinstance(v, str) else json.dumps(v) for name, v in parameters.items()}


def _typed(parameter: ElementTree.Element, value: Any) -> Any:
    label, allowed = parameter.findtext("label"), [e.text for e in parameter.iterfind("element")]
    if allowed:
        value = str(value).strip().lower()
        if value not in allowed:
            raise SettingError(f'"{label}" is one of {", ".join(map(str, allowed))}, not {value}.')
    if parameter.tag == "region" and isinstance(value, str):
        value = value.strip("[]() ").replace(",", " ").split() or [-1] * 4
    try:
        return TypeAdapter(_TYPES.get(parameter.tag, str)).validate_python(value)
    except ValueError as error:
        raise SettingError(f'"{label}" cannot be {value}: {one_line(error)}.') from error
