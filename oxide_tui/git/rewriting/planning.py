"""Turning a plan of commits into a step: its commits, the index after it, and which commit holds each write.

The step has no writes, so it never touches a working file.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import some
from oxide_tui.git.plumbing import secret_check
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries, merge_favouring
from oxide_tui.git.plumbing.trees import Sides
from oxide_tui.git.recording import turns
from oxide_tui.git.rewriting import authorship
from oxide_tui.git.rewriting.building import BuiltCommit, left_over
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.placement import UNCOMMITTED, ChangePlacement, place
from oxide_tui.git.rewriting.work import BranchWork
from oxide_tui.git.steps.overlay import WorktreeOverlay
from oxide_tui.git.types.drafts import Entries, PlannedCommit, PlannedStep, WriteReassignment
from oxide_tui.git.types.records import BY_HAND, CANCELLED, GitEntry, HeadState, Kind, RefChange
from oxide_tui.git.types.rewrites import CommitOutline
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree


class RewritePlan(Struct, frozen=True):
    """A plan that has been checked and built."""

    work: BranchWork
    placement: ChangePlacement
    built: list[BuiltCommit]  # for each commit of the plan
    planned: dict[int, PlannedCommit]  # by their number in the plan, less those that cancel out
    kept: dict[int, str]  # the first of them, where they are on the branch already just so
    tip: Entries  # the work's files as the last commit has them
    left: set[MovableChange]  # what ends up uncommitted

    @property
    def removed(self) -> list[str]:
        """The commits that leave the branch, oldest first."""
        return [source.id for source in self.work.commits[len(self.kept) :]]

    @property
    def new(self) -> dict[int, PlannedCommit]:
        return {number: each for number, each in self.planned.items() if number not in self.kept}


def rewrite(worktree: Worktree, work: BranchWork, outlines: Sequence[CommitOutline]) -> RewritePlan:
    """Check a plan and build its commits. Raises `PlanRefused` if it cannot be built."""
    placement = place(work.changes, [outline.changes for outline in outlines])
    built, old = work.build(placement), work.commits
    planned: dict[int, PlannedCommit] = {}
    kept: dict[int, str] = {}
    tip, files = dict(work.changes.base), Entries()
    for number, (outline, commit) in enumerate(zip(outlines, built, strict=True)):
        if commit.is_empty:
            continue
        after = {path: entry for path, (_, entry) in commit.files.items()}
        tip |= after
        source = authorship.copied_commit(work, commit, placement)
        if source and outline.message.strip() in (source.message, authorship.own_words(source)):
            each = authorship.as_copy(source)
            if len(kept) == len(planned) < len(old) and source is old[len(kept)] and after == source.files:
                kept[number], after = source.id, {}
        else:
            each = authorship.as_new(worktree, work, commit, outline.message)
        files = files | after
        planned[number] = replace(each, files=files, other_names=commit.other_names)
    return RewritePlan(
        work, placement, built, planned, kept, tip, set(left_over(work.changes, placement, built))
    )


def step(
    overlay: WorktreeOverlay, result: RewritePlan, kind: Kind, title: str, new_ref: str = ""
) -> PlannedStep:
    """Make the step that puts a rewrite on this branch, or on the new branch `new_ref`."""
    worktree, work, new = overlay.worktree, result.work, result.new
    onto = next(reversed(result.kept.values()), work.base)
    if not new and not onto:
        raise PlanRefused("That would leave the branch with no commit at all. Name at least one change.")
    entries = {entry for number in new for _, entry in result.built[number].files.values()}
    stored = {entry: work.stored(worktree, entry) for entry in entries | {*result.tip.values()}}
    _refuse_secrets(worktree, result, stored)
    commits = [replace(each, files={p: stored[e] for p, e in each.files.items()}) for each in new.values()]
    while (last := _last_dirty(commits)) is not None:
        commits[last] = replace(commits[last], role="user")
    _stage(overlay, work, {path: stored[entry] for path, entry in result.tip.items()})
    overlay.head = HeadState(new_ref or overlay.start.ref, onto)
    overlay.save(*turns.clear_redo(worktree, overlay.head.ref))
    reassigned = tuple(_reassignments(worktree, result))
    makers = worktree.journal.makers(result.removed).values()
    targets = dict.fromkeys((*(each.operation for each in reassigned), *(op.id for op in makers)))
    made = overlay.step(kind, title, list(targets))
    change = replace(made.change, branches=(RefChange(new_ref, None, onto),) if new_ref else ())
    removes = () if new_ref else tuple(result.removed)
    changed = [result.built[number] for number in new] or work.commits[len(result.kept) :]
    rewritten = tuple(sorted({path for commit in changed for path in commit.files}))
    made = replace(made, change=change, operation=replace(made.operation, rewritten=rewritten))
    return replace(made, removes=removes, onto=onto, commits=tuple(commits), reassigned=reassigned)


def _last_dirty(commits: Sequence[PlannedCommit]) -> int | None:
    """A dirty commit is saved ahead of another. With none after it, it is the user's like any other."""
    at = max((at for at, each in enumerate(commits) if each.role != "user"), default=None)
    return at if at is not None and commits[at].role == "dirty" else None


def _refuse_secrets(
    worktree: Worktree, result: RewritePlan, stored: Mapping[GitEntry | None, GitEntry | None]
) -> None:
    """Check every version that a new commit brings, unless it only copies a commit."""
    versions: dict[str, list[Sides]] = defaultdict(list)
    for number, each in result.new.items():
        for path, (old, new) in () if each.is_copy else result.built[number].files.items():
            versions[path].append((result.work.stored(worktree, old), stored[new]))
    for turn in range(max(map(len, versions.values()), default=0)):
        changes = {path: sides[turn] for path, sides in versions.items() if turn < len(sides)}
        if paths := secret_check.adding_secrets(worktree, result.work.base, changes):
            raise PlanRefused(
                f"The work in {some(paths)} holds {secret_check.WHAT_IT_FINDS}, and a commit would put that "
                "into the history. Nothing was changed. Take it out, or check the file and commit by hand."
            )


def _stage(overlay: WorktreeOverlay, work: BranchWork, tip: Entries) -> None:
    """Make the index follow HEAD, and keep staged what the user had staged."""
    worktree, in_head = overlay.worktree, dict(work.changes.base)
    for source in work.commits:
        in_head |= source.files
    paths = [path for path, entry in tip.items() if entry != in_head[path]]
    staged = overlay.entries(paths)
    for path in paths:
        now, entry = staged[path], tip[path]
        flag = now.flag if now and now.flag != "intent" else ""
        plain = now and (in_head[path] if now.flag == "intent" else replace(now, flag=""))
        try:
            entry = merge_entries(worktree, in_head[path], plain, entry)
        except MergeConflict:
            # A version that some turn left is no loss. Any other may be the only copy of those lines.
            is_known = any(source.files.get(path, False) == plain for source in work.changes.sources)
            is_known |= bool(plain) and not in_head[path] and plain in in_head.values()  # a staged rename
            if not is_known or plain == work.changes.last_entry(path):
                entry = merge_favouring(worktree, in_head[path], plain, entry)
        overlay.stage(path, entry and replace(entry, flag=flag))


def _reassignments(worktree: Worktree, result: RewritePlan) -> Iterator[WriteReassignment]:
    """Say which commit holds each write that was in a removed commit, or that is committed now."""
    work, removed = result.work, set(result.removed)
    by_turn, by_source = (
        defaultdict[tuple[str, str], list[MovableChange]](list),
        defaultdict[str, list[MovableChange]](list),
    )
    for change in work.changes:
        by_source[change.source.id].append(change)
        for owner in {change.source.id, *change.turns}:
            for path in {change.path, change.old_path}:
                by_turn[owner, path].append(change)
    operations = {op.id: op for op in (*work.pending, *worktree.journal.committed_in(result.removed))}
    for op in operations.values():
        found: dict[tuple[str, int | str, bool], list[int]] = defaultdict(list)
        for at, write in enumerate(op.writes):
            is_pending = write.is_certain_work and not write.committed_in
            if not is_pending and write.committed_in not in removed:
                continue
            own = [c for c in by_turn[op.id, write.path] if c.source.is_commit != is_pending]
            own = own or by_turn[write.committed_in or op.id, write.path]
            is_left_out = write.left_out or (is_pending and write.path in work.kept_out)
            if own:
                holder = _holder(result, own)
            else:  # it is kept out, or has cancelled out, so it goes along with the rest
                holder = _holder(result, by_source[write.committed_in or op.id], is_whole=False)
                holder = "" if is_pending and not is_left_out and write.path not in result.tip else holder
            if holder != write.committed_in:
                found[write.committed_in, holder, is_left_out and (holder != "" or write.left_out)].append(at)
        for (before, holder, left_out), numbers in found.items():
            yield WriteReassignment(op.id, tuple(numbers), before, holder, left_out)


def _holder(result: RewritePlan, changes: Sequence[MovableChange], *, is_whole: bool = True) -> int | str:
    """Return the last commit with a part of these changes: a new one's place in the step, or else its id.

    If a part stays uncommitted, they count as committed by hand, just as after `git add -p`.
    """
    numbers = {number for change in changes for number in result.placement.numbers(change)}
    is_settled = result.left.isdisjoint(changes)
    if not numbers or (numbers == {UNCOMMITTED} and not is_settled):
        return ""
    if UNCOMMITTED in numbers and is_whole and not is_settled:
        return BY_HAND
    holders = {
        n
        for c in changes
        for n in result.placement.numbers(c)
        if n in result.planned and c not in result.built[n].cancelled
    }
    if not holders:
        return CANCELLED if is_settled else ""
    last = max(holders)
    return result.kept.get(last) or list(result.new).index(last)
