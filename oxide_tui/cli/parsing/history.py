"""Declares the commands that read or change the record: undo, log, review, tidy and their kin."""

from argparse import REMAINDER
from typing import Any

from oxide_tui.cli.parsing.flags import (
    add_command,
    add_switch,
    count_argument,
    hook_flags,
    name_argument,
    path_argument,
    task_flag,
    weak_model_flags,
)

_TURN = "a turn's id, or any name of its commit"


def _add_history_commands(commands: Any) -> None:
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
    for command in (undo, redo, rewind, revert, log, diff, trust):
        task_flag(command)


def _add_version_commands(commands: Any) -> None:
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


def _add_review_commands(commands: Any) -> None:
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


def _add_tidy_commands(commands: Any) -> None:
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


GROUPS = (_add_history_commands, _add_version_commands, _add_review_commands, _add_tidy_commands)
