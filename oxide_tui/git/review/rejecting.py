"""Taking unread changes out of the files, as a revert that undo takes back."""

import stat
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from oxide_tui.base.text import count, some, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.attribution.line_history import join_lines
from oxide_tui.git.attribution.message import LONGEST_SUBJECT, safe_line
from oxide_tui.git.plumbing import status
from oxide_tui.git.plumbing.convert import to_entry_pairs
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree, Entries
from oxide_tui.git.recording import turns
from oxide_tui.git.review import marks, notes
from oxide_tui.git.review.agent_writes import AgentWrite
from oxide_tui.git.review.files import FileChanges, WholeFileChange
from oxide_tui.git.review.unread import UnreadWork
from oxide_tui.git.steps import applying
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.types.drafts import PlannedCommit
from oxide_tui.git.types.records import FileState, IndexChange, file_only, parents
from oxide_tui.git.types.review import ReviewHunk
from oxide_tui.git.types.views import StepPlan
from oxide_tui.git.worktree import Worktree


def reject(
    worktree: Worktree, hunks: Sequence[ReviewHunk], lines: Collection[int] | None, reason: str
) -> StepPlan:
    """Reject these hunks, or only some `lines` of a single one. Returns the step that was taken."""
    overlay, work = WorktreeOverlay(worktree), UnreadWork(worktree)
    chosen = set[str]().union(*(hunk.marks(lines) for hunk in hunks))
    paths = sorted({hunk.path for hunk in hunks})
    if not chosen:
        raise Refused("There is no change by an agent there to reject.")
    files = [work.changes(path) for path in paths if path in work.chains]
    if not chosen <= {mark for file in files for mark in _marks_in(file)}:
        raise Refused("That has changed since it was shown, so nothing was rejected. Look at it again.")
    maybe_committed, keys = set(), {mark[: marks.WRITE_KEY_LENGTH] for mark in chosen}
    for file in reversed(files):  # so that a folder is emptied before a file takes its place
        writes = [write for write in work.chains[file.path] if write.key in keys]
        _require_snapshots(writes)
        touched = _take_out(overlay, file, chosen)
        if file.existence and file.now and overlay.file(file.path):
            chosen.difference_update(file.existence.marks)  # the rest of the new file is still unread
        if any(_is_committed(overlay, write) for write in writes):
            maybe_committed.update(touched)
    part = count(len(chosen), "line") if lines else count(len(hunks), "hunk")
    what = f"{part} of {visible_name(paths[0]) if len(paths) == 1 else count(len(paths), 'file')}"
    overlay.require_no_conflicts(f"reject {what}")
    committed, remarks = _follow_in_git(overlay, maybe_committed)
    overlay.save(*turns.clear_redo(worktree, overlay.head.ref))
    own = worktree.journal.many(dict.fromkeys(hunk.turn for hunk in hunks))
    step = overlay.step("revert", f"Reject {what}", [op.id for op in own])
    commits = (PlannedCommit("revert", committed),) if committed else ()
    step = replace(step, onto=step.start.commit, commits=commits)
    message = f"{safe_line(f'Revert {what}', LONGEST_SUBJECT)}\n\nThis was rejected in review.\n"
    infos, title = tuple(map(turns.info, own)), step.operation.prompt
    plan = StepPlan(
        "revert", title, infos, overlay.diff(), (), message=message if committed else "", step=step
    )
    told = [notes.about(hunk, lines, reason, step.operation.id) for hunk in hunks]
    remarks += applying.apply_plan(worktree, plan, "", False)
    marks.store(worktree, chosen, step.operation.id)
    notes.add(worktree, told)
    return replace(plan, notes=(*remarks, *overlay.remarks()))


def _marks_in(file: FileChanges) -> Iterator[str]:
    yield from (row.mark for row in file.rows)
    for change in filter(None, (file.existence, file.name, file.mode, file.content)):
        yield from change.marks


def _take_out(overlay: WorktreeOverlay, file: FileChanges, chosen: set[str]) -> list[str]:
    """Put the file without the chosen changes in the overlay, and return the paths that this touches."""

    def is_chosen(change: WholeFileChange) -> bool:
        return not chosen.isdisjoint(change.marks)

    worktree, path, state = overlay.worktree, file.path, overlay.file(file.path) if file.now else None
    texts = [row.text for row in file.rows if (row.sign == "-") == (row.mark in chosen)]
    if any(row.mark in chosen for row in file.rows):
        like = state or (file.existence and file.existence.last.before)
        assert like
        state = FileState(like.mode, worktree.store.put(join_lines(texts)))
    if file.existence and is_chosen(file.existence):
        if file.now:
            state = state if texts else None
        elif not file.rows:
            state = _earlier_state(worktree, file.existence.last)
    elif file.content and is_chosen(file.content):
        state = _earlier_state(worktree, file.content.first)
    if file.mode and is_chosen(file.mode) and state and (old := file.mode.first.before):
        state = replace(state, mode=stat.S_IFMT(state.mode) | stat.S_IMODE(old.mode))
    target = file.name.first.old_path if file.name and is_chosen(file.name) else path
    if (target != path or not file.now) and file_only(overlay.file(target)):
        raise Refused(f"Something else is at {visible_name(target)} now. Move that away, and try again.")
    overlay.put(path, None)
    overlay.put(target, state)
    if (made := file.name if target != path else file.existence if state is None else None) is not None:
        folders = set(parents(path)).difference(parents(target) if state else ())
        overlay.reverse(w for w in made.first.turn.writes if w.path in folders and not w.before)
    return [path, target]


def _earlier_state(worktree: Worktree, write: AgentWrite) -> FileState:
    assert write.before
    return replace(write.before, blob=worktree.store.put(write.storage.store.get(write.before.blob)))


def _require_snapshots(writes: Sequence[AgentWrite]) -> None:
    for write in writes:
        if write.before and not write.storage.store.has(write.before.blob):
            raise Refused(
                f"What turn {write.turn.id} replaced in {visible_name(write.old_path)} is pruned or damaged, "
                f"so nothing was rejected. If it was committed, use `oxide revert {write.turn.id}`."
            )


def _is_committed(overlay: WorktreeOverlay, write: AgentWrite) -> bool:
    """Whether a commit may hold it. If none does, the lines that it removed must not go into one."""
    paths = {write.old_path, write.write.path}
    return bool(uncommitted.changed_in_head(overlay.worktree, write.turn, overlay.head, paths))


def _follow_in_git(overlay: WorktreeOverlay, maybe_committed: set[str]) -> tuple[Entries, list[str]]:
    """Take the changes out of the index too. Returns the files of a commit that takes them out of HEAD."""
    worktree = overlay.worktree
    writes = [write for write in overlay.writes() if write.is_file]
    if not worktree.has_repository:
        return {}, []
    in_head = CommitTree(worktree, overlay.head.commit).files(write.path for write in writes)
    in_index = overlay.entries(in_head)
    pairs = to_entry_pairs(worktree, ((w.path, w.before, w.after) for w in writes), in_head)
    changes = [IndexChange(write.path, *pair) for write, pair in zip(writes, pairs, strict=True)]
    files, left = {}, []
    for change in (each for each in changes if each.path in maybe_committed):
        try:
            entry = merge_entries(worktree, change.before, in_head[change.path], change.after)
        except MergeConflict:
            left.append(change.path)
            continue
        if entry != in_head[change.path]:
            files[change.path] = entry
    if files and (obstacle := status.commit_blocker(worktree)):
        return {}, [f"The change is gone from the files, but no commit was made. {obstacle}"]
    for change in changes:
        staged = in_index[change.path]
        if change.path in files or staged != in_head[change.path]:
            with suppress(MergeConflict):
                overlay.stage(change.path, merge_entries(worktree, change.before, staged, change.after))
    return files, [f"It is left uncommitted in {some(left)}, which has other changes there."] * bool(left)
