"""What a command did with git: to HEAD, the branches, the index and the stash."""

from collections.abc import Iterable

from msgspec.structs import replace

from oxide_tui.config.folders import stamp
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import refs, trees
from oxide_tui.git.plumbing.convert import with_copies_of_sides
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.types.records import (
    BY_HAND,
    DETACHED,
    GitChange,
    Handover,
    Head,
    HeadMove,
    IndexChange,
    NewCommit,
    Operation,
    RefChange,
)
from oxide_tui.git.types.snapshot import Snapshot
from oxide_tui.git.worktree import Worktree


def note_refs(worktree: Worktree, snapshot: Snapshot) -> None:
    wanted = "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/stash"
    found = dict(
        line.partition(" ")[::2] for line in worktree.git.text("for-each-ref", *wanted).split("\n") if line
    )
    snapshot.stashes = refs.stashes(worktree) if found.pop("refs/stash", None) else {}
    snapshot.branches, snapshot.fetched = found, (stamp(worktree.git_path("FETCH_HEAD")) or (0,))[-1] / 1e9


def between(worktree: Worktree, before: Snapshot, after: Snapshot) -> GitChange | None:
    if before.branches is None or after.branches is None:
        return None
    start, end = Head(before.ref, before.head), Head(after.ref, after.head)
    own_steps = (change for op in worktree.journal.above(before.top) for change in op.git_changes)
    if start != end and any(not each.time and each.head and each.head.after == end for each in own_steps):
        return None  # another oxide committed or undid meanwhile
    names = {
        name for name, _ in before.branches.items() ^ after.branches.items() if name.startswith("refs/heads/")
    }
    names -= {end.ref} if start.ref == end.ref else set()
    names -= refs.open_elsewhere(worktree) if names else set()
    change = GitChange(
        HeadMove(start, end) if start != end else None,
        _index_changes(worktree, before, after),
        branches=tuple(RefChange(n, before.branches.get(n), after.branches.get(n)) for n in sorted(names)),
        dropped={commit: text for commit, text in before.stashes.items() if commit not in after.stashes},
    )
    if change == GitChange():
        return None
    return refs.with_pack(
        worktree, replace(_with_commits(worktree, change, before, after), time=after.time), end.commit
    )


def with_handovers(worktree: Worktree, change: GitChange, turn: Operation) -> GitChange:
    """With the uncommitted edits, of `turn` and of earlier turns, that the new HEAD holds."""
    if not change.head:
        return change
    holder, handovers = change.commits[-1].commit if change.commits else BY_HAND, []
    earlier = (op for op in worktree.journal.pending() if op.id != turn.id)
    for op in (*earlier, replace(turn, head=change.head.before.commit)):
        was = uncommitted.with_absorbed(worktree, op, change.head.before)
        now = uncommitted.with_absorbed(worktree, was, change.head.after)
        if numbers := tuple(
            at for at, write in enumerate(now.writes) if write.held_by != was.writes[at].held_by
        ):
            handovers.append(Handover(op.id, numbers, "", holder))
    ids = tuple(dict.fromkeys((*(each.operation for each in handovers), turn.id)))
    return replace(
        change, handovers=tuple(handovers), commits=tuple(replace(c, turns=ids) for c in change.commits)
    )


def _index_changes(worktree: Worktree, before: Snapshot, after: Snapshot) -> tuple[IndexChange, ...]:
    in_head = trees.Tree(worktree, before.head).files({*before.staged, *after.staged})
    sides = {path: (entry, entry) for path, entry in in_head.items()} | trees.changes(
        worktree, before.head, after.head
    )
    changes = (
        IndexChange(p, before.staged.get(p, old), after.staged.get(p, new)) for p, (old, new) in sides.items()
    )
    return with_copies_of_sides(worktree, [change for change in changes if change.before != change.after])


def _with_commits(worktree: Worktree, change: GitChange, before: Snapshot, after: Snapshot) -> GitChange:
    """With the commits that an undo would take off a branch, less those that came from a remote."""
    tips = [each.after for each in change.refs] + [after.head if after.ref == DETACHED else None]
    earlier = before.branches or {}

    def beyond(known: Iterable[str]) -> list[list[str]]:
        lines = *filter(None, tips), *(f"^{commit}" for commit in (before.head, *known) if commit)
        options = "--ignore-missing", "--reverse", "--no-commit-header", "--format=%H %at %ct", "--stdin"
        listed = worktree.git.text("rev-list", *options, input=as_lines(lines))
        return [line.split() for line in listed.splitlines()]

    if not any(tips):
        return change
    new, began = beyond(earlier.values()), int(before.time)
    made = [commit for commit, written, _ in new if int(written) >= began]
    fetched = {commit for commit, _, dated in new if int(dated) < began and after.fetched != before.fetched}
    arrived = beyond(commit for name, commit in earlier.items() if name.startswith("refs/remotes/"))
    brought = tuple(commit for commit, *_ in arrived if commit not in fetched and commit not in made)
    return replace(change, commits=tuple(NewCommit(commit, "agent") for commit in made), brought=brought)
