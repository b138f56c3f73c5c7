"""Parses the command line. A subcommand's `handler` is `module:function` in `cli/commands`."""

import re
from argparse import (
    REMAINDER,
    SUPPRESS,
    ArgumentParser,
    Namespace,
)
from collections.abc import Sequence
from typing import Any, NoReturn

from oxide_tui import __version__
from oxide_tui.base.text import did_you_mean
from oxide_tui.cli.parsing import history, management
from oxide_tui.cli.parsing.flags import (
    add_command,
    add_switch,
    agent_flags,
    commit_flags,
    common_flags,
    task_flag,
)
from oxide_tui.cli.parsing.overview import OverviewFormatter, command_list
from oxide_tui.errors import UsageError

_PURPOSE = """Record what coding agents do, review it, and take any prompt back.
With no command, oxide opens the full-screen app. `oxide demo` needs no key."""
_EPILOG = """exit status:
  0 done   1 failed   2 wrong usage   3 refused, with nothing changed
  4 the edits are kept, but a commit or push that was asked for was not made
  5 the edits are kept, but checks.command fails   130 interrupted"""


class _CommandLineParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if unknown := re.fullmatch(r"argument COMMAND: invalid choice: (.*) \(choose from (.*)\)", message):
            known = re.findall(r"[\w-]+", unknown[2])
            advice = did_you_mean(unknown[1].strip("'"), known) or f"Choose from {', '.join(known)}."
            advice = "To send a prompt, use `oxide run`." if " " in unknown[1] else advice
            typed = "of that name" if self.prog == "oxide auth" else unknown[1]  # it may be a key
            message = f"there is no command {typed}. {advice}"
        else:
            message += "."
        raise UsageError(f"{self.prog}: {message} See `{self.prog} --help`.")


def parse_command_line(arguments: Sequence[str]) -> Namespace:
    reader = build_parser("".join(arguments[:1]))
    options, extra = reader.parse_known_args(arguments)
    # Left to argparse, words after an option would be lost, and the first path would pass for a turn.
    after_dashes = "program" if options.handler == "mcp:add" else "paths"
    if after_dashes in options and "--" in arguments:
        cut = arguments.index("--")
        options, extra = reader.parse_known_args(arguments[:cut])
        setattr(options, after_dashes, [*getattr(options, after_dashes), *arguments[cut + 1 :]])
    if extra and options.handler == "mcp:add":
        raise UsageError(
            "Put `--` before the server's command, as in `oxide mcp add NAME -- npx -y PACKAGE`."
        )
    if extra and options.handler.startswith("auth:"):
        # What was typed is not repeated: it may well be the key itself.
        raise UsageError("A key never goes on the command line. `oxide auth set PROVIDER` asks for it.")
    if extra:
        words = options.handler == "run:run" and not extra[0].startswith("-")
        advice = "Put the prompt in quotes." if words else "See `--help`."
        raise UsageError(f"oxide: `{extra[0]}` is not expected here. {advice}")
    # A subcommand's own list would replace the one from before it.
    options.settings = options.leading_settings + getattr(options, "settings", [])
    return options


def build_parser(wanted: str = "") -> ArgumentParser:
    """Build the parser. Declaring every command is slow, so it stops once it has the `wanted` one."""
    top = _CommandLineParser(
        prog="oxide",
        usage="%(prog)s [options] [COMMAND ...]",
        epilog=_EPILOG,
        formatter_class=OverviewFormatter,
        argument_default=SUPPRESS,
        allow_abbrev=False,
    )
    top.set_defaults(handler="app:open_app", folder=".", leading_settings=[])
    top.add_argument("--version", action="version", version=f"oxide {__version__}")
    common_flags(top, "leading_settings")
    agent_flags(top)
    task_flag(top)
    commands: Any = top.add_subparsers(metavar="COMMAND", prog="oxide")
    for declare in (_add_turn_commands, *history.GROUPS, *management.GROUPS):
        declare(commands)
        if wanted in commands.choices:
            return top
    meanings = {name: command.get_default("meaning") for name, command in commands.choices.items()}
    top.description = f"{_PURPOSE}\n\n{command_list(meanings)}"
    return top


def _add_turn_commands(commands: Any) -> None:
    run = add_command(commands, "run", "run:run", "send one prompt, without opening the app")
    run.add_argument("prompt", metavar="PROMPT", help="what to do; - reads it from standard input")
    add_switch(run, "--json", "print the result as one JSON object")
    agent_flags(run)

    wrap = add_command(
        commands, "wrap", "wrap:wrap", "run any program, so that undo can take back its changes"
    )
    commit_flags(wrap)
    wrap.add_argument("program", nargs=REMAINDER, metavar="-- COMMAND", help="the program and its arguments")

    task_flag(run)
    task_flag(wrap)


def command_names() -> set[str]:
    return {name for action in build_parser()._actions for name in action.choices or ()}
