from nephrokit.archive.task import Task
from nephrokit.run import Products


def run(task: Task) -> Products:
    return task.publish(task.segment())
