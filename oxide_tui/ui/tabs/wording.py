"""What is said of tasks, in the app's terms."""

from oxide_tui.base.text import some
from oxide_tui.git.types.tasks import TaskInfo


def remark_on(task: TaskInfo) -> str:
    if task.conflicts:
        return f"conflicts in {some(task.conflicts)}"
    if task.clashes:
        return f"would conflict with {some(list(task.clashes))}"
    if task.overlaps:
        return f"shares files with {some(list(task.overlaps))}"
    return some(task.files)


def clash_warning(task: TaskInfo) -> str:
    others = "; ".join(f"{name}, in {some(files)}" for name, files in task.clashes.items())
    return f"This task conflicts with {others}. Whichever lands second will need /sync first."
