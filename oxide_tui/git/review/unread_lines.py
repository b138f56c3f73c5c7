"""Working out which lines of one file are unread, by replaying the agents' writes to it.

Between two writes, and after the last, anything may have happened: a hand edit, a stash, a checkout, a
rebase. Each such gap is one more version. A line that a gap brings back is the line that it was before, so
it stays read or unread. Nothing here reads a repository.
"""

import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Sequence

from msgspec import Struct

from oxide_tui.git.attribution.line_history import LineEdit, LineHistory
from oxide_tui.git.review import returned_lines
from oxide_tui.git.review.agent_writes import AgentWrite

_VERSIONS_KEPT, _GAPS_KEPT = 50, 8


class AgentEdit(Struct, eq=False):
    """One run of lines that a write changed."""

    write: AgentWrite
    added: Sequence[int] = ()
    removed_count: int = 0


class ReviewLine(Struct, frozen=True, gc=False):
    sign: str  # "+" or "-" for a change that is shown, and " " for any other line of the file
    text: bytes
    mark: str = ""  # empty for a change that no agent made
    write: AgentWrite | None = None


class MarkNames:
    """Names the lines that one write added and removed, by their text and how often that came before."""

    def __init__(self, write: AgentWrite) -> None:
        self._key = write.key
        self._seen = Counter[str]()

    def next(self, sign: str, text: bytes) -> str:
        name = f"{self._key}{sign}{zlib.crc32(returned_lines.bare(text)):x}"
        self._seen[name] = times = self._seen.get(name, 0) + 1
        return name if times == 1 else f"{name}.{times}"


class ReplayedFile:
    """The lines that a file has had, with the writes that added and removed each."""

    def __init__(self, content: bytes, read: Collection[str]) -> None:
        self._history, self._content, self._read = LineHistory(content), content, read
        self._added: dict[int, tuple[AgentEdit, str]] = {}  # each with its mark
        self._removed: dict[int, list[tuple[AgentEdit, str]]] = defaultdict(list)
        self._gone: dict[int, AgentEdit | None] = {}  # what last took each line out; None for a gap
        self._versions: dict[bytes, list[int]] = {}  # the lines of each recent content
        self._left_by_gaps = deque[bytes](maxlen=_GAPS_KEPT)
        self._rejected: set[str] = set()
        self._standing: dict[AgentEdit, bool] = {}
        self._first_unread: int | None = None  # the version before the gap before the first unread write

    def apply(self, write: AgentWrite, before: bytes, after: bytes) -> None:
        start = self._history.version
        self.pass_gap(before)
        if after == before:
            return
        texts, names, edits = self._history.texts, MarkNames(write), self._advance(after)
        new = {texts[line] for edit in edits for line in edit.added}
        pending = {line for line in self._gone if texts[line] in new and self._unread_removal(line)}
        for change in edits:
            edit = AgentEdit(write, change.added, len(change.removed))
            marks = [names.next("-", texts[line]) for line in change.removed]
            for line, mark in zip(change.removed, marks, strict=True):
                self._removed[line].append((edit, mark))
                self._gone[line] = edit
            for line in change.added:
                marks.append(names.next("+", texts[line]))
                self._added[line] = edit, marks[-1]
            if self._first_unread is None and not all(mark in self._read for mark in marks):
                self._first_unread = start
        # Putting back what an unread change removed leaves nothing to read.
        self._recognise(returned_lines.in_place, edits, pending)
        self._standing.clear()

    def pass_gap(self, content: bytes) -> None:
        """Go on to a version that no agent's write made."""
        if content == self._content:
            return
        nearest = content if content in self._versions else self._nearest_to(content)
        self._left_by_gaps.append(self._content)
        if nearest != self._content:
            self._return_to(nearest, self._versions[nearest])
        if nearest == content:
            return
        edits = self._advance(content)
        self._gone.update(dict.fromkeys(line for edit in edits for line in edit.removed))
        self._recognise(returned_lines.in_place, edits, self._gone)
        self._recognise(returned_lines.respaced, edits, self._gone)
        taken = {line for line, edit in self._gone.items() if edit is None and line in self._added}
        self._recognise(returned_lines.moved, edits, taken)

    def reject(self, marks: Collection[str]) -> None:
        """Take back these changes. A diff could not tell which of several equal lines that concerned."""

        def stays(line: int) -> bool:
            if line in self._gone:
                return any(mark in marks for _, mark in self._removed.get(line, ()))
            return line not in self._added or self._added[line][1] not in marks

        self._rejected.update(marks)
        lines = list(filter(stays, self._history.all_lines()))
        self._return_to(self._history.join(lines), lines)

    def credit(self, index: int, write: AgentWrite, mark: str) -> None:
        """Give a line of the newest version to a write whose snapshots are gone, unless another has it."""
        self._added.setdefault(self._history.current[index], (AgentEdit(write), mark))

    def rows(self, *, with_users: bool = False) -> list[ReviewLine]:
        """Return the newest version's lines, with the unread ones marked and the unread removals among them.

        `with_users` also marks what others have changed since just before the first unread write.
        """
        history, found = self._history, []
        since = self._first_unread if with_users and self._first_unread is not None else history.version
        for line in history.all_lines():
            text, is_new = history.texts[line], history.added_in[line] > since
            if line in self._gone:
                if removal := self._unread_removal(line):
                    found.append(ReviewLine("-", text, removal[1], self._last_to_rewrite(removal[0]).write))
                elif not (is_new or self._gone[line]) and history.removed_in[line] > since:
                    found.append(ReviewLine("-", text))
            elif line not in self._added:
                found.append(ReviewLine("+" if is_new else " ", text))
            else:
                edit, mark = self._added[line]
                found.append(
                    ReviewLine(" ", text) if mark in self._read else ReviewLine("+", text, mark, edit.write)
                )
        return found

    def _unread_removal(self, line: int) -> tuple[AgentEdit, str] | None:
        if line in self._added and self._added[line][1] not in self._read:
            return None  # it came and went unseen
        for edit, mark in reversed(self._removed.get(line, ())):
            if edit not in self._standing:
                self._standing[edit] = self._stands(edit)
            if self._standing[edit]:
                return None if mark in self._read else (edit, mark)
        return None

    def _stands(self, edit: AgentEdit) -> bool:
        """Whether its removals are the agent's doing. A person who rewrote all its lines took them over."""
        while edit.added:
            if not all(line in self._gone for line in edit.added):
                return True
            marks = (self._added[line][1] for line in edit.added)
            if edit.removed_count > len(edit.added) or not self._rejected.isdisjoint(marks):
                break
            if not (later := next(filter(None, map(self._gone.get, edit.added)), None)):
                return False
            edit = later
        return edit.write.is_here

    def _last_to_rewrite(self, edit: AgentEdit) -> AgentEdit:
        """Follow an edit to the one whose lines now stand in its place."""
        while edit.added and (later := self._gone.get(edit.added[0])) and later.added:
            edit = later
        return edit

    def _nearest_to(self, content: bytes) -> bytes:
        """Choose the version to compare with. Back from another branch, that is the one that was left."""
        wanted = set(content.split(b"\n"))
        choices = self._content, *(each for each in reversed(self._left_by_gaps) if each in self._versions)
        return min(choices, key=lambda each: len(wanted.symmetric_difference(each.split(b"\n"))))

    def _advance(self, content: bytes) -> list[LineEdit]:
        self._versions[self._content] = self._history.current
        if len(self._versions) > _VERSIONS_KEPT:
            del self._versions[next(iter(self._versions))]
        self._content = content
        self._standing.clear()
        return self._history.advance(content)

    def _return_to(self, content: bytes, lines: list[int]) -> None:
        """Go on to a version whose lines are known."""
        order, before, kept = list(self._history.all_lines()), self._history.current, set(lines)
        self._advance(content)
        in_turn = iter(lines)  # they may have been moved since
        self._history.renumber(lines, [next(in_turn) if line in kept else line for line in order])
        self._gone = {line: edit for line, edit in self._gone.items() if line not in kept}
        for line in set(before) - kept:
            self._gone[line], self._history.removed_in[line] = None, self._history.version

    def _recognise(
        self, search: returned_lines.Search, edits: Sequence[LineEdit], among: Collection[int]
    ) -> None:
        """Bring back those lines `among` the gone ones that `search` finds in what the edits added."""
        history = self._history
        new = {line for edit in edits for line in edit.added if line not in history.removed_in}
        if new and among:
            for line in search(history, new, among):
                del self._gone[line]
