"""Turns in the journal: beginning and ending one, and finding those that stand."""

import time
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from msgspec.structs import replace

from oxide_tui.base.text import one_line
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.plumbing import index, remote, trust
from oxide_tui.git.program.runner import as_lines
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import OfCommit, OfTurn
from oxide_tui.git.types.records import HeadState, coalesce
from oxide_tui.git.types.views import PlanRefused, ReversalSummary, TurnInfo
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import mask

STEPS = ("turn", "revert", "squash", "tidy", "land", "sync", "restore")
_WORDS_KEPT = 500  # characters
_MOST_CHECKED_FOR_A_REST = 5  # of the turns that the user has committed, since each takes git a moment
_OWN_CHANGES = "revert", "restore"  # the steps that take work back by changes of their own


def info(op: Operation) -> TurnInfo:
    state = "pruned" if op.pruned and op.state == "done" else op.state
    branch = op.branch.removeprefix("refs/heads/")
    files = op.files + op.elsewhere + op.rewritten
    facts = op.id, op.kind, state, op.prompt, op.model, op.session, branch, op.time, files
    uncertain = tuple(sorted({write.path for write in op.writes if write.uncertain and write.is_file}))
    return TurnInfo(
        *facts,
        op.commit or op.hand_commit or None,
        notes=op.notes,
        agent=op.agent,
        uncertain=uncertain,
        is_cancelled=op.is_cancelled,
        reply=op.reply,
        earlier_prompt=op.earlier_prompt,
    )


def label(op: Operation) -> str:
    return f"{op.kind} {op.id}"


def new_turn(
    worktree: Worktree, id: str, head: HeadState, prompt: str, model: str, session: str
) -> Operation:
    place = head.ref, head.commit, worktree.location.prefix
    turn = Operation(id, "turn", "running", 0, time.time(), *place, session, prompt, model)
    return replace(turn, log_start=worktree.journal.last_sequence())


def with_words(turn: Operation, reply: str = "", earlier_prompt: str = "") -> Operation:
    """Add to a turn the start of what was said around it, from which its commit can get a subject."""
    said = {"reply": reply, "earlier_prompt": earlier_prompt}
    return replace(
        turn, **{name: mask(text[: 4 * _WORDS_KEPT])[:_WORDS_KEPT] for name, text in said.items() if text}
    )


def changed_something(turn: Operation) -> bool:
    has_lost = any(write.is_lost for write in turn.writes)
    return bool(turn.git_changes or turn.elsewhere or has_lost or coalesce(turn.writes))


def forget_if_empty(worktree: Worktree, id: str) -> None:
    """Take a turn off the stack once all its changes have turned out to be someone else's."""
    if turn := worktree.journal.get(id):
        is_empty = turn.stands and not changed_something(turn)
        worktree.journal.save(*([] if is_empty else [turn]), forget=[id])


def conclude(worktree: Worktree, id: str) -> Operation:
    """Put a turn that has stopped on the undo stack, or forget it if it changed nothing."""
    journal, turn = worktree.journal, worktree.journal[id]
    notes = trust.end(worktree, id)
    if not changed_something(turn):
        journal.save(notes=notes, forget=[id])
        return replace(turn, state="dropped")
    head = worktree.head()
    moves = [change.head for change in turn.git_changes if change.head and change.time]
    if head.ref != (moves[-1].after.ref if moves else turn.branch) and turn.branch and not turn.hindrance:
        turn = replace(turn, hindrance="The branch changed during this turn.")
    entries = index.read(worktree, {write.path for write in turn.writes if write.is_file})
    staged = {path: entry for path, entry in entries.items() if entry}
    turn = replace(turn, state="done", position=journal.top() + 1, branch=head.ref, staged=staged)
    later = _later_prompts(worktree, turn) or _tidies_during(worktree, turn)
    journal.save(*clear_redo(worktree, head.ref), turn, *later, notes=notes)
    return turn


def tidied_since(worktree: Worktree, turn: Operation) -> bool:
    """Whether a tidy that took in some of a turn's work lies above it on the stack."""
    above = worktree.journal.above(turn.position)
    return any(op.kind == "tidy" and op.stands and turn.id in op.targets for op in above)


def _tidies_during(worktree: Worktree, turn: Operation) -> list[Operation]:
    """Put back on top the tidies that a turn's own program ran, since they hold the turn's work."""
    stack = () if turn.git_changes else worktree.journal.stack(turn.branch)
    tidies = list(takewhile(lambda op: op.kind == "tidy" and turn.id in op.targets, stack))
    return [replace(op, position=at) for at, op in enumerate(reversed(tidies), turn.position + 1)]


def _later_prompts(worktree: Worktree, turn: Operation) -> list[Operation]:
    """Return the later turns, repositioned above `turn` on the stack.

    That is needed when an earlier turn was interrupted, or has gone on in the background.
    """
    if not turn.agent or (start := turn.log_start) is None:
        return []
    last_sure = max((write.sequence for write in turn.writes if not write.uncertain), default=start)

    def is_later(op: Operation) -> bool:
        if op.log_start is None or (op.log_start, op.time) < (start, turn.time):
            return False
        # A commit of this turn's that lies on top of theirs has to be undone first.
        return op.log_start >= last_sure or (op.session == turn.session and not turn.git_changes)

    later = list(takewhile(is_later, (op for op in worktree.journal.stack(turn.branch) if op.id != turn.id)))
    return [replace(op, position=at) for at, op in enumerate(reversed(later), turn.position + 1)]


def stack(worktree: Worktree, head: HeadState) -> Iterator[Operation]:
    """Yield the operations that undo can reach, newest first."""
    for op in worktree.journal.stack(head.ref):
        if op.state == "done" and op.id not in worktree.passed_over:
            yield op
        elif is_work_restored(worktree, op, head):
            yield replace(op, state="done")


def is_work_restored(worktree: Worktree, op: Operation, head: HeadState) -> bool:
    """Return whether the work of a retired turn is there again, as after `git stash pop`."""
    if op.pruned:
        return False
    if op.commits:
        # The move's end is not the commit where a rebase has copied what undo cannot take off, as a squash.
        last = next(change for change in reversed(op.git_changes) if change.commits and not change.uncertain)
        tip = (last.head and op.earlier and last.head.after.commit) or last.commits[-1].commit
        return worktree.is_ancestor(tip, head.commit) and worktree.store.has(*op.blobs())
    writes = uncommitted.mark_hand_committed(worktree, op, head).writes
    if any(write.committed_in for write in writes) or not worktree.store.has(*op.blobs()):
        return False
    files = uncommitted.pending_writes(op).items()
    return any(
        uncommitted.without_agent_edits(worktree, each, worktree.disk.read(path)).turns
        for path, each in files
    )


def list_turns(worktree: Worktree, limit: int | None) -> list[TurnInfo]:
    head = worktree.head()
    operations = list(islice(stack(worktree, head), limit))
    gone = not_in_history(worktree, head, [op.commit for op in operations if op.commit])
    found = [_after_reset(worktree, op, head) if op.commit in gone else info(op) for op in operations]
    commits = list(dict.fromkeys(turn.commit for turn in found if turn.commit))
    pushed = remote.pushed_among(worktree, commits)
    by_hand = [op for op in operations if op.hand_commit and not op.commit][:_MOST_CHECKED_FOR_A_REST]
    partly = {op.id for op in by_hand if uncommitted.has_uncommitted_rest(worktree, op, head)}
    return [
        replace(turn, pushed=turn.commit in pushed, is_partly_committed=turn.id in partly) for turn in found
    ]


def not_in_history(worktree: Worktree, head: HeadState, commits: Sequence[str]) -> set[str]:
    """Pick the commits that HEAD does not have, those that `git gc` has taken included."""
    if not (commits and head.commit):
        return set(commits)
    listing = "rev-list", "--ignore-missing", "--stdin"
    outside = worktree.git.text(*listing, input=as_lines((*commits, f"^{head.commit}"))).split()
    present = worktree.git.text(*listing, "--no-walk", input=as_lines(commits)).split()
    return set(commits) - (set(present) - set(outside))


def _after_reset(worktree: Worktree, op: Operation, head: HeadState) -> TurnInfo:
    """Describe a turn whose own commit is gone, by the user's commit that holds its edits now, if any."""
    loose = op.changing(range(len(op.writes)), committed_in="")
    commit = uncommitted.with_hand_commit(worktree, loose, head).hand_commit if not op.pruned else ""
    return replace(info(op), commit=commit or None, was_reset_away=not commit)


def by_id(worktree: Worktree, ids: Sequence[str]) -> dict[str, TurnInfo]:
    def now(op: Operation) -> Operation:
        return (
            replace(op, state="done")
            if op.state == "retired" and is_work_restored(worktree, op, worktree.head())
            else op
        )

    return {op.id: info(now(op)) for op in worktree.journal.many(ids)}


def resolve(worktree: Worktree, name: str | None, *, anywhere: bool = False) -> OfTurn | OfCommit:
    if name is None:
        newest = next(
            (op for op in stack(worktree, worktree.head()) if op.kind not in ("squash", "tidy")), None
        )
        if not newest:
            raise Refused("There is no turn on this branch yet.")
        return OfTurn(newest.id)
    if (op := worktree.journal.get(name)) and op.kind in STEPS:
        return OfTurn(op.id)
    commit = worktree.commit_named(name)
    if commit is None:
        with worktree.holding(name) as holder:
            if holder is not worktree and anywhere:
                return OfTurn(name)
            if holder is not worktree:
                raise Refused(
                    f"Turn {name} was made in another worktree, {holder.storage.place}. Run this there. "
                    f"Here, `oxide diff {name}` shows it, and `oxide restore --at {name} PATH` gets a file."
                )
        raise Refused(
            f"`{one_line(name, 60)}` is neither a turn's id nor a commit. `oxide log` lists the turns."
        )
    maker = worktree.journal.made(commit)
    # A dirty commit is the user's own work, and not the turn that it was made for.
    is_turn = maker and any(
        made.commit == commit and made.role in ("ai", "revert") and maker.id in (made.turns or [maker.id])
        for made in maker.commits
    )
    return OfTurn(maker.id) if maker and is_turn else OfCommit(commit)


def named(worktree: Worktree, name: str) -> Operation:
    """Return the journal's turn that an id or a commit names."""
    target = resolve(worktree, name)
    op = worktree.journal[target.turn] if isinstance(target, OfTurn) else worktree.journal.made(target.commit)
    if op is None:
        raise PlanRefused(
            f"{one_line(name, 60)} is no turn that this worktree's journal knows. You can revert "
            "that commit instead.",
            revert=target,
        )
    return op


def clear_redo(worktree: Worktree, branch: str) -> list[Operation]:
    """Return the records to save so that a new change clears what redo could reach."""
    undos = worktree.journal.undos(branch)
    undone = worktree.journal.many(target for undo in undos for target in undo.targets)
    return [replace(op, state="dropped") for op in (*undos, *undone)]


def reversals_since(worktree: Worktree, moment: float) -> list[ReversalSummary]:
    """Return the net undos, redos and reverts since `moment`. Those that cancel out are left out."""
    flipped: dict[str, str] = {}
    for op in worktree.journal.of_kinds(("undo", "redo", *_OWN_CHANGES), moment):
        for id in (op.id,) if op.kind in _OWN_CHANGES else op.targets:
            if not flipped.pop(id, None):
                flipped[id] = op.kind
    found: dict[str, list[Operation]] = {}
    for op in worktree.journal.many(list(flipped)):
        action = (
            flipped[op.id]
            if op.kind not in _OWN_CHANGES
            else "redo"
            if flipped[op.id] == "undo"
            else "revert"
        )
        if op.files:
            found.setdefault(action, []).append(op)

    def turns_of(op: Operation) -> list[Operation]:
        return worktree.journal.many(op.targets) if op.kind == "revert" else [op]

    return [
        ReversalSummary(
            action,
            tuple(info(turn) for op in ops for turn in turns_of(op)),
            tuple(sorted({path for op in ops for path in op.files})),
            tuple(op.id for op in ops),
        )
        for action, ops in found.items()
    ]
