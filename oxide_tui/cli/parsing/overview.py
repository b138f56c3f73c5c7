"""The text of `oxide --help`, which lists the commands by the job that they do."""

from argparse import PARSER, Action, RawTextHelpFormatter
from collections.abc import Mapping

# The daily ones come first. A command that is not named here is listed last, under "other commands".
COMMANDS_BY_JOB = {
    "see what changed": "review status log diff why blame bisect watch",
    "go back": "undo redo revert rewind versions show restore",
    "make good commits": "tidy squash commit pr auto-commit notes",
    "record an agent that you already use": "attach detach wrap",
    "use the built-in agent": "run task sessions context mcp demo",
    "set up and repair": "config auth doctor trust-hooks worker completion",
}
_NAME_WIDTH = 13


class OverviewFormatter(RawTextHelpFormatter):
    """Leaves out argparse's flat list of commands. Suppressing it would also break shell completion."""

    def add_argument(self, action: Action) -> None:
        if action.nargs != PARSER:
            super().add_argument(action)


def command_list(meanings: Mapping[str, str]) -> str:
    """Return the commands under their headings, given each one's meaning by its name."""
    groups = {job: names.split() for job, names in COMMANDS_BY_JOB.items()}
    placed = {name for names in groups.values() for name in names}
    groups["other commands"] = [name for name in meanings if name not in placed]
    return "\n\n".join(
        "\n".join(
            [f"{job}:", *(f"  {name:{_NAME_WIDTH}} {meanings[name]}" for name in names if name in meanings)]
        )
        for job, names in groups.items()
    )
