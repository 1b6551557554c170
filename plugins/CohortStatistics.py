from nephrokit.archive.cohort_task import run

__all__ = ["run"]
