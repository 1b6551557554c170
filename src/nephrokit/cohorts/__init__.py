"""The statistics of a cohort: tables by site, regressions, group comparisons and plots."""
