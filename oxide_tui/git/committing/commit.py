"""Committing a turn: its dirty commit and its AI commit, as one step that joins the turn."""

from collections import defaultdict
from collections.abc import Collection
from itertools import count

from msgspec.structs import replace

from oxide_tui.git.attribution.message import DIRTY_FALLBACK, numbered
from oxide_tui.git.committing import new_commits, pre_commit, prepare
from oxide_tui.git.committing.commit_maker import CommitMaker, after_commit
from oxide_tui.git.plumbing import effects, index, status
from oxide_tui.git.plumbing.convert import to_entries, with_copies_of_sides
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.recording import open_work, turns
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import CommitProposal, PlannedStep, WriteReassignment
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import (
    GitChange,
    GitEntry,
    HeadMove,
    HeadState,
    IndexChange,
    RefChange,
    parents,
)
from oxide_tui.git.types.views import CommitDraft, CommitResult, CommitStopped, StalePlan
from oxide_tui.git.worktree import Worktree

_ATTEMPTS = 3


def make(
    worktree: Worktree,
    draft: CommitDraft,
    message: str,
    dirty_subject: str,
    branch: str,
    passed: Collection[str] | None = None,
) -> CommitResult:
    proposal = draft.proposal
    assert proposal
    with audit.on_error(worktree.location, proposal.turn, draft.files):
        if worktree.storage.open_work().open_commands:
            open_work.catch_up(worktree)  # so that what they did to git is not taken for this commit
        for _ in range(_ATTEMPTS):
            if proposal.seen != prepare.repository_stamp(worktree, worktree.head()):
                proposal = prepare.propose(worktree, proposal.turn, proposal.only)
            if not proposal.ai:
                raise CommitStopped("The turn's edits have been committed or taken out meanwhile.")
            try:
                return _attempt(worktree, proposal, message, dirty_subject or DIRTY_FALLBACK, branch, passed)
            except StalePlan:
                proposal.seen = None  # the user committed or staged meanwhile
        raise CommitStopped("The repository kept changing while the commit was being made.", "failed")


def _attempt(
    worktree: Worktree,
    proposal: CommitProposal,
    message: str,
    dirty_subject: str,
    branch: str,
    passed: Collection[str] | None,
) -> CommitResult:
    maker, start = CommitMaker(worktree), proposal.head
    new_commits.require_checked(worktree, start.commit, proposal.commits, passed)
    if "pre-commit" in maker.hooks.names:
        _run_pre_commit(worktree, proposal, maker)
        new_commits.require_checked(worktree, start.commit, proposal.commits, passed)
    ref, owner = unused_ref(worktree, branch) if branch else start.ref, _owner(proposal)
    *dirty, ai = proposal.commits
    step = PlannedStep(
        start,
        worktree.journal.top(),
        GitChange(HeadMove(start, HeadState(ref)), branches=(RefChange(ref),) if branch else ()),
        # On top of the stack, since its commit is now the newest.
        replace(owner, branch=ref, position=worktree.journal.top() + 1),
        tuple(turns.clear_redo(worktree, start.ref)),
        onto=start.commit,
        commits=(*(replace(each, message=dirty_subject) for each in dirty), ai),
        reassigned=_reassignments(proposal),
        joins=owner.id,
    )
    step = new_commits.with_commits(worktree, step, new_commits.write_trees(worktree, step), maker, message)
    step = replace(step, change=replace(step.change, index=_index_changes(worktree, proposal)))
    if reason := status.operation_in_progress(worktree):
        raise CommitStopped(reason)
    effects.apply(worktree, new_commits.as_part_of_turn(new_commits.with_reassignments(worktree, step)))
    made, subjects = [each.commit for each in step.change.commits], maker.subjects
    audit.record(worktree.location, "commit", owner.id, sorted(proposal.ai), subjects[-1], made[-1])
    notes: tuple[str, ...] = (f"Started the branch {HeadState(ref).branch}.",) if branch else ()
    notes += after_commit(worktree, *made) + maker.hooks.post_commit()
    result = CommitResult(made[-1], subjects[-1], notes=notes)
    return replace(result, dirty_commit=made[0], dirty_subject=subjects[0]) if dirty else result


def _run_pre_commit(worktree: Worktree, proposal: CommitProposal, maker: CommitMaker) -> None:
    """Take the hook's changes into the proposal, so that a later attempt has them too."""
    onto, owner = proposal.head.commit, _owner(proposal).id
    (*dirty, ai), writes = pre_commit.run(
        worktree, maker, onto, proposal.commits, owner, stops_at_conflict=True
    )
    proposal.ai = {p: entry for p, entry in ai.files.items() if p in proposal.ai or p not in proposal.dirty}
    proposal.dirty = dict(dirty[0].files) if dirty else {}
    proposal.in_head |= CommitTree(worktree, onto).files(proposal.ai)
    proposal.writes += writes
    prepare.refuse_secrets(worktree, onto, proposal.commits)  # again, for what the hook wrote


def _index_changes(worktree: Worktree, proposal: CommitProposal) -> tuple[IndexChange, ...]:
    final = proposal.dirty | proposal.ai
    changes = []
    for path, now in index.read(worktree, final).items():
        if path not in final:
            # Under a folder that the commit turns into a file.
            changes += [IndexChange(path, now, None)] if any(final.get(p) for p in parents(path)) else []
        elif (wanted := _entry_after(worktree, proposal, path, now, final[path])) != now:
            changes.append(IndexChange(path, now, wanted))
    return with_copies_of_sides(worktree, changes)


def _entry_after(
    worktree: Worktree, proposal: CommitProposal, path: str, now: GitEntry | None, committed: GitEntry | None
) -> GitEntry | None:
    in_head = proposal.in_head[path]
    if now in (in_head, committed):
        return committed
    if worktree.settings.commit.dirty == "off":
        return prepare.merge_without_dirty_commit(worktree, path, in_head, now, committed)
    # The user staged the file after the AI's last write, with more of their own in it.
    on_disk = to_entries(worktree, [(path, worktree.disk.read(path))], {path: now})[0]
    if now == on_disk:
        return now
    try:
        # Lines that are staged but no longer in the file are in neither commit, so they stay staged.
        mine = proposal.under_ai(path)
        return merge_entries(worktree, mine, merge_entries(worktree, in_head, now, mine), committed)
    except MergeConflict:
        return committed


def _reassignments(proposal: CommitProposal) -> tuple[WriteReassignment, ...]:
    """Give the proposal's writes to the AI commit, noting those whose files it does not hold."""
    writes, last = defaultdict(list), len(proposal.commits) - 1
    for each in proposal.writes:
        writes[each.operation, each.write.path not in proposal.ai].append(each.at)
    return tuple(
        WriteReassignment(id, tuple(sorted(numbers)), "", last, left_out)
        for (id, left_out), numbers in writes.items()
    )


def _owner(proposal: CommitProposal) -> Operation:
    """Return the turn whose undo takes the commit back."""
    return next(
        (op for op in proposal.turns if op.id == proposal.turn),
        max(proposal.turns, key=lambda op: op.position),
    )


def unused_ref(worktree: Worktree, branch: str) -> str:
    """Return a ref for `branch`, numbered if needed so that no local or remote branch has its name."""
    refs = worktree.git.text("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes").split("\n")
    names = {ref.split("/", 2 if ref.startswith("refs/heads/") else 3)[-1] for ref in refs}
    if branch.partition("/")[0] in names:
        branch = branch.replace("/", "-", 1)  # git cannot have both `oxide` and `oxide/…`
    taken = names | {folder for name in names for folder in parents(name)}
    return next(
        f"refs/heads/{name}" for number in count(1) if (name := numbered(branch, number)) not in taken
    )
