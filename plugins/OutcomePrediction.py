from nephrokit.archive.outcome_task import run

__all__ = ["run"]
