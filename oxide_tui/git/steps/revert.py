"""Reversing a turn, a commit, or part of one, while keeping later work."""

import io
import stat
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import count, some, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import subjects, uncommitted
from oxide_tui.git.attribution.message import LONGEST_SUBJECT, safe_line
from oxide_tui.git.plumbing import diffs, effects, status, trees
from oxide_tui.git.plumbing.convert import (
    as_entry,
    as_state,
    put_in_repository,
    to_entry_pairs,
    to_states,
    with_copies_of_sides,
)
from oxide_tui.git.plumbing.trees import SUBMODULE, TREE, CommitTree
from oxide_tui.git.recording import turns
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.steps.ref_overlay import describe_refs
from oxide_tui.git.storage import audit
from oxide_tui.git.storage.comparing import hunk_range
from oxide_tui.git.types.drafts import PlannedCommit, StepOptions
from oxide_tui.git.types.operations import AtomicChange, Operation
from oxide_tui.git.types.patch import DiffSelection, Hunk, OfCommit, OfEdit, OfTurn, Target
from oxide_tui.git.types.records import (
    BY_HAND,
    FileState,
    FileWrite,
    HeadState,
    IndexChange,
    coalesce,
    is_under,
    parents,
)
from oxide_tui.git.types.views import PlanRefused, StepPlan
from oxide_tui.git.worktree import Worktree


class _RevertedChange(Struct, frozen=True):
    """What is to be reversed."""

    name: str
    subject: str
    writes: list[FileWrite]  # on disk
    committed: list[IndexChange]  # in the history
    commit: str | None
    operations: list[Operation]
    is_part: bool = False  # of `commit`, which holds other work too


def plan(worktree: Worktree, target: Target, pick: DiffSelection | None, options: StepOptions) -> StepPlan:
    with audit.on_error(worktree.location, getattr(target, "turn", None)):
        overlay = WorktreeOverlay(worktree, options)
        change = _following_renames(worktree, _change_of(overlay, target, pick), overlay.head)
        part = (
            ""
            if pick is None
            else f"{count(len(pick.hunks), 'hunk')} of " * bool(pick.hunks) + f"{visible_name(pick.path)} in "
        )
        title = f"Revert {part}{change.name}"
        overlay.reverse(change.writes)
        for op in change.operations if isinstance(target, OfTurn) else ():
            overlay.bring_back_removed(op.git_changes if pick is None else ())
        tree = CommitTree(overlay.worktree, overlay.head.commit)
        files = _reverse_in_history(overlay, tree, change.committed)
        overlay.require_no_conflicts(f"revert {part}{change.name}")
        if not files and not overlay.changes_anything():
            gone = f"The changes of {part}{change.name} are already gone."
            raise PlanRefused(f"There is nothing to revert. {' '.join(overlay.remarks()) or gone}")
        if files and (reason := status.commit_blocker(overlay.worktree)):
            raise PlanRefused(reason)

    overlay.save(*turns.clear_redo(worktree, overlay.head.ref))
    step = overlay.step("revert", title, [op.id for op in change.operations])
    step = replace(step, onto=step.start.commit, commits=(PlannedCommit("revert", files),) if files else ())
    subject = safe_line(change.subject, LONGEST_SUBJECT)
    scope = part or "an edit in " * isinstance(target, OfEdit)
    within = f"{scope}{turns.label(change.operations[0])}, which is in " if change.is_part else scope
    message = f'Revert {scope}"{subject}"\n\nThis reverts {within}commit {change.commit}.\n'
    landed = [
        c.commit for op in change.operations if op.kind == "land" for c in op.commits if c.role != "dirty"
    ]
    if landed[1:] and not scope and isinstance(target, OfTurn):
        message = f'Revert "{change.operations[0].prompt}"\n\n'
        message += "".join(f"This reverts commit {commit}.\n" for commit in reversed(landed))
    note = (
        "Makes a new commit; no history is rewritten."
        if files
        else "Changes only the files; no commit is made."
    )
    infos = tuple(map(turns.info, change.operations))
    notes, message = (
        (note, *describe_refs(overlay.git_change()), *overlay.remarks()),
        message if files else "",
    )
    return StepPlan(
        "revert", title, infos, overlay.diff(), notes, message=message, step=step, left=overlay.left()
    )


def drop(worktree: Worktree, turn: str, picks: Sequence[DiffSelection]) -> None:
    """Take some files and hunks out of an uncommitted turn, and off the disk.

    The reversal is added to the same turn, so that the turn still undoes as one.
    """
    op, overlay = worktree.journal[turn], WorktreeOverlay(worktree)
    for pick in picks:
        overlay.reverse(_picked(worktree, list(op.writes), pick))
    overlay.require_no_conflicts("drop that")
    last = max(write.time for write in op.writes)
    writes = tuple(replace(write, time=last, sequence=0) for write in overlay.writes())
    op = replace(op, writes=op.writes + writes)
    made_folders = [write for write in coalesce(op.writes) if not write.is_file and not write.moved_to]
    if not op.files:
        overlay.reverse(made_folders)
        writes, op = overlay.writes(), replace(op, state="dropped")
    effects.apply(worktree, AtomicChange(f"review of turn {turn}", (op,), writes))


def _change_of(overlay: WorktreeOverlay, target: Target, pick: DiffSelection | None) -> _RevertedChange:
    worktree = overlay.worktree
    if isinstance(target, OfCommit):
        return _of_commit(overlay, target.commit, pick)
    if not isinstance(target, OfTurn | OfEdit):
        raise PlanRefused("Only an edit, a turn or a commit can be reverted. Select one in the history.")
    op = worktree.journal[target.turn]
    if not op.stands:
        raise PlanRefused(
            f"Turn {op.id} is {'still running' if op.state == 'running' else 'already undone'}."
        )
    if op.is_cancelled:
        raise PlanRefused(f"Later work took all of turn {op.id} back, so there is nothing of it to revert.")
    if op.kind == "tidy":
        raise PlanRefused("A tidy changes no file. Undo it, or revert one of its commits or turns.")
    is_whole = not op.pruned and op.kind != "squash" and worktree.store.has(*op.blobs())
    if op.commit and not (is_whole and op.writes):
        if not pick and _shares_commit(worktree, op, op.commit):
            raise PlanRefused(
                f"The snapshots of turn {op.id} are pruned or lost, and its commit {op.commit[:7]} holds "
                "other work too. Revert that commit, or one file of it."
            )
        return replace(_of_commit(overlay, op.commit, pick), operations=[op])
    if not is_whole:
        raise PlanRefused(
            f"The snapshots of turn {op.id} are pruned or lost, and it has no commit to revert."
        )
    op = uncommitted.with_hand_commit(worktree, op, overlay.head)
    writes = list(op.writes[target.start : target.stop] if isinstance(target, OfEdit) else op.writes)
    # Files that were kept out of the commit are reversed on disk alone.
    carried = {w.path for w in writes if w.committed_in == BY_HAND or (w.committed_in and not w.left_out)}
    if pick and any(is_under(write.path, pick.path) for write in diffs.writes_to_show(writes)):
        writes = [*diffs.writes_to_show(writes)]
    writes = _picked(worktree, writes, pick) if pick else [write for write in writes if write.is_taken_back]
    name = ("an edit of " if isinstance(target, OfEdit) else "") + turns.label(op)
    commit = op.commit if op.commit and worktree.is_ancestor(op.commit, overlay.head.commit) else None
    pairs = {path: pair for path, pair in diffs.net_changes(worktree, writes).items() if path in carried}
    in_head = CommitTree(worktree, overlay.head.commit).files(pairs)
    entries = to_entry_pairs(worktree, ((path, *pair) for path, pair in pairs.items()), in_head)
    committed = [
        IndexChange(path, before, after)
        for path, (before, after) in zip(pairs, entries, strict=True)
        if commit or in_head[path] or not after
    ]
    # The commit's own subject would say that all of it is reverted.
    is_part = not commit or (op.kind == "turn" and _holds_other_work(worktree, op, commit))
    if commit and not is_part:
        subject = _subject(worktree, commit)
    else:
        sides = {each.path: (each.before, each.after) for each in committed}
        subject = subjects.subject_of_entries(worktree, [turns.info(op)], sides) if sides else ""
    is_held = op.hand_commit and worktree.is_ancestor(op.hand_commit, overlay.head.commit)
    holder = commit or (op.hand_commit if is_held else overlay.head.commit)
    return _RevertedChange(name, subject, writes, committed, holder, [op], is_part)


def _shares_commit(worktree: Worktree, op: Operation, commit: str) -> bool:
    maker = worktree.journal.made(commit)
    return bool(maker and maker.id != op.id) and _holds_other_work(worktree, op, commit)


def _holds_other_work(worktree: Worktree, op: Operation, commit: str) -> bool:
    made = (each for maker in [worktree.journal.made(commit)] if maker for each in maker.commits)
    return any(each.commit == commit and (each.role == "shared" or {*each.turns} - {op.id}) for each in made)


def _of_commit(overlay: WorktreeOverlay, commit: str, pick: DiffSelection | None) -> _RevertedChange:
    worktree = overlay.worktree
    if not worktree.is_ancestor(commit, overlay.head.commit):
        raise PlanRefused(f"Commit {commit[:7]} is not on this branch, so there is nothing to revert here.")
    parent_count = worktree.git.text("cat-file", "commit", commit).partition("\n\n")[0].count("\nparent ")
    parent = trees.parent_of(worktree, commit)
    if parent_count > 1 or (parent_count and not parent):
        kind = "a merge" if parent_count > 1 else "the edge of a shallow clone"
        raise PlanRefused(f"Commit {commit[:7]} is {kind}. Use `git revert` for that.")
    changed = trees.changes(worktree, parent, commit)
    if any(entry and entry.mode == SUBMODULE for pair in changed.values() for entry in pair):
        raise PlanRefused(f"Commit {commit[:7]} changes a submodule. Use `git revert` for that.")
    copies = with_copies_of_sides(worktree, [IndexChange(path, *pair) for path, pair in changed.items()])
    stored = [FileWrite(each.path, as_state(each.before), as_state(each.after)) for each in copies]
    stored = _picked(worktree, stored, pick) if pick else stored
    committed = [
        IndexChange(w.path, as_entry(worktree, w.before), as_entry(worktree, w.after)) for w in stored
    ]
    put_in_repository(worktree, [change.before for change in committed] if pick and pick.hunks else [])
    on_disk = to_states(worktree, [(c.path, entry) for c in committed for entry in (c.before, c.after)])
    writes = [
        FileWrite(c.path, old, new)
        for c, old, new in zip(committed, on_disk[::2], on_disk[1::2], strict=True)
    ]
    writes += _folders_made(worktree, CommitTree(worktree, parent), writes)
    maker = worktree.journal.made(commit)
    ids = [
        id
        for made in (maker.commits if maker else [])
        if made.commit == commit and made.role == "ai"
        for id in made.turns
    ]
    name, subject = f"commit {commit[:7]}", _subject(worktree, commit)
    return _RevertedChange(name, subject, writes, committed, commit, worktree.journal.many(ids))


def _folders_made(worktree: Worktree, earlier: CommitTree, writes: list[FileWrite]) -> list[FileWrite]:
    """Return writes for the folders that a commit's files created, since a commit names only files.

    A revert then removes those folders too, unless they hold something else.
    """
    above = earlier.entries({folder for write in writes if write.after for folder in parents(write.path)})
    new = sorted(folder for folder, entry in above.items() if not (entry and entry.mode == TREE))
    return [
        FileWrite(folder, None, FileState(found.st_mode))
        for folder in new
        if (found := worktree.disk.status(folder)) and stat.S_ISDIR(found.st_mode)
    ]


def _subject(worktree: Worktree, commit: str) -> str:
    return trees.log(worktree, "-1", commit)[0].subject


def _picked(worktree: Worktree, writes: list[FileWrite], pick: DiffSelection) -> list[FileWrite]:
    """Return the writes that amount to just the picked file, folder or hunks."""
    pairs = diffs.net_changes(worktree, writes)
    moves = [write for write in writes if write.moved_to and pick.path in (write.path, write.moved_to)]
    if moves:
        return moves
    data = [write for write in writes if write.ignored and is_under(write.path, pick.path)]
    if data and not any(is_under(path, pick.path) for path in pairs):
        return data
    if not any(is_under(path, pick.path) for path in pairs):
        raise Refused(
            f"That did not change {visible_name(pick.path)}. It changed: {some(sorted(pairs), 10)}."
        )
    shown = [
        file for file in diffs.of_states(worktree, pairs, 0).files if pick.path in (file.path, file.old_path)
    ]
    old_path, path = (shown[0].old_path, shown[0].path) if shown else (pick.path, pick.path)
    if pick.hunks and (before := pairs[old_path][0]) and (after := pairs[path][1]):
        return [FileWrite(path, _without_hunks(worktree, before, after, pick.hunks), after)]
    return data + [
        FileWrite(each, *pair)
        for each, pair in pairs.items()
        if each in (old_path, path) or is_under(each, pick.path)
    ]


def _without_hunks(
    worktree: Worktree, before: FileState, after: FileState, hunks: Sequence[Hunk]
) -> FileState:
    old, new = (io.BytesIO(worktree.store.get(state.blob)).readlines() for state in (before, after))
    for hunk in sorted(hunks, key=lambda hunk: hunk.new_start, reverse=True):
        was, now = hunk_range(hunk.old_start, hunk.old_count), hunk_range(hunk.new_start, hunk.new_count)
        shown = [line[1:] for line in hunk.lines if line[0] in " +"]
        if [line.decode(errors="replace").removesuffix("\n") for line in new[now.start : now.stop]] != shown:
            raise Refused("That hunk is no longer part of the diff. Look at the diff again.")
        new[now.start : now.stop] = old[was.start : was.stop]
    return replace(after, blob=worktree.store.put(b"".join(new)))


def _following_renames(worktree: Worktree, change: _RevertedChange, head: HeadState) -> _RevertedChange:
    """Return `change` with the new name of each file that has been renamed since."""
    edited = [each.path for each in change.committed if each.before and each.after]
    if not change.commit or not head.commit or all(CommitTree(worktree, head.commit).files(edited).values()):
        return change
    renamed = trees.renames(worktree, change.commit, head.commit)
    names = {old: new for old, new in renamed.items() if old in edited}
    return replace(
        change,
        writes=[replace(each, path=names.get(each.path, each.path)) for each in change.writes],
        committed=[replace(each, path=names.get(each.path, each.path)) for each in change.committed],
    )


def _reverse_in_history(
    overlay: WorktreeOverlay, tree: CommitTree, committed: list[IndexChange]
) -> trees.Entries:
    """Return the files of the revert commit, and plan the index to match, keeping what the user staged."""
    in_head, files = tree.files(change.path for change in committed), {}
    for change in committed:
        if overlay.skips(change.path):
            continue
        entry = overlay.merged_entry(change.path, change.after, in_head[change.path], change.before)
        if entry != in_head[change.path]:
            files[change.path] = entry
    overlay.reverse_index([IndexChange(path, entry, in_head[path]) for path, entry in files.items()])
    return files
