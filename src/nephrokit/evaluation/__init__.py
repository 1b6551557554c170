"""Scores outlines against the truth, and raters against each other."""
