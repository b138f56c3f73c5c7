"""The one path by which turns become commits: hooks, trees, commit objects, and then one effect."""

import time
from collections import defaultdict
from collections.abc import Collection
from itertools import count

from msgspec.structs import replace

from oxide_tui.git.attribution.message import DIRTY_FALLBACK, numbered
from oxide_tui.git.committing import prepare
from oxide_tui.git.committing.commit_maker import CommitMaker, after_commit, require_checked
from oxide_tui.git.plumbing import effects, index, status
from oxide_tui.git.plumbing.convert import put_in_repository, to_entries, with_copies_of_sides
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import CommitTree
from oxide_tui.git.recording import labelling, open_work, turns
from oxide_tui.git.storage import audit
from oxide_tui.git.types.drafts import CommitProposal, PendingWrite
from oxide_tui.git.types.operations import AtomicChange, Operation
from oxide_tui.git.types.records import (
    CommitReassignment,
    GitChange,
    GitEntry,
    HeadMove,
    HeadState,
    IndexChange,
    NewCommit,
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
    maker, tree = CommitMaker(worktree), CommitTree(worktree, proposal.head.commit)

    def checked_tree() -> str:
        put_in_repository(worktree, (*proposal.dirty.values(), *proposal.ai.values()))
        require_checked(written := tree.changed(proposal.dirty | proposal.ai), passed)
        return written

    if "pre-commit" in maker.hooks.names:
        if passed is not None:
            checked_tree()  # first, so that the hook need not run a second time
        _run_pre_commit(worktree, proposal, maker, tree)
        prepare.refuse_secrets(worktree, proposal)  # again, for what the hook wrote
    final = checked_tree()
    parent, made, saved_as = proposal.head.commit, [], ""
    ids = tuple(op.id for op in proposal.credited)
    if proposal.dirty:
        parent, saved_as = maker.commit(tree.changed(proposal.dirty), parent, dirty_subject, by_ai=False)
        made.append(NewCommit(parent, "dirty", ids))
    commit, subject = maker.commit(final, parent, message, by_ai=True)
    made.append(NewCommit(commit, "ai", ids, tuple(sorted(proposal.other_names))))
    ref = unused_ref(worktree, branch) if branch else proposal.head.ref
    move, staged = HeadMove(proposal.head, HeadState(ref, commit)), _index_changes(worktree, proposal)
    branches = (RefChange(ref, None, commit),) if branch else ()
    git_change = GitChange(move, staged, tuple(made), _reassignments(proposal, commit), branches)
    if reason := status.operation_in_progress(worktree):
        raise CommitStopped(reason)
    records = _records(worktree, proposal, git_change)
    effects.apply(worktree, AtomicChange(f"commit of turn {records[-1].id}", records, git=git_change))
    audit.record(worktree.location, "commit", records[-1].id, sorted(proposal.ai), subject, commit)
    notes: tuple[str, ...] = (f"Started the branch {move.after.branch}.",) if branch else ()
    notes += after_commit(worktree, *(each.commit for each in made)) + maker.hooks.post_commit()
    return CommitResult(commit, subject, parent if proposal.dirty else None, saved_as, notes)


def _run_pre_commit(
    worktree: Worktree, proposal: CommitProposal, maker: CommitMaker, tree: CommitTree
) -> None:
    """Run the pre-commit hook on the user's and the AI's changes together, and take in what it formats.

    A formatter that fails because it changed files gets a second run.
    """
    for last_run in (False, True):
        combined = proposal.dirty | proposal.ai
        put_in_repository(worktree, combined.values())
        paths = sorted(combined)
        before = worktree.disk.read_all(paths)
        open_work.log_files(worktree, before)
        began = time.time()
        result = maker.hooks.pre_commit(tree.changed(combined), paths, maker.variables(by_ai=True))
        result.writes = labelling.of_commit_hook(worktree, result.writes, began)
        owner = worktree.journal[_owner(proposal).id]
        if result.writes:
            worktree.journal.save(replace(owner, writes=(*owner.writes, *result.writes)))
        added = tree.files(write.path for write in result.writes if write.path not in combined)
        proposal.in_head |= added
        proposal.ai |= added
        for at, write in enumerate(result.writes, len(owner.writes)):
            if write.uncertain:
                continue
            old, new = to_entries(
                worktree, [(write.path, write.before), (write.path, write.after)], proposal.in_head
            )
            files = proposal.ai if write.path in proposal.ai else proposal.dirty
            try:
                files[write.path] = merge_entries(worktree, old, files[write.path], new)
            except MergeConflict:
                raise CommitStopped(
                    f"The pre-commit hook reformatted {write.path}, and that runs into your "
                    "uncommitted lines there."
                ) from None
            proposal.writes.append(PendingWrite(owner.id, at, write))
        untouched = (result.staged.keys() & proposal.ai.keys()) - {write.path for write in result.writes}
        for path, entry in ((path, result.staged[path]) for path in untouched):
            # `git add` of a file that the user has typed in since would stage their lines as the AI's.
            if entry and entry != to_entries(worktree, [(path, before[path])], proposal.in_head)[0]:
                proposal.ai[path] = entry
        if not result.stopped:
            return
        if last_run or not result.writes or result.stopped.cause != "hook":
            raise result.stopped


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


def _reassignments(proposal: CommitProposal, commit: str) -> tuple[CommitReassignment, ...]:
    writes = defaultdict(list)
    for each in proposal.writes:
        writes[each.operation].append(each.at)
    return tuple(CommitReassignment(id, tuple(sorted(numbers)), "", commit) for id, numbers in writes.items())


def _owner(proposal: CommitProposal) -> Operation:
    """Return the turn whose undo takes the commit back."""
    return next(
        (op for op in proposal.turns if op.id == proposal.turn),
        max(proposal.turns, key=lambda op: op.position),
    )


def _records(worktree: Worktree, proposal: CommitProposal, git_change: GitChange) -> tuple[Operation, ...]:
    """Return the journal's records as they are after the commit, with its owner last."""
    journal = worktree.journal
    left_out = {each.write.path for each in proposal.writes} - proposal.ai.keys()
    handed = {}
    for each in git_change.handovers:
        op = journal[each.operation].changing(each.writes, committed_in=each.after, left_out=False)
        op = op.changing((at for at in each.writes if op.writes[at].path in left_out), left_out=True)
        handed[op.id] = replace(op, state="done") if op.state == "retired" else op
    owner = handed.pop(_owner(proposal).id)
    assert git_change.head
    # On top of the stack, since its commit is now the newest.
    owner = replace(
        owner,
        git_changes=(*owner.git_changes, git_change),
        branch=git_change.head.after.ref,
        position=journal.top() + 1,
    )
    return (*turns.clear_redo(worktree, proposal.head.ref), *handed.values(), owner)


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
