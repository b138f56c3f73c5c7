"""The flags and kinds of argument that several commands share."""

import re
from argparse import (
    SUPPRESS,
    ArgumentParser,
    ArgumentTypeError,
    BooleanOptionalAction,
)
from typing import Any


def task_flag(command: Any) -> None:
    command.add_argument("--task", metavar="NAME", help="in that task's worktree")


def add_command(commands: Any, name: str, handler: str, meaning: str) -> ArgumentParser:
    command: ArgumentParser = commands.add_parser(
        name,
        help=meaning,
        description=f"{meaning[0].upper()}{meaning[1:]}.",
        argument_default=SUPPRESS,
        allow_abbrev=False,
    )
    command.set_defaults(handler=handler, meaning=meaning)
    common_flags(command, "settings")
    return command


def add_switch(command: Any, flag: str, meaning: str) -> None:
    command.add_argument(flag, action="store_true", default=False, help=meaning)


def count_argument(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise ArgumentTypeError(f"`{text}` is not a count, such as 10")
    return int(text)


def name_argument(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("it is empty")
    return text


def path_argument(text: str) -> str:
    """Refuse an empty path, as from an unset variable, since it would stand for the whole folder."""
    if not text:
        raise ArgumentTypeError("the path is empty")
    return text


def common_flags(command: ArgumentParser, settings: str) -> None:
    command.add_argument("-C", dest="folder", type=path_argument, metavar="DIR", help="work in this folder")
    command.add_argument(
        "-c", dest=settings, action="append", metavar="KEY=VALUE", help="set any setting for this run"
    )
    command.add_argument("--debug", action="store_true", help="also log git calls and timings")


# The flags below are short for settings: each one's `dest` is a key of the table.


def weak_model_flags(command: ArgumentParser) -> None:
    command.add_argument("--model", metavar="NAME", help="the model, by its litellm name")
    command.add_argument("--weak-model", metavar="NAME", help="the model for commit subjects")


def hook_flags(command: ArgumentParser) -> None:
    command.add_argument("--no-verify", dest="commit.verify", action="store_false", help="skip commit hooks")
    command.add_argument(
        "--commit-timeout",
        dest="commit.timeout",
        type=float,
        metavar="SECONDS",
        help="how long a commit hook may take",
    )


def commit_flags(command: ArgumentParser) -> None:
    weak_model_flags(command)
    command.add_argument(
        "--auto-commit",
        dest="commit.auto",
        action=BooleanOptionalAction,
        help="commit each turn (on in the app)",
    )
    hook_flags(command)
    command.add_argument("--branch", dest="commit.branch", action="store_true", help="commit on a new branch")


def agent_flags(command: ArgumentParser) -> None:
    commit_flags(command)
    command.add_argument("--effort", metavar="LEVEL", help="how hard the model reasons: low, medium or high")
    command.add_argument("--agent", metavar="NAME", help="a hosted agent in place of the built-in one")
    command.add_argument(
        "--allow-commands", dest="commands.allow", action="store_true", help="run commands without asking"
    )
    command.add_argument(
        "--no-sandbox", dest="sandbox.enabled", action="store_false", help="run commands outside the sandbox"
    )
    command.add_argument("--plan", action="store_true", help="only read, and end with a plan")
    command.add_argument("--image", dest="images", action="append", metavar="FILE", help="attach a picture")
    earlier = command.add_mutually_exclusive_group()
    earlier.add_argument("--continue", dest="newest", action="store_true", help="resume the newest session")
    earlier.add_argument("--resume", metavar="ID", help="resume that session")
