"""`oxide log`, `diff`, `why`, `blame` and `notes`."""

import json
import re
from argparse import Namespace
from pathlib import Path

from msgspec.structs import asdict

from oxide_tui.base.text import age, count, one_line, sentences, timestamp
from oxide_tui.cli.output import Span, errors, fields, out
from oxide_tui.cli.paging import paged
from oxide_tui.cli.workspace import with_git
from oxide_tui.errors import UsageError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import OfBranch
from oxide_tui.git.types.records import is_under
from oxide_tui.git.types.views import FileBlame, LineOrigin, TurnInfo


@paged
@with_git
async def log(options: Namespace, git: GitContext) -> None:
    paths = [git.location.from_root(name) for name in options.paths]
    turns = await (git.all_turns() if options.all else git.turns(None if paths else options.count))
    if paths:
        turns = [t for t in turns if any(is_under(file, path) for file in t.files for path in paths)]
    turns = turns[: options.count]
    if options.json:
        names = (
            "id kind prompt commit pushed files model session branch state agent uncertain"
            + " worktree" * options.all
        )
        out.json([fields(turn, names) | {"time": timestamp(turn.time)} for turn in turns])
        return
    rows = [
        (
            turn.id,
            _holder(turn),
            "pushed" if turn.pushed else "pruned" if turn.state == "pruned" else "",
            age(turn.time),
            _place(turn) if options.all else "",
            turn.agent,
            count(len(turn.files), "file"),
            one_line(turn.prompt, 100),
        )
        for turn in turns
    ]
    out.table(rows, ("bold", "yellow", "green", "dim", "magenta", "cyan", "dim", ""), crop=True)
    if not turns and options.count != 0:
        where = "in this repository" if options.all else "on this branch"
        errors.line(f"No turn {where} changed that." if paths else f"There is no turn {where} yet.", "dim")


def _holder(turn: TurnInfo) -> str:
    """Name the commit that holds a turn, or say why none does."""
    if turn.commit:
        return turn.commit[:7] + " in part" * turn.is_partly_committed
    return "cancelled out" if turn.is_cancelled else "reset away" if turn.was_reset_away else "uncommitted"


def _place(turn: TurnInfo) -> str:
    """Name a turn's worktree and branch."""
    folder = Path(turn.worktree)
    return one_line(f"{folder.name}{'' if folder.is_dir() else ' (removed)'} {turn.branch}", 50)


@paged
@with_git
async def diff(options: Namespace, git: GitContext) -> None:
    paths = [git.location.from_root(name) for name in options.paths]
    if options.base == "":
        raise UsageError("--base is empty. Name a branch or a commit.")
    if options.base and options.turn:
        raise UsageError("--base takes no turn or range. Put `--` before a path.")
    if options.turn and ".." in options.turn:
        found = await git.review.diff_between(options.turn, paths)
    else:
        target = OfBranch(options.base) if options.base else await git.resolve(options.turn, anywhere=True)
        found = (await git.diff(target)).within(paths)
    if not options.stat:
        out.diff(found)
    elif found.files or found.note:
        out.counts(found)
        total = f"{count(len(found.files), 'file')}, +{found.added:,} -{found.removed:,}."
        out.line(sentences(total, found.note), "bold")


@with_git
async def why(options: Namespace, git: GitContext) -> None:
    place = re.fullmatch(r"(.+):(\d{1,9})", options.place, re.DOTALL)
    if place is None:
        raise UsageError(
            f"`{one_line(options.place, 80)}` names no line. Write FILE:LINE, as in src/app.py:12."
        )
    origin = await git.why(git.location.from_root(place[1]), int(place[2]))
    if options.json:
        out.json(_as_json(origin))
        return
    out.spans((f"{options.place}  ", "dim"), (one_line(origin.text, 200), ""))
    out.line(origin.verdict, "bold")
    out.table([("Prompt", origin.prompt)] * bool(origin.prompt) + origin.facts, ("dim", ""))
    if origin.caveat:
        out.line(origin.caveat, "yellow")


def _as_json(origin: LineOrigin) -> dict[str, object]:
    return {**asdict(origin), "time": timestamp(origin.time) if origin.time else None}


@paged
@with_git
async def blame(options: Namespace, git: GitContext) -> None:
    found = await git.blame(git.location.from_root(options.file))
    (_print_array if options.json else _print_lines)(found)


def _print_array(found: FileBlame) -> None:
    """Print a blame as a JSON array, one object to a line. What many lines share is encoded once."""
    shared = {
        key: json.dumps({name: value for name, value in _as_json(source).items() if name != "text"})[1:]
        for key, source in {id(source): source for source in found.sources}.items()
    }
    rows = (
        f'\n  {{"line": {line}, "text": {json.dumps(text)}, {shared[id(source)]}'
        for line, (text, source) in enumerate(zip(found.texts, found.sources, strict=True), 1)
    )
    out.line(f"[{','.join(rows)}\n]".replace("\x7f", "\\u007f"))


def _print_lines(found: FileBlame) -> None:
    """Print a blame as text. Each prompt is given once, under the lines."""
    sources = {id(source): source for source in found.sources}
    labels = {key: one_line(source.label, 26) for key, source in sources.items()}
    width, digits = max(map(len, labels.values()), default=0), len(str(len(found.texts)))
    margins = {
        key: f"{each.sign} {(each.commit or '')[:7]:7} {labels[key]:{width}}" for key, each in sources.items()
    }
    spans: list[Span] = []
    for line, (text, source) in enumerate(zip(found.texts, found.sources, strict=True), 1):
        spans += (
            (f"{margins[id(source)]} {line:{digits}} ", "cyan" if source.by_ai else "dim"),
            (f"{text}\n", ""),
        )
    out.lines(spans)
    prompts = {
        (labels[key], one_line(each.prompt, 200)): None for key, each in sources.items() if each.prompt
    }
    caveats = {each.caveat: None for each in sources.values() if each.caveat}
    if prompts or caveats:
        out.line()
    out.table(list(prompts), ("cyan", ""))
    for caveat in caveats:
        out.line(f"? {caveat}", "yellow")


@with_git
async def sync_notes(options: Namespace, git: GitContext) -> None:
    if written := await git.sync_notes():
        out.line(f"Wrote {count(written, 'note')}. To share them: git push REMOTE refs/notes/ai")
    else:
        out.line("No commit on this branch has a turn's lines and lacks a note.")
