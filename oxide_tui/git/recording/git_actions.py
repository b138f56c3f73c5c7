"""Working out what a command did with git: to HEAD, the branches, the index and the stash."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.config.folders import stamp
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import refs, trees
from oxide_tui.git.plumbing.convert import with_copies_of_sides
from oxide_tui.git.program.runner import as_lines, fields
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
from oxide_tui.git.types.spans import Span
from oxide_tui.git.worktree import Worktree

_MOST_COMMITS = 200
_REFLOG_ENTRY = re.compile(r"^(\w+) HEAD@\{(\d+)\} (\w*)", re.MULTILINE)


def note_refs(worktree: Worktree, snapshot: Snapshot) -> None:
    wanted = "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/stash"
    found = dict(
        line.partition(" ")[::2] for line in worktree.git.text("for-each-ref", *wanted).split("\n") if line
    )
    snapshot.stashes = refs.stashes(worktree) if found.pop("refs/stash", None) else {}
    snapshot.branches, snapshot.fetched = found, (stamp(worktree.git_path("FETCH_HEAD")) or (0,))[-1] / 1e9


def between(worktree: Worktree, before: Snapshot, after: Snapshot) -> GitChange | None:
    start, end = Head(before.ref, before.head), Head(after.ref, after.head)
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
    """Return `change` with a record of the uncommitted edits, of any turn, that its new HEAD holds."""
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


def moved_files(
    worktree: Worktree, before: Snapshot, after: Snapshot, in_history: Iterable[str], commands: Sequence[Span]
) -> set[str]:
    """Find the files whose new content git brought, from another commit or from a stash."""
    moved = {path for path in in_history if path not in after.files.entries or path in after.files.to_copy}
    if moved and commands:
        written = as_lines(_committed_here(worktree, before))
        options = "--stdin", "--root", "-r", "-z", "--name-only", "--no-commit-id", "--no-renames"
        moved -= set(fields(worktree.git.run("diff-tree", *options, input=written).output) if written else ())
    stashes = before.stashes.keys() ^ after.stashes.keys()
    if any("stash" in span.git_verbs for span in commands):
        stashes |= set(list(after.stashes)[-1:])  # `git stash apply` leaves the list as it is
    for stash in stashes if commands else ():
        listed = worktree.git.run("stash", "show", "-u", "-z", "--name-only", "--no-renames", stash, ok=None)
        moved |= set(fields(listed.output)) - {path for span in commands for path in span.paths}
    return moved


def time_of(worktree: Worktree, change: GitChange, since: float) -> float:
    """Return when HEAD or the index was changed, or else the present time."""
    files = ["logs/HEAD", "reftable/tables.list"] if change.head else [] if change.branches else ["index"]
    times = ((stamp(worktree.git_path(name)) or (0,))[-1] / 1e9 for name in files)
    now = time.time()
    return next((moment for moment in times if since <= moment <= now), now)


def _fetched_tips(worktree: Worktree) -> list[str]:
    with suppress(OSError):
        lines = worktree.git_path("FETCH_HEAD").read_bytes().splitlines()
        return [line.partition(b"\t")[0].decode(errors="replace") for line in lines]
    return []


def _committed_here(worktree: Worktree, before: Snapshot) -> set[str]:
    """List the commits that `git commit` has made in this worktree since the snapshot."""
    options = (
        "-g",
        "--no-show-signature",
        f"--max-count={_MOST_COMMITS}",
        "--date=unix",
        "--format=%H %gd %gs",
    )
    listed = worktree.git.text("log", *options, "HEAD", "--", ok=None)
    if not listed:  # with no reflog, the dates have to do
        return set(
            worktree.git.text("rev-list", f"--max-age={int(before.time)}", "HEAD", "--", ok=None).split()
        )
    found = set()
    for commit, moment, action in _REFLOG_ENTRY.findall(listed):
        if int(moment) < int(before.time):
            break
        found.update([commit] if action in ("commit", "revert", "am") else [])
    known = (f"^{commit}" for commit in (before.head, *before.branches.values()) if commit)
    new = (
        worktree.git.text("rev-list", "--ignore-missing", "--stdin", input=as_lines([*found, *known]))
        if found
        else ""
    )
    return found.intersection(new.split())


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
    """Return `change` with the commits that an undo would take off a branch, except fetched ones."""
    tips = [each.after for each in change.refs] + [after.head if after.ref == DETACHED else None]
    earlier = before.branches

    def beyond(known: Iterable[str]) -> list[list[str]]:
        lines = *filter(None, tips), *(f"^{commit}" for commit in (before.head, *known) if commit)
        options = "--ignore-missing", "--reverse", "--no-commit-header", "--format=%H %at", "--stdin"
        listed = worktree.git.text("rev-list", *options, input=as_lines(lines))
        return [line.split() for line in listed.splitlines()]

    if not any(tips):
        return change
    new, began = beyond(earlier.values()), int(before.time)
    fetched = set()
    if new and after.fetched != before.fetched:
        # Not by their dates, which come from someone else's clock.
        fetched = {commit for commit, *_ in new} - {
            commit for commit, *_ in beyond([*earlier.values(), *_fetched_tips(worktree)])
        }
        fetched -= _committed_here(worktree, before)
    made = [commit for commit, written in new if int(written) >= began and commit not in fetched]
    arrived = beyond(commit for name, commit in earlier.items() if name.startswith("refs/remotes/"))
    brought = tuple(commit for commit, *_ in arrived if commit not in fetched and commit not in made)
    return replace(change, commits=tuple(NewCommit(commit, "agent") for commit in made), brought=brought)
