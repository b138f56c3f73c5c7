"""The diff of anything that can be selected: an edit, a turn, a commit, a session, a branch, and so on."""

import shlex

from msgspec.structs import replace

from oxide_tui.base.text import one_line, sentences, some, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import status, trees
from oxide_tui.git.plumbing.convert import against_head
from oxide_tui.git.plumbing.diffs import of_commit, of_entries, of_states, of_writes
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.reading import moments
from oxide_tui.git.storage import large_files
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import (
    Diff,
    FileDiff,
    OfBranch,
    OfCommit,
    OfEdit,
    OfOwnEdits,
    OfSession,
    OfTurn,
    Target,
)
from oxide_tui.git.types.records import FileWrite, file_only
from oxide_tui.git.worktree import Worktree

MOST_UNCOMMITTED = 2000
_MAIN_BRANCHES = (
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/heads/main",
    "refs/heads/master",
)


def diff(worktree: Worktree, target: Target, context: int) -> Diff:
    if isinstance(target, OfCommit):
        return of_commit(worktree, target.commit, context)
    if isinstance(target, OfSession):
        operations = [op for op in worktree.journal.of_session(target.session) if not op.pruned]
        own = {op.id for op in operations}
        since = min((op.time for op in operations), default=0)
        reverts = [
            op
            for op in worktree.journal.of_kinds(["revert"], since)
            if op.state == "done" and own & set(op.targets)
        ]
        writes = sorted(
            (write for op in (*operations, *reverts) for write in op.writes), key=lambda write: write.sequence
        )
        return of_writes(worktree, writes, context)
    if isinstance(target, OfOwnEdits):
        return of_writes(worktree, own_edits(worktree, target.after, target.through), context)
    if isinstance(target, OfBranch):
        return _uncommitted(worktree, False, context, fork_point(worktree, target.base))
    if not isinstance(target, OfEdit | OfTurn):
        return _uncommitted(worktree, target.mine, context)
    with worktree.holding(target.turn) as holder:
        return _of_turn(holder, target, context)


def _of_turn(worktree: Worktree, target: OfEdit | OfTurn, context: int) -> Diff:
    op = worktree.journal.header(target.turn)
    if op and isinstance(target, OfEdit) and not op.pruned:
        return of_writes(worktree, worktree.journal.writes(op.id, target.start, target.stop), context)
    op = op and worktree.journal.get(op.id)
    if op is None:
        return Diff(note="This turn changed nothing in the end.")
    if op.kind == "tidy" and op.commit:
        base = trees.parent_of(worktree, op.commits[0].commit)
        return of_entries(worktree, trees.changes(worktree, base, op.commit), context)
    if op.commit and (op.pruned or op.kind == "squash" or not worktree.store.has(*op.blobs())):
        return of_commit(worktree, op.commit, context)
    if op.pruned:
        raise Refused(f"The snapshots of turn {op.id} have been pruned, so its diff is gone.")
    found = of_writes(worktree, op.writes, context)
    return replace(found, note=sentences(found.note, _not_in_diff(op, found)))


def _not_in_diff(op: Operation, shown: Diff) -> str:
    """Say what else a turn changed, so that an empty diff does not pass for a turn that did nothing."""
    if op.elsewhere:
        folder = visible_name(shlex.quote(op.elsewhere[0]))
        return (
            f"This prompt's changes in {some(op.elsewhere)} are not shown here. "
            f"`oxide -C {folder} log` lists the turns there."
        )
    if op.git_changes and not shown.files:
        return "This turn changed no file, only git's own data, such as commits, branches or settings."
    return ""


def own_edits(worktree: Worktree, after: int, through: int) -> list[FileWrite]:
    """List the user's own changes to files in a stretch of the log, less what a checkout or pull brought."""
    return [
        write
        for operation, write in worktree.journal.changes(after)
        if not operation and write.sequence <= through and write.is_file and not write.only_in_git
    ]


def between_versions(worktree: Worktree, path: str, old: str | None, new: str) -> Diff:
    """Compare two versions of a file, by their ids. With no `old` one, the whole file is new."""
    before, after = (
        file_only(moments.file_at(worktree, moments.resolve(worktree, id), path)) if id else None
        for id in (old, new)
    )
    if any(state and large_files.is_large_file_id(state.blob) for state in (before, after)):
        return Diff((FileDiff(path, "modified", path, note="This file is too large to show"),))
    return of_states(worktree, {path: (before, after)} if before != after else {})


def fork_point(worktree: Worktree, base: str) -> str:
    """Find the commit where this branch left `base`, or else the nearest of the usual main branches."""
    head = worktree.head()
    if not head.commit:
        raise Refused("There is no commit yet, and so no branch to show.")
    names = [base] if base else [name for name in _MAIN_BRANCHES if name != head.ref]
    tips = list(filter(None, map(worktree.commit_named, names)))
    if base and not tips:
        raise Refused(
            f"`{one_line(base, 60)}` is no branch or commit. `git branch --all` lists the branches."
        )
    if not tips and (upstream := worktree.commit_named("@{upstream}")):
        tips = [upstream]
    if not tips:
        raise Refused("There is no main branch to compare this one with. Try `oxide diff --base REV`.")
    if found := worktree.git.text("merge-base", head.commit, *tips, ok=(0, 1)):
        return found
    raise Refused(f"This branch shares no commit with {one_line(base, 60) or 'the main branch'}.")


def _uncommitted(worktree: Worktree, mine: bool, context: int, since: str | None = None) -> Diff:
    """Return the diff of the uncommitted work. With `since`, the commits after that one are included."""
    if not worktree.has_repository:
        pending = sorted(
            (w for op in worktree.journal.pending() for w in op.writes), key=lambda write: write.sequence
        )
        return of_writes(worktree, [] if mine else pending, context)
    changed = [
        file.path for file in sorted(status.changed_files(worktree), key=lambda f: f.status == "untracked")
    ]
    head, paths = worktree.head(), changed[:MOST_UNCOMMITTED]
    in_head = CommitTree(worktree, head.commit).files(paths)
    large = {path for path in paths if (found := worktree.disk.status(path)) and found.st_size > LARGE_FILE}
    states = worktree.disk.read_all(path for path in paths if path not in large)
    if mine:
        for path, writes in uncommitted.by_path(uncommitted.pending(worktree, head)).items():
            if path in states:
                states[path] = uncommitted.without_agent_edits(worktree, writes, states[path]).state
    pairs = against_head(worktree, states, in_head)
    if since:
        for path, (old, new) in trees.changes(worktree, since, head.commit).items():
            pairs[path] = old, pairs[path][1] if path in pairs else new
    pairs = {path: pair for path, pair in pairs.items() if pair[0] != pair[1] and path not in large}
    skipped = [
        FileDiff(p, "modified" if in_head[p] else "added", p, note="Over 10 MB, so not shown")
        for p in sorted(large)
    ]
    note = (
        f"Only {MOST_UNCOMMITTED:,} of {len(changed):,} changed files are shown."
        if changed[MOST_UNCOMMITTED:]
        else ""
    )
    return Diff((*of_entries(worktree, pairs, context).files, *skipped), note)
