"""What is said of tasks, in the app's terms."""

import re

from oxide_tui.git.types.tasks import TaskInfo
from oxide_tui.text import some


def for_the_app(text: str) -> str:
    """Replace the shell commands in the git layer's advice with the app's slash commands."""
    text = re.sub(r"`oxide task (sync|drop|restore) ([^`\s]+)`", r"/\1 \2", text)
    text = re.sub(r"`oxide undo --task [^`]+`", "/undo in its tab", text)
    return text.replace("`oxide task list`", "/tasks")


def remark_on(task: TaskInfo) -> str:
    if task.conflicts:
        return f"conflicts in {some(task.conflicts)}"
    if task.clashes:
        return f"would conflict with {some(list(task.clashes))}"
    if task.overlaps:
        return f"shares files with {some(list(task.overlaps))}"
    return some(task.files)
