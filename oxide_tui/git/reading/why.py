"""Who is behind a line: git's blame finds the commit, and the journal the turn within it."""

import io
import os
import re
from codecs import escape_decode
from collections.abc import Sequence
from dataclasses import replace

from oxide_tui.errors import Refused
from oxide_tui.git.attribution import lines, uncommitted
from oxide_tui.git.attribution.message import claims
from oxide_tui.git.plumbing import diffs, status, trees
from oxide_tui.git.plumbing.convert import to_states
from oxide_tui.git.plumbing.trees import Tree, log
from oxide_tui.git.storage.comparing import changed_lines
from oxide_tui.git.types.patch import OfCommit, OfEdit, OfSession, OfTurn, Target
from oxide_tui.git.types.records import BY_HAND, Operation, State, Write, file_only
from oxide_tui.git.types.views import Origin
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import count, visible_name


def origin(worktree: Worktree, path: str, line: int, target: Target | None, old_side: bool) -> Origin:
    head = worktree.head()
    state, commit, earlier = _version(worktree, path, target, old_side, head.commit)
    if state is None:
        raise Refused(f"There is no file {visible_name(path)}.")
    rows = io.BytesIO(worktree.store.get(state.blob)).readlines()
    if not 1 <= line <= len(rows):
        raise Refused(f"{visible_name(path)} has {count(len(rows), 'line')}, so there is no line {line}.")
    text = rows[line - 1].decode("utf-8-sig", errors="replace").rstrip("\r\n")
    in_commit = _state_in(worktree, commit, path)
    if earlier is None:
        # A line that HEAD has is no uncommitted turn's, even if a discarded turn wrote one like it.
        is_committed = _follow(worktree, state, in_commit, line - 1) is not None
        earlier = [] if is_committed else uncommitted.pending(worktree, head)
    if turn := _trace(worktree, earlier, path, state, line - 1):
        found = replace(_of_turn(turn, text), commit=turn.commit)
        return _with_commit(worktree, found) if turn.commit and worktree.commit_named(turn.commit) else found
    if in_commit is None and not isinstance(target, OfCommit):
        gone = [file.path for file in status.changed_files(worktree) if file.status == "deleted"]
        versions = to_states(worktree, list(Tree(worktree, commit).files(gone).items()))
        if former := _former_name(worktree, path, state, dict(zip(gone, versions, strict=True))):
            if turn := _trace(worktree, earlier, former, state, line - 1):
                return _of_turn(turn, text)
            path, in_commit = former, _state_in(worktree, commit, former)
    at = _follow(worktree, state, in_commit, line - 1)
    return Origin(False, text) if at is None or commit is None else _blame(worktree, commit, path, at, text)


def _version(
    worktree: Worktree, path: str, target: Target | None, old_side: bool, head: str | None
) -> tuple[State | None, str | None, list[Operation] | None]:
    """The file that the line is in, the commit under it, and the turns that may have made the difference."""
    if isinstance(target, OfCommit):
        commit = trees.parent_of(worktree, target.commit) if old_side else target.commit
        return _state_in(worktree, commit, path), commit, []
    if isinstance(target, OfTurn | OfEdit | OfSession):
        is_session = isinstance(target, OfSession)
        turns = (
            worktree.journal.of_session(target.session)
            if isinstance(target, OfSession)
            else [worktree.journal[target.turn]]
        )
        if not is_session and turns[0].commit and (turns[0].pruned or turns[0].kind == "squash"):
            return _version(worktree, path, OfCommit(turns[0].commit), old_side, head)
        writes = [write for turn in turns if not turn.pruned for write in turn.writes]
        writes = writes[target.start : target.stop] if isinstance(target, OfEdit) else writes
        state = diffs.net_changes(worktree, writes).get(path, (None, None))[not old_side]
        under = turns[0].head if turns and turns[0].head and worktree.commit_named(turns[0].head) else None
        # Turns that were uncommitted at the time lie between that commit and this version.
        before = [
            op
            for op in worktree.journal.touching(path)
            if op.head == under and op.kind == "turn" and op not in turns
        ]
        return (
            state,
            under,
            [*(op for op in before if op.state == "done" and op.time < turns[0].time), *turns],
        )
    return (
        _state_in(worktree, head, path) if old_side else file_only(worktree.disk.read(path)),
        head,
        [] if old_side else None,
    )


def _state_in(worktree: Worktree, commit: str | None, path: str) -> State | None:
    return to_states(worktree, list(Tree(worktree, commit).files([path]).items()))[0] if commit else None


def _blame(worktree: Worktree, start: str, path: str, at: int, text: str) -> Origin:
    options = "--porcelain", "--no-textconv", "--no-ignore-revs-file", f"-L{at + 1},+1"
    output = worktree.git.run("blame", *options, start, "--", path).output
    commit, line = output.decode(errors="replace").split()[:2]
    name = re.findall(rb"^filename (.*)$", output, re.MULTILINE)[0]
    path = os.fsdecode(escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)
    logged = log(worktree, "-1", commit)[0]
    said, maker = claims(logged.author, logged.message), worktree.journal.made(commit)
    role = next((made.role for made in maker.commits if made.commit == commit), None) if maker else None
    role = None if role == "shared" else role  # the user's commit, like one made by hand
    holders = [made.commit for made in maker.commits] if maker and role == "agent" else [commit]
    candidates = [
        op
        for op in _turns_naming(worktree, path)
        if op.state in ("done", "retired")
        and (
            op.id in said.turns
            or any(
                w.held_by in holders
                or (w.held_by == BY_HAND and role in (None, "agent") and int(w.time) <= logged.time)
                for w in op.writes
            )
        )
    ]
    found = Origin(False, text, commit)
    usable = [op for op in candidates if not op.pruned and worktree.store.has(*op.blobs())]
    state = _state_in(worktree, commit, path)
    if (state and role != "dirty" and (turn := _trace(worktree, usable, path, state, int(line) - 1))) or (
        state and not role and (turn := _remembered(worktree, path, state, int(line) - 1, logged.time))
    ):
        found = replace(_of_turn(turn, text), commit=commit)
    elif role == "ai" and candidates:
        found = replace(_of_turn(candidates[-1], text), commit=commit)
    elif role == "ai" or (said.by_ai and not role):
        prompts, models, turns = "\n".join(said.prompts), ", ".join(said.models), ", ".join(said.turns)
        found = Origin(True, text, commit, turn=turns, prompt=prompts, model=models, from_message=True)
    return _with_commit(worktree, found)


def _remembered(worktree: Worktree, path: str, state: State, at: int, committed: float) -> Operation | None:
    """For a turn whose snapshots are gone, or that was made in another worktree."""
    line = lines.fingerprints(worktree.store.get(state.blob))[at]
    for op, write in lines.writers(worktree.repository, path, line):
        is_out_of_reach = op.pruned or not worktree.journal.header(op.id)
        if is_out_of_reach and int(write.time) <= committed:
            return op
    return None


def _turns_naming(worktree: Worktree, path: str) -> list[Operation]:
    """With the commits by hand that the journal has not yet taken note of."""
    head, found = worktree.head(), (op for op in worktree.journal.touching(path) if op.kind == "turn")
    return [uncommitted.with_absorbed(worktree, op, head) if op.is_pending else op for op in found]


def _with_commit(worktree: Worktree, found: Origin) -> Origin:
    logged = log(worktree, "-1", found.commit or "")[0]
    return replace(found, subject=logged.subject, author=logged.author, time=found.time or logged.time)


def _of_turn(turn: Operation, text: str) -> Origin:
    found = Origin(True, text, time=turn.time, turn=turn.id, prompt=turn.prompt, model=turn.model)
    return replace(found, session=turn.session, agent=turn.agent)


def _trace(
    worktree: Worktree, turns: Sequence[Operation], path: str, state: State, at: int
) -> Operation | None:
    """The turn that wrote line `at` of `state`, found by walking the line back through their writes."""
    writes = sorted(
        ((w, op) for op in turns if op.kind == "turn" for w in op.writes if not w.ignored),
        key=lambda pair: pair[0].time,
    )
    for write, op in reversed(writes):
        after = file_only(write.after)
        if write.path != path or after is None or (there := _follow(worktree, state, after, at)) is None:
            continue
        source = write if write.before else _renamed_from(worktree, op, write)
        before = file_only(source.before)
        earlier = _follow(worktree, after, before, there)
        if before is None or earlier is None:
            return op
        path, state, at = source.path, before, earlier
    return None


def _renamed_from(worktree: Worktree, op: Operation, created: Write) -> Write:
    removals = {write.path: write for write in op.writes if write.is_file and not write.after}
    gone = {path: write.before for path, write in removals.items()}
    return removals.get(_former_name(worktree, created.path, created.after, gone), created)


def _former_name(worktree: Worktree, path: str, state: State | None, gone: dict[str, State | None]) -> str:
    """Which of the files that are gone git would take `path` to be."""
    pairs = {name: (old, None) for name, old in gone.items() if old}
    files = diffs.of_states(worktree, {**pairs, path: (None, state)}, 0).files if pairs else ()
    return next((file.old_path for file in files if file.path == path and file.status == "renamed"), "")


def _follow(worktree: Worktree, source: State, destination: State | None, at: int) -> int | None:
    """Where a line of one version is in another; None where that one does not have it."""
    if destination is None:
        return None
    shift = 0
    for old, new in changed_lines(worktree.store, source.blob, destination.blob):
        if at in old:
            return None
        shift += len(new) - len(old) if old.stop <= at else 0
    return at + shift
