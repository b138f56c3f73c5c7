"""Every subcommand and flag. A subcommand's `handler` is `module:function` in this package."""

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
from oxide_tui.attach.agents import AGENTS
from oxide_tui.base.text import did_you_mean
from oxide_tui.cli.flags import (
    add_command,
    add_switch,
    agent_flags,
    commit_flags,
    common_flags,
    count_argument,
    hook_flags,
    name_argument,
    path_argument,
    task_flag,
    weak_model_flags,
)
from oxide_tui.cli.overview import OverviewFormatter, command_list
from oxide_tui.errors import UsageError

_TURN = "a turn's id, or any name of its commit"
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


def parse(arguments: Sequence[str]) -> Namespace:
    reader = parser()
    options, extra = reader.parse_known_args(arguments)
    if options.handler == "mcp:add" and "--" in arguments:  # argparse loses words that follow an option
        cut = arguments.index("--")
        options, extra = reader.parse_known_args(arguments[:cut])
        options.program = [*options.program, *arguments[cut + 1 :]]
    if "paths" in options and "--" in arguments:  # or the first path would pass for a turn
        cut = arguments.index("--")
        options, extra = reader.parse_known_args(arguments[:cut])
        options.paths = [*options.paths, *arguments[cut + 1 :]]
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


def parser() -> ArgumentParser:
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

    run = add_command(commands, "run", "run:run", "send one prompt, without opening the app")
    run.add_argument("prompt", metavar="PROMPT", help="what to do; - reads it from standard input")
    add_switch(run, "--json", "print the result as one JSON object")
    agent_flags(run)

    wrap = add_command(
        commands, "wrap", "wrap:wrap", "run any program, so that undo can take back its changes"
    )
    commit_flags(wrap)
    wrap.add_argument("program", nargs=REMAINDER, metavar="-- COMMAND", help="the program and its arguments")

    _attach_commands(commands)
    _history_commands(commands)
    _review_commands(commands)
    _tidy_commands(commands)
    _task_commands(commands)
    _session_commands(commands)
    _mcp_commands(commands)
    for name in ("run", "wrap", "undo", "redo", "rewind", "revert", "log", "diff", "trust-hooks"):
        task_flag(commands.choices[name])
    _setup_commands(commands)
    meanings = {name: command.get_default("meaning") for name, command in commands.choices.items()}
    top.description = f"{_PURPOSE}\n\n{command_list(meanings)}"
    return top


def command_names() -> set[str]:
    return {name for action in parser()._actions for name in action.choices or ()}


def _attach_commands(commands: Any) -> None:
    attach = add_command(commands, "attach", "attach:attach", "record an agent such as Claude Code or Codex")
    detach = add_command(
        commands, "detach", "attach:detach", "stop recording an agent, and remove oxide's hooks from it"
    )
    hook = add_command(
        commands, "hook", "attach:hook", "record one event from standard input (attached agents run this)"
    )
    agent: dict[str, Any] = {"choices": AGENTS, "metavar": "AGENT", "help": ", ".join(AGENTS)}
    hook.add_argument("attached", **agent)
    for command, which in ((attach, "installed"), (detach, "attached")):
        chosen = command.add_mutually_exclusive_group(required=command is detach)
        chosen.add_argument("attached", nargs="?", default=None, **agent)
        add_switch(chosen, "--all", f"every agent that is {which}")
        add_switch(command, "--dry-run", "show the change, and make none")
    add_switch(attach, "--status-line", "also add a line to Claude Code's status line, if you have none")
    status = add_command(commands, "status", "status:status", "say what is recorded here, and what is unread")
    add_switch(status, "--line", "in one line, for an agent's status line or a shell's prompt")


def _history_commands(commands: Any) -> None:
    undo = add_command(
        commands, "undo", "steps:undo", "take back the newest turn: all that one prompt changed"
    )
    redo = add_command(commands, "redo", "steps:redo", "bring back what was last undone")
    rewind = add_command(commands, "rewind", "steps:rewind", "undo every turn back to and including TURN")
    revert = add_command(commands, "revert", "steps:revert", "reverse a turn and keep later work")
    squash = add_command(commands, "squash", "steps:squash", "make one commit of the turns from TURN on")
    log = add_command(commands, "log", "reading:log", "list the turns, newest first")
    diff = add_command(commands, "diff", "reading:diff", "show the diff of a turn, a range or the branch")
    for command in (undo, revert, diff):
        command.add_argument("turn", nargs="?", default=None, metavar="TURN", help=f"{_TURN} (the newest)")
    for command in (rewind, squash):
        command.add_argument("turn", metavar="TURN", help=_TURN)
    for command in (undo, redo, rewind, revert, squash):
        add_switch(command, "--dry-run", "show what would happen, and change nothing")
    for command in (undo, rewind):
        add_switch(command, "--restore-uncertain", "also take back changes that may be yours")
    for command in (undo, rewind, revert):
        add_switch(command, "--force", "in a conflict, overwrite the later edits; they are kept as a version")
        command.add_argument(
            "--skip",
            action="append",
            type=path_argument,
            default=[],
            metavar="PATH",
            help="leave this file or folder as it is",
        )
    _add_versions(commands)
    add_switch(squash, "--include-mine", "include your own commits between them; the result is then yours")
    revert.add_argument("--file", type=path_argument, default=None, metavar="PATH", help="only this file")
    add_switch(log, "--json", "print a JSON array")
    add_switch(log, "--all", "of every branch and worktree, removed ones too")
    log.add_argument("-n", dest="count", type=count_argument, default=None, help="only this many")
    diff.epilog = "TURN may be a range, A..B, of turns, commits, versions or times such as '1 hour ago'."
    add_switch(diff, "--stat", "only each file's counts")
    diff.add_argument("--base", default=None, metavar="REV", help="all since the branch left REV")
    for command in (log, diff):
        command.add_argument("paths", nargs="*", default=[], metavar="-- PATH", help="only these paths")

    why = add_command(commands, "why", "reading:why", "show the turn or person behind a line")
    why.add_argument("place", metavar="FILE:LINE", help="as in src/app.py:12")
    add_switch(why, "--json", "print a JSON object")
    blame = add_command(commands, "blame", "reading:blame", "show the turn or person behind each line")
    blame.add_argument("file", type=path_argument, metavar="FILE")
    add_switch(blame, "--json", "print a JSON array")
    notes = add_command(
        commands, "notes", "reading:sync_notes", "write git notes that say which lines are the AI's"
    )
    notes.add_argument("verb", choices=("sync",), help="give a note to each commit that lacks one")

    commit = add_command(commands, "commit", "commits:commit", "commit what is staged, under your own name")
    for command in (squash, commit):
        command.add_argument("-m", "--message", default="", metavar="TEXT", help="the commit message")
        weak_model_flags(command)
    for command in (squash, commit, revert):
        hook_flags(command)

    switches = add_command(
        commands,
        "auto-commit",
        "commits:auto_commit",
        "turn automatic commits and pushes on or off, or see their log",
    )
    switches.add_argument(
        "words",
        nargs="*",
        default=[],
        metavar="WORD",
        help="status, on, off, push on, push off, now, add PATH, remove PATH, log [COUNT] or help",
    )
    weak_model_flags(switches)
    hook_flags(switches)
    trust = add_command(
        commands, "trust-hooks", "commits:trust_hooks", "let git hooks run outside the sandbox"
    )
    add_switch(trust, "--revoke", "run them in the sandbox again")


def _review_commands(commands: Any) -> None:
    review = add_command(
        commands, "review", "review:review", "read what the agents did since you last looked"
    )
    act = review.add_mutually_exclusive_group()
    add_switch(act, "--json", "print the unread hunks as a JSON array")
    named: dict[str, Any] = {"type": path_argument, "default": None, "metavar": "ID"}
    act.add_argument("--accept", nargs="*", help="mark these hunks or paths as read, or all", **named)
    act.add_argument("--reject", nargs="+", help="take these hunks or paths out of the files", **named)
    act.add_argument("--comment", help="comment on a hunk, for the next prompt", **named)
    review.add_argument("-m", "--message", default="", metavar="TEXT", help="the comment, or why you reject")
    hook_flags(review)
    bisect = add_command(commands, "bisect", "bisect:bisect", "find the change after which a command fails")
    add_switch(bisect, "--json", "print a JSON object")
    bisect.add_argument("program", nargs=REMAINDER, metavar="-- COMMAND", help="by default, checks.command")
    for command in (review, bisect):
        task_flag(command)


def _tidy_commands(commands: Any) -> None:
    tidy = add_command(commands, "tidy", "tidy:tidy", "rewrite the unpushed work as a few good commits")
    tidy.set_defaults(interactive=False, base=None, session=None, new_branch=None, plan_file=None)
    tidy.add_argument("-i", "--interactive", action="store_true", help="edit the proposal beside its diff")
    tidy.add_argument("--base", metavar="REV", help="take all since the branch left REV")
    tidy.add_argument("--session", type=name_argument, metavar="ID", help="only that session's work")
    tidy.add_argument(
        "--plan",
        dest="plan_file",
        type=path_argument,
        metavar="FILE",
        help="make these commits; - is standard input",
    )
    tidy.add_argument(
        "--new-branch", type=name_argument, metavar="NAME", help="put the result on a new branch"
    )
    add_switch(tidy, "--check", "require each new commit to pass checks.command")
    add_switch(tidy, "--dry-run", "show what would happen, and change nothing")
    add_switch(tidy, "--json", "print the changes and the commits as one JSON object")
    hook_flags(tidy)
    pr = add_command(commands, "pr", "pull_request:describe", "print a pull request's title and description")
    pr.add_argument("--base", default=None, metavar="REV", help="the branch that it is for")
    add_switch(pr, "--prompts", "quote the prompts too")
    add_switch(pr, "--check", "run checks.command on the last commit, and report the result")
    part = pr.add_mutually_exclusive_group()
    add_switch(part, "--title", "print only the title")
    add_switch(part, "--body", "print only the description")
    add_switch(part, "--json", "print a JSON object with both")
    for command in (tidy, pr):
        weak_model_flags(command)
        task_flag(command)


def _task_commands(commands: Any) -> None:
    task = add_command(
        commands, "task", "tasks:show_list", "work on several things at once, each in a worktree"
    )
    task.set_defaults(json=False, all=False)
    verbs = task.add_subparsers(title="commands", metavar="COMMAND")
    for command in (task, add_command(verbs, "list", "tasks:show_list", "list them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON array")
        command.add_argument("--all", action="store_true", help="dropped ones too")
    meanings = {
        "start": "start a task from the files as they are now, and print its folder",
        "path": "print its folder",
        "diff": "show what would land",
        "land": "put its work on this branch, as one step that undo takes back",
        "sync": "bring this branch's new commits into it",
        "drop": "remove its worktree and branch",
        "restore": "bring back one that was dropped, or removed by hand",
    }
    named = {verb: add_command(verbs, verb, f"tasks:{verb}", meaning) for verb, meaning in meanings.items()}
    for command in named.values():
        command.add_argument("name", metavar="NAME")
    land, sync = named["land"], named["sync"]
    add_switch(named["start"], "--clean", "from HEAD alone, without your uncommitted work")
    add_switch(named["restore"], "--earlier", "if several had that name, take the one dropped first")
    form = land.add_mutually_exclusive_group()
    add_switch(form, "--squash", "as one commit")
    land.add_argument("-m", "--message", default="", metavar="TEXT", help="as one commit with this message")
    add_switch(form, "--no-commit", "as uncommitted edits, to try them here")
    hook_flags(land)
    for command in (land, sync):
        add_switch(command, "--dry-run", "show what would happen, and change nothing")
    add_switch(sync, "--resolve", "have the task's agent resolve any conflicts")
    weak_model_flags(sync)


def _session_commands(commands: Any) -> None:
    sessions = add_command(commands, "sessions", "sessions:show_list", "list and manage stored conversations")
    verbs = sessions.add_subparsers(title="commands", metavar="COMMAND")
    sessions.set_defaults(json=False, all=False, search="")
    for command in (sessions, add_command(verbs, "list", "sessions:show_list", "list them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON array")
        command.add_argument("--all", action="store_true", help="of every repository")
        command.add_argument("--search", metavar="TEXT", help="only those that hold this text")
    export = add_command(verbs, "export", "sessions:export", "print one as Markdown")
    rename = add_command(verbs, "rename", "sessions:rename", "give one a new title")
    fork = add_command(verbs, "fork", "sessions:fork", "copy one up to a turn, and print the new id")
    delete = add_command(verbs, "delete", "sessions:delete", "delete one; no code is touched")
    for command in (export, rename, fork, delete):
        command.add_argument("session", metavar="ID")
    rename.add_argument("title", metavar="TITLE")
    fork.add_argument("turn", nargs="?", default=None, metavar="TURN", help="the last turn to keep")
    add_switch(delete, "--yes", "do not ask")


def _mcp_commands(commands: Any) -> None:
    mcp = add_command(commands, "mcp", "mcp:show_list", "add, list and trust MCP servers")
    verbs = mcp.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "mcp:show_list", "start each server, and show its state (the default)")
    add = add_command(verbs, "add", "mcp:add", "add a server for all your repositories")
    remove = add_command(verbs, "remove", "mcp:remove", "remove yours, or stop trusting the repository's")
    trust = add_command(verbs, "trust", "mcp:trust", "let the repository's servers start")
    log_in = add_command(verbs, "login", "mcp:log_in", "sign in to a server with your browser")
    log_out = add_command(verbs, "logout", "mcp:log_out", "revoke and remove a server's tokens")
    for command in (add, remove, log_in, log_out):
        command.add_argument("server", metavar="NAME")
    trust.add_argument("servers", nargs="*", default=[], metavar="NAME", help="only these")
    add.add_argument("program", nargs="*", default=[], metavar="-- COMMAND", help="the program to start")
    add.add_argument("--url", default="", help="its address, in place of a command")
    for flag, name, form, meaning in (
        ("--env", "variables", "NAME[=VALUE]", "a variable for the program"),
        ("--header", "headers", "'NAME: VALUE'", "a header to send; ${VARIABLE} is filled in then"),
    ):
        add.add_argument(flag, dest=name, action="append", default=[], metavar=form, help=meaning)


def _setup_commands(commands: Any) -> None:
    auth = add_command(commands, "auth", "auth:show_list", "keep provider keys in the system keyring")
    verbs = auth.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "auth:show_list", "say where each key comes from (the default)")
    for name, meaning in (("set", "store a key, typed or piped in"), ("remove", "remove a stored key")):
        add_command(verbs, name, f"auth:{name}_key", meaning).add_argument("provider", metavar="PROVIDER")

    config = add_command(commands, "config", "settings:show_list", "show, get and set settings")
    verbs = config.add_subparsers(title="commands", metavar="COMMAND")
    add_command(verbs, "list", "settings:show_list", "each value with its source (the default)")
    add_command(verbs, "reference", "settings:reference", "every setting and its meaning, as Markdown")
    get = add_command(verbs, "get", "settings:get", "print one value")
    put = add_command(verbs, "set", "settings:put", "store a value in your config.toml")
    unset = add_command(verbs, "unset", "settings:put", "remove a stored value")
    for command in (get, put, unset):
        command.add_argument("key", metavar="KEY")
    put.add_argument("value", metavar="VALUE", help="TOML, or else plain text")
    unset.set_defaults(value=None)
    for command in (put, unset):
        where = command.add_mutually_exclusive_group()
        add_switch(where, "--repo", "for this repository, on this machine")
        add_switch(where, "--project", "in the repository's .oxide.toml")

    doctor = add_command(commands, "doctor", "doctor:doctor", "check the setup; restore what an undo removed")
    add_switch(doctor, "--repair", "repair snapshots and agents' hooks, and list what cannot be")
    add_switch(doctor, "--removed", "list what undo and redo removed or overwrote")
    doctor.add_argument("--restore", default=None, metavar="ID", help="write back the files of one of those")
    doctor.add_argument(
        "--file", type=path_argument, default=None, metavar="PATH", help="with --restore, only this file"
    )

    worker = add_command(commands, "worker", "worker:status", "show or stop the background processes")
    verbs = worker.add_subparsers(title="commands", metavar="COMMAND")
    worker.set_defaults(json=False)
    for command in (worker, add_command(verbs, "status", "worker:status", "show them (the default)")):
        command.add_argument("--json", action="store_true", help="print a JSON object")
    add_command(verbs, "stop", "worker:stop", "end them; a turn that is running goes on")

    add_command(
        commands, "context", "context:show", "list the instructions, skills and commands that are loaded"
    )
    add_command(commands, "watch", "app:open_watch", "show an attached agent's changes as it makes them")
    add_command(commands, "demo", "app:open_demo", "try the app on a throwaway repository, with no key")
    completion = add_command(commands, "completion", "settings:completion", "print a shell completion script")
    completion.add_argument("shell", choices=("bash", "zsh", "fish"))


# The flags below are short for settings: each one's `dest` is a key of the table.


def _add_versions(commands: Any) -> None:
    when = 'a version\'s id, a turn (TURN^ as it began), a commit, or a time such as "20 minutes ago"'
    versions = add_command(
        commands, "versions", "versions:versions", "list a file's saved versions, newest first"
    )
    versions.add_argument("file", type=path_argument, metavar="PATH")
    add_switch(versions, "--json", "print a JSON array")
    show = add_command(commands, "show", "versions:show", "print a file as it was")
    show.add_argument("place", metavar="WHEN:PATH", help=f"WHEN is {when}")
    restore = add_command(commands, "restore", "versions:restore", "put files back as they were")
    restore.add_argument("--at", dest="when", required=True, metavar="WHEN", help=when)
    restore.add_argument(
        "paths",
        nargs="+",
        type=path_argument,
        metavar="PATH",
        help="a file or folder; `.` for all of this one",
    )
    add_switch(restore, "--dry-run", "show what would happen, and change nothing")
