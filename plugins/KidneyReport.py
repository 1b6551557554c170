from nephrokit.archive.context import Context
from nephrokit.archive.slide_task import SlideTask


def run(context: Context) -> None:
    task = SlideTask(context)
    task.publish(task.segment())
