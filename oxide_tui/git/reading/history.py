"""The rows of the history: the branch's real log, with what is not committed yet above it."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

from msgspec.structs import replace

from oxide_tui.base.text import count, one_line
from oxide_tui.git.attribution import uncommitted
from oxide_tui.git.attribution.message import claims
from oxide_tui.git.plumbing import remote, status
from oxide_tui.git.plumbing.convert import against_head
from oxide_tui.git.plumbing.trees import CommitTree, LoggedCommit, log
from oxide_tui.git.program.runner import in_background
from oxide_tui.git.reading import own_edits, searching
from oxide_tui.git.recording import turns
from oxide_tui.git.types.drafts import PendingWrite
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import OfCommit, OfTurn, OfUncommitted
from oxide_tui.git.types.records import HeadState, file_only
from oxide_tui.git.types.views import HistoryFilter, HistoryPage, HistoryRow
from oxide_tui.git.worktree import Worktree

_FILTERED_BATCH = 2000
_LONGEST_SUBJECT = 200


def page(worktree: Worktree, only: HistoryFilter | None, cursor: int, limit: int) -> HistoryPage:
    head, only = worktree.head(), only or HistoryFilter()
    batch = _FILTERED_BATCH if only.who != "all" or only.session or only.text or only.author else limit
    # Beside the rest, since it reads every remote branch. A path's commits may lie at any depth.
    tips, depth = [head.commit] if head.commit else [], None if only.path else cursor + batch
    unpushed = in_background(lambda: remote.unpushed(worktree, tips, depth))
    rows = (
        [] if cursor else [row for row, text in _above_head(worktree, head, only) if _passes(row, text, only)]
    )
    if head.commit is None:
        return HistoryPage(_with_past_work(worktree, head, only, rows, 0), None)
    pathspec = searching.pathspecs(only)
    commits = log(worktree, f"--skip={cursor}", f"--max-count={batch + 1}", head.commit, "--", *pathspec)
    makers = worktree.journal.makers([commit.id for commit in commits[:batch]])
    found: list[tuple[LoggedCommit, Operation | None]] = []
    scanned, changing = 0, searching.commits_with(worktree, commits[:batch], only.text)
    for commit in commits[:batch]:
        scanned += 1
        maker = makers.get(commit.id)
        text = commit.message + (maker.prompt if maker else "") + only.text * (commit.id in changing)
        if _passes(_row(commit, maker, False), text, only, maker):
            found.append((commit, maker))
            if len(found) == limit:
                break
    rows += [_row(commit, maker, commit.id not in unpushed.result()) for commit, maker in found]
    has_more = scanned < len(commits)
    since = commits[scanned].time if has_more else 0
    return HistoryPage(
        _with_past_work(worktree, head, only, rows, since), cursor + scanned if has_more else None
    )


def _with_past_work(
    worktree: Worktree, head: HeadState, only: HistoryFilter, rows: list[HistoryRow], since: float
) -> tuple[HistoryRow, ...]:
    """Add what has no commit of its own, back to the time `since`: earlier turns, and edits between turns.

    A later page repeats the rows that are added to an earlier one, under the same keys.
    """
    steps = list(takewhile(lambda op: op.time >= since, turns.stack(worktree, head)))
    listed = {row.key for row in rows}
    gone = turns.not_in_history(
        worktree, head, [op.commit for op in steps if op.commit and op.commit not in listed]
    )
    for op in steps:
        holder = op.hand_commit if not op.commit or op.commit in gone else op.commit
        if op.id in listed or (holder == op.commit and _made_its_commit(op)):
            continue
        row = replace(_uncommitted_row(op), is_past=True, held_in=holder)
        has_path = not only.path or any(map(only.has_path, op.files))
        if has_path and _passes(row, _searched_text(worktree, op, only), only):
            rows.insert(_place_of(op, holder, rows), row)
    if replace(only, all_worktrees=False) == HistoryFilter():
        rows = list(own_edits.add_rows(worktree, rows, steps))
    if only.all_worktrees:
        _add_other_worktrees(worktree, only, rows, since)
    return tuple(rows)


def _add_other_worktrees(
    worktree: Worktree, only: HistoryFilter, rows: list[HistoryRow], since: float
) -> None:
    """Put each turn of another worktree among the rows by its time, unless a row here stands for it."""
    listed = {turn for row in rows for turn in row.turns}
    for storage in worktree.repository.readable_storages(worktree.storage)[1:]:
        for op in storage.journal.of_kinds(["turn"], since):
            row = replace(_uncommitted_row(op), is_past=True, worktree=storage.place)
            is_wanted = op.state in ("done", "running") and op.id not in listed
            if is_wanted and any(map(only.has_path, op.files)) and _passes(row, op.prompt, only):
                older = (at for at, each in enumerate(rows) if 0 < each.time <= op.time)
                rows.insert(next(older, len(rows)), row)
                listed.add(op.id)


def _made_its_commit(op: Operation) -> bool:
    """Say whether oxide committed this step by itself, so that the commit's row is the step's."""
    return op.kind != "turn" or any(made.commit == op.commit and made.role != "agent" for made in op.commits)


def _place_of(op: Operation, holder: str, rows: list[HistoryRow]) -> int:
    """A turn goes under the commit that holds it, or else above the one that it began on, or by its time."""
    held = [at + 1 for at, row in enumerate(rows) if holder and holder in (row.commit, row.held_in)]
    began_on = (at for at, row in enumerate(rows) if row.commit and row.commit == op.head)
    older = (at for at, row in enumerate(rows) if row.commit and row.time + 1 < op.time)
    return next(chain(held[-1:], began_on, older), len(rows))


def _searched_text(worktree: Worktree, op: Operation, only: HistoryFilter) -> str:
    return f"{op.prompt}\n{searching.changed_text(worktree, op, only.text)}"


def _row(commit: LoggedCommit, maker: Operation | None, pushed: bool) -> HistoryRow:
    subject = one_line(commit.subject, _LONGEST_SUBJECT)
    row = HistoryRow(
        commit.id, "user", subject, OfCommit(commit.id), commit.author, commit.time, commit.id, pushed
    )
    if maker is None:
        return replace(row, kind="ai") if claims(commit.author, commit.message).by_ai else row
    made = next(made for made in maker.commits if made.commit == commit.id)
    row = replace(row, turns=made.turns or (maker.id,), session=maker.session, uncertain=_is_uncertain(maker))
    if made.role in ("agent", "shared", "user"):
        return replace(row, kind="ai" if made.role == "agent" else "user")
    row = replace(row, kind=made.role)
    own = [each for each in maker.commits if each.role != "dirty"]
    is_whole_turn = row.turns == (maker.id,) and own == [made]
    return replace(row, target=OfTurn(maker.id)) if is_whole_turn else row


def _passes(row: HistoryRow, text: str, only: HistoryFilter, maker: Operation | None = None) -> bool:
    by_ai = row.kind in ("ai", "turn", "undone") and row.step == "turn"
    authors = f"{row.author}\n{maker.agent}\n{maker.model}" if maker and by_ai else row.author
    return (
        only.author.casefold() in authors.casefold()
        and only.who in ("all", "ai" if by_ai else "user")
        and row.session.startswith(only.session)
        and only.text.casefold()
        in f"{text}\n{authors}\n{row.subject}\n{row.commit or ''} {' '.join(row.turns)}".casefold()
    )


def _above_head(worktree: Worktree, head: HeadState, only: HistoryFilter) -> Iterator[tuple[HistoryRow, str]]:
    """Yield the rows above HEAD, which are uncommitted or undone work, each with more text to search."""
    journal = worktree.journal
    dirty = {file.path for file in status.changed_files(worktree)}
    pending = uncommitted.pending(worktree, head)
    writes = uncommitted.by_path(pending)
    if mine := [path for path in _users_own(worktree, head, dirty, writes) if only.has_path(path)]:
        subject = f"Your changes · {count(len(mine), 'file')}"
        yield HistoryRow("changes", "changes", subject, OfUncommitted(mine=True)), "\n".join(mine)
    undone = [op for undo in reversed(journal.undos(head.ref)) for op in journal.many(undo.targets)]
    # A turn that changed only folders, refs or what is uncertain has no pending file to be found by.
    newest = [
        op for op in islice(turns.stack(worktree, head), 1) if not (op.commit or _is_found_by_files(op))
    ]
    as_left = {path for path, each in writes.items() if path not in dirty and _is_as_left(worktree, each[-1])}
    standing = [
        op
        for op in pending
        if not dirty.isdisjoint(paths := uncommitted.pending_writes(op))
        or (op.head == head.commit and op.branch in (head.ref, "") and not as_left.isdisjoint(paths))
    ]
    standing = [op for op in standing if op.state != "retired" or turns.is_work_restored(worktree, op, head)]
    standing = sorted(
        {op.id: op for op in (*standing, *newest)}.values(),
        key=lambda op: (op.state == "running", op.position),
        reverse=True,
    )
    for op in (
        *(op for op in standing if op.state == "running"),
        *undone,
        *(op for op in standing if op.state != "running"),
    ):
        if not only.path or any(map(only.has_path, op.files)):
            yield _uncommitted_row(op), _searched_text(worktree, op, only)


def _uncommitted_row(op: Operation) -> HistoryRow:
    subject = one_line(op.prompt[:2000], _LONGEST_SUBJECT)
    row = HistoryRow(
        op.id, "undone" if op.state == "undone" else "turn", subject, OfTurn(op.id), op.agent or op.model
    )
    running = op.state == "running"
    return replace(
        row,
        time=op.time,
        turns=(op.id,),
        session=op.session,
        running=running,
        step=op.kind,
        uncertain=_is_uncertain(op),
    )


def _is_uncertain(op: Operation) -> bool:
    return any(write.uncertain for write in op.writes)


def _is_found_by_files(op: Operation) -> bool:
    return op.kind != "restore" and not op.git_changes and any(write.is_certain_work for write in op.writes)


def _is_as_left(worktree: Worktree, last: PendingWrite) -> bool:
    return file_only(worktree.disk.read(last.write.path)) == file_only(last.write.after)


def _users_own(
    worktree: Worktree, head: HeadState, dirty: set[str], writes: dict[str, list[PendingWrite]]
) -> set[str]:
    """Return the changed files that have more in them than uncommitted turns put there."""
    mine = {
        path: uncommitted.without_agent_edits(worktree, writes[path], worktree.disk.read(path)).state
        for path in dirty & writes.keys()
    }
    return (dirty - mine.keys()).union(
        against_head(worktree, mine, CommitTree(worktree, head.commit).files(mine))
    )
