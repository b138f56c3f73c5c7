"""`oxide log`, `diff` and `why`."""

import re
from argparse import Namespace
from datetime import datetime

from oxide_tui.cli.output import errors, fields, out
from oxide_tui.cli.workspace import with_git
from oxide_tui.errors import UsageError
from oxide_tui.git import GitContext
from oxide_tui.text import age, count, one_line


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="seconds")


@with_git
async def log(options: Namespace, git: GitContext) -> None:
    turns = await git.turns(options.count)
    if options.json:
        names = "id kind prompt commit pushed files model session branch state agent"
        out.json([fields(turn, names) | {"time": timestamp(turn.time)} for turn in turns])
        return
    rows = [
        (
            turn.id,
            turn.commit[:7] if turn.commit else "uncommitted",
            "pushed" if turn.pushed else "pruned" if turn.state == "pruned" else "",
            age(turn.time),
            count(len(turn.files), "file"),
            one_line(turn.prompt, 100),
        )
        for turn in turns
    ]
    out.table(rows, ("bold", "yellow", "green", "dim", "dim", ""), crop=True)
    if not turns and options.count != 0:
        errors.line("There is no turn on this branch yet.", "dim")


@with_git
async def diff(options: Namespace, git: GitContext) -> None:
    out.diff(await git.diff(await git.resolve(options.turn)))


@with_git
async def why(options: Namespace, git: GitContext) -> None:
    place = re.fullmatch(r"(.+):(\d{1,9})", options.place, re.DOTALL)
    if place is None:
        raise UsageError(
            f"`{one_line(options.place, 80)}` names no line. Write FILE:LINE, as in src/app.py:12."
        )
    origin = await git.why(git.location.from_root(place[1]), int(place[2]))
    if options.json:
        out.json({**vars(origin), "time": timestamp(origin.time) if origin.time else None})
        return
    out.spans((f"{options.place}  ", "dim"), (one_line(origin.text, 200), ""))
    out.line(origin.verdict, "bold")
    out.table([("Prompt", origin.prompt)] * bool(origin.prompt) + origin.facts, ("dim", ""))
    if origin.from_message:
        out.line(
            "This is what the commit's message says; the journal here does not know that turn.", "yellow"
        )
