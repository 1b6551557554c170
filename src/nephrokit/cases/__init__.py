"""Slides whose outlines are taken as the truth, to train on or to score against."""

from nephrokit.cases.case import Case, Labelled
from nephrokit.cases.folder import find_cases

__all__ = ["Case", "Labelled", "find_cases"]
