"""Gathering the evidence on logged changes, and storing the label that `labels` gives each."""

import re
import time
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from msgspec.structs import replace

from oxide_tui.calls.requests import fulfilled
from oxide_tui.git.plumbing import trust
from oxide_tui.git.recording import git_actions, labels, turns
from oxide_tui.git.recording.labels import AuthorLabel, ChangeEvidence
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.records import FileState, FileWrite, GitChange, new_id, parents
from oxide_tui.git.types.spans import OPEN_WORK, OpenWork, Span
from oxide_tui.git.worktree import Worktree

_MOST_CLOSED_SPANS = 200
# What formatters add, drop and exchange is left out: spacing, quotes, commas, semicolons and parentheses.
_TOKEN = re.compile(rb"""[\w\x80-\xff]+|[^\s'"`,;()\\]""")


def relabel(worktree: Worktree, work: OpenWork, after: int) -> None:
    """Label the changes past a sequence by the spans as they are now, and update the turns concerned."""
    if not work.spans:
        return
    logged = worktree.journal.changes(max(0, after - labels.SEVERAL_FILES))
    owners = {id: worktree.journal.header(id) for id in {id for id, _ in logged if id}}
    # A commit or an undo has acted on these labels, so they stay.
    changes = [
        (id, write)
        for id, write in logged
        if write.sequence > after
        and write.inferred
        and not write.committed_in
        and _can_change(owners.get(id))
    ]
    _note_fulfilled(worktree, work, [write for _, write in changes])
    found = label_all(worktree, [write for _, write in changes], work.spans, [write for _, write in logged])
    was = {write.sequence: (id, write.uncertain) for id, write in changes}
    new = {at: label for at, label in found.items() if (label.turn, label.uncertain) != was[at]}
    certain = {label.turn for label in new.values() if not label.uncertain}
    receivers = {
        id: receiver(worktree, work, id, id in certain) for id in {each.turn for each in new.values()}
    }
    moves = {
        at: (receivers[each.turn], each.uncertain and bool(receivers[each.turn])) for at, each in new.items()
    }
    if moves:
        worktree.journal.relabel(moves)
    for change in list(work.git_changes):
        if change.sequence in moves:
            give_git_change(worktree, work, change, was[change.sequence][0], *moves[change.sequence])
    for id in {was[at][0] for at in moves} - {""}:
        turns.forget_if_empty(worktree, id)


def label_all(
    worktree: Worktree, writes: Sequence[FileWrite], spans: Sequence[Span], around: Sequence[FileWrite]
) -> dict[int, AuthorLabel]:
    """Label each of `writes`, by sequence. `around` holds them, and the changes just before them."""
    by_tools = {sequence for span in spans for sequence in span.fulfilled_by}
    commands = [span for span in spans if span.runs_programs]
    saves = sorted(
        (w.time, w.path)
        for w in around
        if w.is_file and w.inferred and not w.moved and w.sequence not in by_tools
        if any(span.includes(w.sequence) for span in commands)
    )
    times, found, last_span = (
        [moment for moment, _ in saves],
        dict[int, AuthorLabel](),
        dict[str, str | None](),
    )
    for write in writes:
        first = bisect_left(times, write.time - labels.AT_ONCE)
        last = min(bisect_right(times, write.time + labels.AT_ONCE), first + 10 * labels.SEVERAL_FILES)
        evidence = ChangeEvidence(
            write.sequence,
            write.path,
            write.time,
            is_removal=bool(write.before and not write.after),
            by_git=write.moved,
            files_at_once=len({path for _, path in saves[first:last]}),
            earlier_span=last_span.get(write.path),
        )
        label = labels.label(evidence, spans)
        # Reading the content costs most, so it is the last evidence to be gathered.
        if (label.uncertain or not label.turn) and any(span.includes(write.sequence) for span in spans):
            label = labels.label(replace(evidence, reformats=_reformats(worktree, write, found)), spans)
        found[write.sequence], last_span[write.path] = (
            label,
            label.span if label.turn and not label.uncertain else None,
        )
    return found | _of_folders(writes, found, spans)


def _of_folders(
    writes: Sequence[FileWrite], found: Mapping[int, AuthorLabel], spans: Sequence[Span]
) -> dict[int, AuthorLabel]:
    """Give a folder that was made or removed the label of a file that came or went with it in one span."""
    inside, by_id = defaultdict[tuple[str, bool], set[AuthorLabel]](set), {span.id: span for span in spans}
    for write in writes:
        label = found[write.sequence]
        if write.is_file and label.turn and not label.uncertain and not (write.before and write.after):
            for folder in parents(write.path):
                inside[folder, bool(write.after)].add(label)
    return {
        write.sequence: label
        for write in writes
        if not write.is_file and not write.ignored
        for label in sorted(inside[write.path, bool(write.after)], key=lambda each: by_id[each.span].after)
        if by_id[label.span].includes(write.sequence)
    }


def of_commit_hook(worktree: Worktree, writes: Sequence[FileWrite], began: float) -> list[FileWrite]:
    """Mark as uncertain those changes during a commit hook that the user may have saved meanwhile."""
    span = Span("", "the hook", "command", began, outcome="finished", began=began, ended=time.time())
    dated = [
        replace(w, time=worktree.disk.changed_at(w.path, began), sequence=n, inferred=True)
        for n, w in enumerate(writes, 1)
    ]
    found = label_all(worktree, dated, [span], dated)
    return [
        replace(write, uncertain=found[n].uncertain and not is_reformatting(worktree, write))
        for n, write in enumerate(writes, 1)
    ]


def _can_change(turn: Operation | None) -> bool:
    return turn is None or (turn.kind == "turn" and not turn.is_undone and not turn.pruned)


def _note_fulfilled(worktree: Worktree, work: OpenWork, writes: Sequence[FileWrite]) -> None:
    for span in (span for span in work.spans if span.request):
        for write in (w for w in writes if w.path in span.paths and span.includes(w.sequence)):
            with suppress(StoreDamaged):
                sides = _content(worktree, write.before), _content(worktree, write.after)
                place = worktree.disk.place(write.path)
                if write.sequence not in span.fulfilled_by and fulfilled(span.request, place, *sides):
                    span.fulfilled_by.append(write.sequence)


def _content(worktree: Worktree, state: FileState | None) -> bytes | None:
    return worktree.store.get(state.blob) if state and state.blob else None


def is_reformatting(worktree: Worktree, write: FileWrite) -> bool:
    """Whether a change leaves a file with the same words and signs, as a formatter's does."""
    with suppress(StoreDamaged):
        if write.is_file and not write.only_in_git:
            old, new = _content(worktree, write.before), _content(worktree, write.after)
            return bool(
                old and new and old != new and Counter(_TOKEN.findall(old)) == Counter(_TOKEN.findall(new))
            )
    return False


def _reformats(worktree: Worktree, write: FileWrite, so_far: Mapping[int, AuthorLabel]) -> frozenset[str]:
    if not is_reformatting(worktree, write):
        return frozenset()
    earlier = (
        each for each in worktree.journal.changes(path=write.path) if each[1].sequence < write.sequence
    )
    stored = (so_far.get(each.sequence) or AuthorLabel(id, each.uncertain) for id, each in earlier)
    return frozenset(label.turn for label in stored if not label.uncertain)


def receiver(worktree: Worktree, work: OpenWork, id: str, certain: bool) -> str:
    """Get a turn ready to take changes, and return its id.

    What a turn certainly does after it was undone or tidied is a new turn of the same prompt.
    """
    turn = worktree.journal.header(id) if id else None
    if not id or (turn and turn.state == "running"):
        return id
    if turn and _can_change(turn) and not (certain and turns.tidied_since(worktree, turn)):
        if certain:
            worktree.journal.append(id, [], replace(turn, state="running"))
        return id
    if id not in work.turns or (turn and not certain):
        return ""
    first, head, notes = work.turns[id], worktree.head(), dict[str, object]()
    if turn:
        first, notes = replace(first, id=new_id(), log_start=None), trust.hand_over_watch(worktree, id, "")
        _hand_on(work, id, first)
        notes |= trust.begin(worktree, first.id)
    worktree.journal.append(
        first.id, [], replace(first, branch=head.ref, head=head.commit), notes | {OPEN_WORK: work}
    )
    return first.id


def _hand_on(work: OpenWork, old: str, new: Operation) -> None:
    work.turns[new.id] = new
    for span in (span for span in work.spans if span.turn == old):
        span.turn = new.id
    for session in work.sessions.values():
        session.turn = new.id if session.turn == old else session.turn
        session.causes = {cause: new.id if turn == old else turn for cause, turn in session.causes.items()}


def give_git_change(
    worktree: Worktree, work: OpenWork, change: GitChange, old: str, new: str, uncertain: bool
) -> None:
    """Move a change of git's state to a turn, or to the user.

    Once it is certain, its commits take over the edits in them, and so its label is final.
    """
    journal = worktree.journal
    if turn := journal.header(old) if old not in ("", new) else None:
        others = tuple(each for each in turn.git_changes if each.sequence != change.sequence)
        journal.append(old, [], replace(turn, git_changes=others))
    if not new:
        return
    turn, handed = journal[new], dict[str, Operation]()
    if not uncertain:
        work.git_changes = [each for each in work.git_changes if each.sequence != change.sequence]
        journal.relabel({change.sequence: (new, False)}, for_good=True)
        change = git_actions.with_committed_edits(
            worktree, replace(change, uncertain=False), turn := journal[new]
        )
        for each in change.handovers:
            handed[each.operation] = journal[each.operation].changing(each.writes, committed_in=each.after)
    changes = _inserted(turn.git_changes, replace(change, uncertain=uncertain))
    handed[new] = replace(handed.get(new, turn), git_changes=changes)
    journal.save(*handed.values(), notes={OPEN_WORK: work})


def _inserted(changes: Sequence[GitChange], new: GitChange) -> tuple[GitChange, ...]:
    """Put a change among a turn's, in the order in which they were made, and in place of its old record."""

    def is_earlier(change: GitChange) -> bool:
        if change.sequence:
            return change.sequence < new.sequence
        return not (change.head and new.head and change.head.before == new.head.after)  # our own commit

    sequences = [change.sequence for change in changes]
    if new.sequence in sequences:
        at = sequences.index(new.sequence)
        return *changes[:at], new, *changes[at + 1 :]
    earlier = list(takewhile(is_earlier, changes))
    return *earlier, new, *changes[len(earlier) :]


def add_notes(worktree: Worktree, work: OpenWork, notes: Sequence[str]) -> None:
    """Tell the turns whose commands are running what undo will not be able to do."""
    for id in {span.turn for span in work.open_commands if span.left_behind is None} if notes else ():
        if (turn := worktree.journal.header(id)) and _can_change(turn):
            worktree.journal.append(id, [], replace(turn, notes=tuple(dict.fromkeys((*turn.notes, *notes)))))


def close(worktree: Worktree, work: OpenWork, *spans: Span) -> None:
    """End spans at the present end of the log, and label their changes by what is known of them now."""
    for span in spans:
        span.through = worktree.journal.last_sequence()
    if spans:
        relabel(worktree, work, min(span.after for span in spans))


def drop_closed_spans(work: OpenWork) -> None:
    """Forget the spans and git changes that can no longer affect a label."""
    earliest = min((span.after for span in work.open_spans), default=None)
    closed = [
        span
        for span in work.spans
        if earliest is not None and (span.through or 0) > max(earliest, span.after)
    ]
    for dropped in closed[:-_MOST_CLOSED_SPANS]:
        for span in work.open_spans:  # without the dropped span, its changes must not be labelled again
            span.after = max(span.after, dropped.through or 0)
    kept = {id(span) for span in closed[-_MOST_CLOSED_SPANS:]}
    kept |= {
        id(span)
        for span in work.spans
        if span.kind == "command" and span.awaits_its_event and span.session in work.sessions
    }
    work.spans = [span for span in work.spans if span.is_open or id(span) in kept]
    work.git_changes = [
        change
        for change in work.git_changes
        if any(span.includes(change.sequence) for span in work.open_spans)
    ]
