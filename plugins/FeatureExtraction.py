from nephrokit.archive.task import Task
from nephrokit.run import Products


def run(task: Task) -> Products:
    return task.publish(task.read_layers(task.parameters["drawn_by"]))
