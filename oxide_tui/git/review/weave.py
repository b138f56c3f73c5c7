"""Working out which lines of one file are unread, by replaying the agents' writes to it.

Between two writes, and after the last, anything may have happened: a hand edit, a stash, a checkout, a
rebase. Each such gap is one more version. A line that a gap brings back is the line that it was before, so
it stays read or unread. Nothing here reads a repository.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import compress

from msgspec import Struct

from oxide_tui.git.attribution.line_history import LineEdit, LineHistory
from oxide_tui.git.attribution.lines import SPACING
from oxide_tui.git.review.chains import AgentWrite
from oxide_tui.git.storage.comparing import changed_spans

_WORD = re.compile(rb"[\w\x80-\xff]")
_VERSIONS_KEPT = 50
_MOST_REPEATS = 20  # a line that occurs more often than this starts no search for a moved block


class AgentEdit(Struct, eq=False):
    """One run of lines that a write changed."""

    write: AgentWrite
    added: Sequence[int] = ()
    removed_count: int = 0


class WovenLine(Struct, frozen=True, gc=False):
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
        name = f"{self._key}{sign}{zlib.crc32(_bare(text)):x}"
        self._seen[name] = times = self._seen.get(name, 0) + 1
        return name if times == 1 else f"{name}.{times}"


class FileWeave:
    """The lines that a file has had, with the writes that added and removed each.

    `LineHistory` gives a line that comes back a new number. That number is a *slot* here, and the line
    keeps its first one.
    """

    def __init__(self, content: bytes, read: Collection[str]) -> None:
        self._history, self._content, self._read = LineHistory(content), content, read
        self._added: dict[int, tuple[AgentEdit, str]] = {}  # each with its mark
        self._removed: dict[int, list[tuple[AgentEdit, str]]] = defaultdict(list)
        self._gone: dict[
            int, tuple[AgentEdit | None, int]
        ] = {}  # what last took it out, and in which version
        self._line_in: dict[int, int] = {}  # by slot; with no entry, a slot holds the line of its number
        self._slot_of: dict[int, int] = {}
        self._versions: dict[bytes, list[int]] = {}  # the lines of each recent content
        self._standing: dict[AgentEdit, bool] = {}
        self._first_unread: int | None = None  # the version before the gap before the first unread write

    def pass_gap(self, content: bytes) -> None:
        """Go on to a version that no agent's write made."""
        if content == self._content:
            return
        known, before = self._versions.get(content), self._lines(self._history.current)
        edits = self._advance(content)
        slots = [slot for edit in edits for slot in edit.added]
        for edit in edits:
            self._gone.update(dict.fromkeys(self._lines(edit.removed), (None, self._history.version)))
        if known is not None:
            self._gone.update(dict.fromkeys(set(before).difference(known), (None, self._history.version)))
            for slot, line in zip(self._history.current, known, strict=True):
                self._bring_back(line, slot)
            return
        for form in _exact, _bare:
            slots = self._find_in_place(slots, self._gone, form)
        self._find_moved(slots)

    def apply(self, write: AgentWrite, before: bytes, after: bytes) -> None:
        start = self._history.version
        self.pass_gap(before)
        if after == before:
            return
        texts, names, edits = self._history.texts, MarkNames(write), self._advance(after)
        # Putting back what an unread change removed leaves nothing to read.
        new = {texts[slot] for edit in edits for slot in edit.added}
        pending = {line for line in self._gone if self._text(line) in new and self._unread_removal(line)}
        for change in edits:
            edit = AgentEdit(write, change.added, len(change.removed))
            marks = [names.next("-", texts[slot]) for slot in change.removed]
            for line, mark in zip(self._lines(change.removed), marks, strict=True):
                self._removed[line].append((edit, mark))
                self._gone[line] = edit, self._history.version
            for slot in change.added:
                marks.append(names.next("+", texts[slot]))
                self._added[slot] = edit, marks[-1]
            if self._first_unread is None and not all(mark in self._read for mark in marks):
                self._first_unread = start
        self._find_in_place([slot for edit in edits for slot in edit.added], pending, _exact)
        self._standing.clear()

    def credit(self, index: int, write: AgentWrite, mark: str) -> None:
        """Give a line of the newest version to a write whose snapshots are gone, unless another has it."""
        slot = self._history.current[index]
        line = self._line_in.setdefault(slot, slot)
        self._added.setdefault(line, (AgentEdit(write), mark))

    def rows(self, *, with_users: bool = False) -> list[WovenLine]:
        """Return the newest version's lines, with the unread ones marked and the unread removals among them.

        `with_users` also marks what others have changed since just before the first unread write.
        """
        history, found = self._history, []
        since = self._first_unread if with_users and self._first_unread is not None else history.version
        present = set(history.current)
        for slot in history.all_lines():
            if slot in present and not history.added_in[slot] and slot not in self._line_in:
                found.append(WovenLine(" ", history.texts[slot]))  # most lines, at a fraction of the cost
                continue
            line, text = self._line_in.get(slot, slot), history.texts[slot]
            edit, mark = self._added.get(line, (None, ""))
            is_new = history.added_in[line] > since
            if slot in present and edit and mark not in self._read:
                found.append(WovenLine("+", text, mark, edit.write))
            elif slot in present:
                found.append(WovenLine("+" if is_new and not edit else " ", text))
            elif line not in self._gone:
                continue
            elif removal := self._unread_removal(line):
                found.append(WovenLine("-", text, removal[1], self._last_to_rewrite(removal[0]).write))
            elif not is_new and self._gone[line][0] is None and self._gone[line][1] > since:
                found.append(WovenLine("-", text))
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
            takers = [self._gone[line][0] for line in edit.added if line in self._gone]
            if len(takers) < len(edit.added):
                return True
            if edit.removed_count > len(edit.added):
                break
            if not (later := next(filter(None, takers), None)):
                return False
            edit = later
        return edit.write.is_here

    def _last_to_rewrite(self, edit: AgentEdit) -> AgentEdit:
        """Follow an edit to the one whose lines now stand in its place."""
        while edit.added and (later := self._gone.get(edit.added[0], (None,))[0]) and later.added:
            edit = later
        return edit

    def _advance(self, content: bytes) -> list[LineEdit]:
        self._versions[self._content] = self._lines(self._history.current)
        if len(self._versions) > _VERSIONS_KEPT:
            del self._versions[next(iter(self._versions))]
        self._content = content
        self._standing.clear()
        return self._history.advance(content)

    def _lines(self, slots: Iterable[int]) -> list[int]:
        return [self._line_in.get(slot, slot) for slot in slots] if self._line_in else list(slots)

    def _text(self, line: int) -> bytes:
        return self._history.texts[self._slot_of.get(line, line)]

    def _bring_back(self, line: int, slot: int) -> None:
        """Put a line in a slot, and that slot's line where this one was."""
        if (other := self._line_in.get(slot, slot)) != line:
            left = self._slot_of.get(line, line)
            self._line_in[slot], self._slot_of[line] = line, slot
            self._line_in[left], self._slot_of[other] = other, left
        self._gone.pop(line, None)

    def _find_in_place(
        self, slots: list[int], lines: Collection[int], form: Callable[[bytes], bytes]
    ) -> list[int]:
        """Bring back those of `lines` that lay where these new slots are. Returns the slots that are left."""
        if not (slots and lines):
            return slots
        left = set(slots)
        for old, new in list(self._stretches(left, lines)):
            sides = [self._text(line) for line in old], [self._history.texts[slot] for slot in new]
            is_kept = [True] * len(old), [True] * len(new)
            for spans in changed_spans(*(b"".join(map(form, side)) for side in sides)):
                for flags, span in zip(is_kept, spans, strict=True):
                    flags[span.start : span.stop] = [False] * len(span)
            for line, slot in zip(compress(old, is_kept[0]), compress(new, is_kept[1]), strict=True):
                self._bring_back(line, slot)
                left.remove(slot)
        return [slot for slot in slots if slot in left]

    def _stretches(self, slots: set[int], lines: Collection[int]) -> Iterator[tuple[list[int], list[int]]]:
        """Between each two lines that stayed: those of `lines` that lie there, and those of `slots`."""
        present = set(self._history.current)
        old: list[int] = []
        new: list[int] = []
        for slot in (*self._history.all_lines(), None):
            if slot is None or (slot in present and slot not in slots):
                if old and new:
                    yield old, new
                old, new = [], []
            elif slot in slots:
                new.append(slot)
            elif (line := self._line_in.get(slot, slot)) in lines:
                old.append(line)

    def _find_moved(self, slots: list[int]) -> None:
        """Bring back an agent's lines elsewhere: one that this gap took out, or a block that any did."""
        away = {line for line, (edit, _) in self._gone.items() if edit is None and line in self._added}
        if not (slots and away):
            return
        old = [line for line in self._lines(self._history.all_lines()) if line in away]
        was, now = [_bare(self._text(line)) for line in old], [_bare(self._history.texts[s]) for s in slots]
        places, free = defaultdict(list), set(range(len(slots)))
        for at, text in enumerate(was):
            places[text].append(at)

        def run_through(at: int, shift: int) -> list[int]:
            run = [at]
            for step in -1, 1:
                near = at + step
                while near in free and 0 <= near + shift < len(old) and old[near + shift] in self._gone:
                    if slots[near] != slots[near - step] + step or now[near] != was[near + shift]:
                        break
                    run.append(near)
                    near += step
            return run

        for at, text in enumerate(now):
            if at not in free or not _WORD.search(text):
                continue
            shifts = [place - at for place in places[text][:_MOST_REPEATS] if old[place] in self._gone]
            run, shift = max(
                ((run_through(at, s), s) for s in shifts), key=lambda r: len(r[0]), default=([], 0)
            )
            is_block = sum(bool(_WORD.search(now[each])) for each in run) > 1
            is_single = bool(run) and (self._gone[old[at + shift]][1] == self._history.version)
            if is_block or is_single:
                for each in run:
                    self._bring_back(old[each + shift], slots[each])
                free.difference_update(run)


def _exact(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\0\n"


def _bare(text: bytes) -> bytes:
    return text.translate(None, SPACING + b"\n") + b"\n"
