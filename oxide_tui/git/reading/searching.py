"""Finding the history's filter text in what turns and commits changed: files' names, and lines."""

import re
from collections.abc import Sequence
from contextlib import suppress

from oxide_tui.git.plumbing.trees import LoggedCommit
from oxide_tui.git.program.runner import as_lines, literal_pathspecs
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, coalesce, file_only
from oxide_tui.git.types.views import HistoryFilter
from oxide_tui.git.worktree import Worktree

_CLOCK_SKEW = 86400


def pathspecs(only: HistoryFilter) -> list[str]:
    named = [f":(glob)**/{_not_a_glob(only.name)}{inside}" for inside in ("", "/**")] if only.name else []
    return literal_pathspecs([only.path] if only.path else []) + named


def commits_with(worktree: Worktree, commits: Sequence[LoggedCommit], text: str) -> set[str]:
    """Find those of the commits that change a file with `text` in its path, or add or remove such a line.

    Comparing contents is slow, so lines are searched only in commits that are new enough to hold a turn's.
    """

    def changing(among: Sequence[LoggedCommit], *options: str) -> list[str]:
        command = "diff-tree", "--stdin", "--root", "-r", "-s", "--no-textconv", *options
        return worktree.git.text(*command, input=as_lines(each.id for each in among)).split() if among else []

    if not text or "\0" in text:
        return set()
    began = worktree.journal.first_time()
    recent = [commit for commit in commits if began and commit.time > began - _CLOCK_SKEW]
    pattern = re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", text)
    by_name = changing(commits, "--", f":(icase)*{_not_a_glob(text)}*")
    return {*by_name, *changing(recent, "-i", f"-G{pattern}")}


def changed_text(worktree: Worktree, op: Operation, text: str) -> str:
    """Return the paths that a turn changed, and the lines with `text` that it added or removed."""

    def lines_with_text(state: FileState | None) -> list[str]:
        content = worktree.store.get(state.blob).decode(errors="replace").casefold() if state else ""
        return [line for line in content.split("\n") if wanted in line] if wanted in content else []

    wanted, found = text.casefold(), list(op.files) if text else []
    for write in coalesce(op.writes) if text else ():
        with suppress(StoreDamaged):
            sides = (file_only(write.before), file_only(write.after)) if write.is_file else (None, None)
            before, after = map(lines_with_text, sides)
            if before != after:
                return "\n".join((*before, *after))
    return "\n".join(found)


def _not_a_glob(text: str) -> str:
    return re.sub(r"[\\*?[]", r"\\\g<0>", text)
