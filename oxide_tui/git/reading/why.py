"""Finding who wrote each line: git's blame finds the commit, and the journal the turn within it."""

import math
import os
import re
from codecs import escape_decode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.base.text import count, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git.attribution import note_format, notes
from oxide_tui.git.attribution.line_attributor import AttributedWrite, LineAttributor, NewLines, Writers
from oxide_tui.git.attribution.lines import HashedText
from oxide_tui.git.attribution.message import claims
from oxide_tui.git.plumbing import diffs, status, trees
from oxide_tui.git.plumbing.convert import to_states
from oxide_tui.git.plumbing.trees import CommitTree, LoggedCommit, log, read_commits
from oxide_tui.git.program.runner import WITH_REPLACEMENTS, GitError, GitResult, in_background
from oxide_tui.git.reading.targets import fork_point
from oxide_tui.git.types.operations import Operation
from oxide_tui.git.types.patch import OfBranch, OfCommit, OfEdit, OfSession, OfTurn, Target
from oxide_tui.git.types.records import FileState, file_only
from oxide_tui.git.types.views import FileBlame, LineOrigin
from oxide_tui.git.worktree import Worktree

_ENTRY = re.compile(
    rb"^([0-9a-f]{40,64}) (\d+) (\d+) (\d+)\n(?:.*\n)*?(?:previous \w+ (.*)\n)?filename (.*)\n", re.MULTILINE
)
_MOST_LINES = 500_000


class _BlamedVersion(Struct, frozen=True):
    state: FileState | None
    commit: str | None  # the one under it
    until: float = math.inf  # later writes are not in it
    turns: tuple[str, ...] = ()  # those whose diff it is a side of


def origin(worktree: Worktree, path: str, line: int, target: Target | None, old_side: bool) -> LineOrigin:
    return _trace(worktree, path, target, old_side, line).origin(0)


def blame(worktree: Worktree, path: str, target: Target | None, old_side: bool) -> FileBlame:
    return _trace(worktree, path, target, old_side, None)


def _trace(
    worktree: Worktree, path: str, target: Target | None, old_side: bool, only: int | None
) -> FileBlame:
    version = _version(worktree, path, target, old_side, worktree.head().commit)
    if version.state is None:
        raise Refused(f"There is no file {visible_name(path or '.')}.")
    text, commit = _text(worktree, path, version.state, only), version.commit
    wanted = range(1, len(text.lines) + 1) if only is None else [only]
    whole = in_background(partial(_git_blame, worktree, commit, path)) if commit and not only else None
    record = LineAttributor(worktree, commit, version.turns)
    record.written_to(path)  # while git works
    former, committed = path, _state_in(worktree, commit, path)
    if committed is None and not isinstance(target, OfCommit):
        former = _former_name(worktree, path, version.state, commit)
        committed = _state_in(worktree, commit, former) if former else None
    kept = _kept_lines(worktree, committed, text)
    places = {kept[line]: line for line in wanted if line in kept}
    sources: dict[int, LineOrigin] = {}
    if commit and places:
        span = [f"-L{line},+1" for line in places] if only else []
        blamed = whole.result() if whole and former == path else _git_blame(worktree, commit, former, *span)
        sources |= _committed(worktree, record, blamed, places, text)
    if new := [line for line in wanted if line not in sources]:
        writers = record.of_uncommitted(path, former, text, version.until)
        kinds = {_origin_key(each): each for line in new if (each := writers.get(line))}
        known = {
            kind: _of_turn(each, _commit_of_turn(worktree, version, each.turn))
            for kind, each in kinds.items()
        }
        person = LineOrigin(False, "")
        sources |= {line: known[_origin_key(writers[line])] if line in writers else person for line in new}
    texts = [text.lines[line - 1].decode(errors="replace") for line in wanted]
    return FileBlame(texts, [sources[line] for line in wanted])


def _text(worktree: Worktree, path: str, state: FileState, only: int | None) -> HashedText:
    content, name = worktree.store.get(state.blob), visible_name(path)
    if only is None and b"\0" in content[:8000]:
        raise Refused(f"{name} is binary, or UTF-16, so it has no lines to show. Try `git log` on it.")
    if only is None and content.count(b"\n") > _MOST_LINES:
        raise Refused(f"{name} has over {_MOST_LINES:,} lines. Ask about one with `oxide why`.")
    text = HashedText(content)
    if only is not None and not 1 <= only <= len(text.lines):
        raise Refused(f"{name} has {count(len(text.lines), 'line')}, so there is no line {only}.")
    return text


def _version(
    worktree: Worktree, path: str, target: Target | None, old_side: bool, head: str | None
) -> _BlamedVersion:
    if isinstance(target, OfCommit):
        commit = trees.parent_of(worktree, target.commit) if old_side else target.commit
        return _BlamedVersion(_state_in(worktree, commit, path), commit)
    if isinstance(target, OfTurn | OfEdit | OfSession):
        is_session = isinstance(target, OfSession)
        turns = (
            worktree.journal.of_session(target.session)
            if isinstance(target, OfSession)
            else [worktree.journal[target.turn]]
        )
        if not is_session and turns[0].commit and (turns[0].pruned or turns[0].kind in ("squash", "tidy")):
            return _version(worktree, path, OfCommit(turns[0].commit), old_side, head)
        writes = [write for turn in turns if not turn.pruned for write in turn.writes]
        writes = writes[target.start : target.stop] if isinstance(target, OfEdit) else writes
        state = diffs.net_changes(worktree, diffs.writes_to_show(writes)).get(path, (None, None))[
            not old_side
        ]
        under = turns[0].head if turns and turns[0].head and worktree.commit_named(turns[0].head) else None
        times = [write.time for write in writes if write.path == path] or [0]
        until = math.nextafter(min(times), 0) if old_side else max(times)
        return _BlamedVersion(state, under, until, tuple(turn.id for turn in turns))
    if isinstance(target, OfBranch) and old_side:
        head = fork_point(worktree, target.base)
    return _BlamedVersion(
        _state_in(worktree, head, path) if old_side else file_only(worktree.disk.read(path)), head
    )


def _state_in(worktree: Worktree, commit: str | None, path: str) -> FileState | None:
    return (
        to_states(worktree, list(CommitTree(worktree, commit).files([path]).items()))[0] if commit else None
    )


def _former_name(worktree: Worktree, path: str, state: FileState, commit: str | None) -> str:
    """Return the deleted file that git would take `path` to be a rename of, or an empty string."""
    gone = (
        [file.path for file in status.changed_files(worktree) if file.status == "deleted"] if commit else []
    )
    versions = to_states(worktree, list(CommitTree(worktree, commit).files(gone).items())) if gone else []
    pairs = {name: (old, None) for name, old in zip(gone, versions, strict=True) if old}
    files = diffs.of_states(worktree, {**pairs, path: (None, state)}, 0).files if pairs else ()
    return next((file.old_path for file in files if file.path == path and file.status == "renamed"), "")


def _kept_lines(worktree: Worktree, old: FileState | None, new: HashedText) -> dict[int, int]:
    """Map the numbers of the lines that `new` shares with `old`, ignoring spacing, to those in `old`."""
    if old is None:
        return {}
    runs, size = new.changes_since(HashedText(worktree.store.get(old.blob))), len(new.lines)
    gone, came = ({at + 1 for run in runs for at in run[side]} for side in (0, 1))
    before = (line for line in range(1, size + len(gone) + 1) if line not in gone)
    return dict(zip((line for line in range(1, size + 1) if line not in came), before, strict=False))


def _git_blame(worktree: Worktree, commit: str, path: str, *span: str) -> GitResult:
    options = "--incremental", "-w", "--no-textconv", "--no-ignore-revs-file", *span
    return worktree.git.run(*WITH_REPLACEMENTS, "blame", *options, commit, "--", path, ok=None)


def _committed(
    worktree: Worktree, record: LineAttributor, blamed: GitResult, places: dict[int, int], text: HashedText
) -> Iterator[tuple[int, LineOrigin]]:
    """Yield each blamed line's number and origin. `places` maps git's line numbers to those of `text`."""
    if blamed.status:
        raise GitError(f"`git blame` failed: {blamed.complaint}")
    found: dict[tuple[str, str, str], dict[int, int]] = defaultdict(dict)
    for commit, then, now, size, former, path in _ENTRY.findall(blamed.output):
        lines = enumerate(range(int(now), int(now) + int(size)), int(then))
        found[commit.decode(), _unquoted(path), _unquoted(former)] |= {
            old: places[line] for old, line in lines if line in places
        }
    if not (ids := {commit for commit, _, _ in found}):
        return
    noted = in_background(partial(notes.of_commits, worktree, ids))
    commits = read_commits(worktree, ids)
    groups = [
        NewLines(commits[commit], path, former, {old: text.sums[line] for old, line in numbers.items()}, text)
        for (commit, path, former), numbers in found.items()
    ]
    for new, numbers, writers in zip(groups, found.values(), record.of_commits(groups), strict=True):
        sources = _sources(worktree, record, new, writers, noted.result().get(new.commit.id, ""))
        yield from zip(numbers.values(), sources, strict=True)


def _sources(
    worktree: Worktree, record: LineAttributor, new: NewLines, writers: Writers, note: str
) -> Sequence[LineOrigin]:
    """Return the origin of each of a commit's new lines: by the journal, else a note, else the message."""
    commit = new.commit
    plain, said = _commit_origin(commit), claims(commit.author, commit.message)
    claimed: dict[int, LineOrigin] = {}
    elsewhere = partial(notes.session_elsewhere, worktree)
    if (entries := note_format.read(note, new.path, elsewhere) if note else None) is not None:
        for span, session in entries:
            source = replace(plain, by_ai=True, from_note=True, agent=session.tool, model=session.model)
            source = replace(source, session=session.id, prompt="\n".join(session.prompts or said.prompts))
            lines = span if len(span) < len(new.sums) else filter(span.__contains__, new.sums)
            claimed |= dict.fromkeys(lines, source)
    # A squash or an amend keeps the message of a turn's commit, and adds the user's lines.
    elif said.by_ai and not record.role(commit.id) and not record.knows(said.turns):
        plain = replace(plain, by_ai=True, from_message=True, prompt="\n".join(said.prompts))
        plain = replace(plain, turn=", ".join(said.turns), model=", ".join(said.models))
    kinds = {_origin_key(each): each for each in writers.values()}
    known = {kind: _of_turn(each, commit) for kind, each in kinds.items()}
    return [
        known[_origin_key(writers[line])] if line in writers else claimed.get(line, plain)
        for line in new.sums
    ]


def _unquoted(name: bytes) -> str:
    return os.fsdecode(escape_decode(name[1:-1])[0] if name.startswith(b'"') else name)


def _commit_of_turn(worktree: Worktree, version: _BlamedVersion, turn: Operation) -> LoggedCommit | None:
    """Return the commit that a turn became, if `version` is a side of that turn's own diff."""
    commit = turn.commit and version.turns and worktree.commit_named(turn.commit)
    return log(worktree, "-1", commit, "--")[0] if commit else None


def _commit_origin(commit: LoggedCommit) -> LineOrigin:
    return LineOrigin(False, "", commit.id, commit.subject, commit.author, commit.time)


def _origin_key(written: AttributedWrite) -> tuple[str, bool]:
    """Return a key that is the same for lines that share an origin."""
    return written.turn.id, written.write.uncertain


def _of_turn(written: AttributedWrite, commit: LoggedCommit | None) -> LineOrigin:
    turn, uncertain = written.turn, written.write.uncertain
    found = _commit_origin(commit) if commit else LineOrigin(False, "")
    found = replace(found, by_ai=not uncertain, uncertain=uncertain, time=turn.time, turn=turn.id)
    return replace(found, prompt=turn.prompt, model=turn.model, session=turn.session, agent=turn.agent)
