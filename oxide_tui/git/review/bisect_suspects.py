"""Cutting the log into the changes that a bisect chooses among."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import status
from oxide_tui.git.reading import moments
from oxide_tui.git.recording import open_work, turns
from oxide_tui.git.types.bisect import PastFiles, SuspectChange, SuspectList
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileWrite, file_only
from oxide_tui.git.worktree import Worktree


def find(worktree: Worktree) -> SuspectList:
    """List this branch's steps and what lies between them, as far back as their files are kept."""
    if not worktree.has_repository:
        raise Refused("This folder is not a git repository, which a bisect needs. Run `git init` first.")
    open_work.catch_up(worktree, always=True)
    head, journal = worktree.head(), worktree.journal
    newest_first = (*journal.many(journal.running()), *journal.stack(head.ref))
    # A turn from before the log began says nothing of the files that it did not write.
    kept = takewhile(
        lambda op: not op.pruned and (op.kind != "turn" or op.log_start is not None), newest_first
    )
    steps = sorted((op for op in kept if any(write.is_file for write in op.writes)), key=_end)
    if not steps:
        raise Refused("This branch has no turn whose files are still kept. Try `git bisect` on its commits.")
    suspects: list[SuspectChange] = []
    for suspect in reversed(list(_cut(worktree, steps))):
        try:
            before = moments.earlier_states(worktree, suspect.writes)
        except Refused:
            break  # the user's older versions are pruned before any turn's
        suspects.append(
            replace(suspect, writes=tuple(replace(w, before=before[w.path]) for w in suspect.writes))
        )
    return SuspectList(_now(worktree, head.commit), tuple(reversed(suspects)))


def _end(op: Operation) -> int:
    return max(write.sequence for write in op.writes)


def _cut(worktree: Worktree, steps: Sequence[Operation]) -> Iterator[SuspectChange]:
    """Give each step an odd place, and each other change the even place before the next step to end.

    So what the user saves during a turn comes before it, unless the turn has written that file already.
    """
    ends, own = list(map(_end, steps)), {op.id: 2 * at + 1 for at, op in enumerate(steps)}
    start = min(write.sequence for op in steps for write in op.writes if write.path) - 1
    net: dict[int, dict[str, FileWrite]] = defaultdict(dict)
    latest: dict[str, int] = {}
    until: dict[int, int] = {}
    for id, write in worktree.journal.changes(start):
        if write.is_file:
            place = own.get(id, 2 * bisect_left(ends, write.sequence))
            place = latest[write.path] = max(place, latest.get(write.path, 0))
            until[place] = write.sequence
            first = net[place].get(write.path) or replace(write, before=file_only(write.before))
            net[place][write.path] = replace(first, after=file_only(write.after))
    for place, by_path in sorted(net.items()):
        if writes := tuple(write for write in by_path.values() if write.before != write.after):
            step = turns.info(steps[place // 2]) if place % 2 else None
            yield SuspectChange(step, writes, min(write.sequence for write in writes) - 1, until[place])


def _now(worktree: Worktree, commit: str | None) -> PastFiles:
    changed = [file.path for file in status.changed_files(worktree)]
    large = set(filter(worktree.disk.is_large, changed))
    states = {path: file_only(worktree.disk.read(path)) for path in changed if path not in large}
    return PastFiles(commit, states, tuple(sorted(large)))
