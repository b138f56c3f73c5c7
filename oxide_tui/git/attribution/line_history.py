"""Following each line of one file through its versions.

A line gets a number when it first appears, and keeps it for as long as no diff touches it. The same text
typed again, or elsewhere, is another line. Nothing here reads a repository.
"""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO

from msgspec import Struct

from oxide_tui.git.storage.comparing import changed_spans

_TOP = -1  # stands before the first line, and after the last


class LineEdit(Struct, frozen=True):
    """One run of changed lines between a version and the next: a hunk with no context."""

    old_start: int  # where it is in the version before, counted from 0
    new_start: int
    removed: Sequence[int]  # the lines' numbers
    added: Sequence[int]


class LineHistory:
    """Every line that a file has had. The first version is number 0, and each `advance` adds one."""

    def __init__(self, content: bytes) -> None:
        self.texts = split_lines(content)  # by line number, each with its line ending
        self.added_in = [0] * len(self.texts)  # by line number, the version that brought it
        self.removed_in: dict[int, int] = {}  # for lines that are gone, the first version without them
        self.current = list(range(len(self.texts)))  # the newest version's lines, from top to bottom
        self.version = 0
        self._content = content
        self._first_length = len(self.texts)
        # Which line follows which, among all that there have been. Lines that have no entry follow by number.
        self._following: dict[int, int] = {}

    def advance(self, content: bytes) -> list[LineEdit]:
        """Add the file's next version, and return what changed, from top to bottom."""
        self.version += 1
        texts, old, edits = split_lines(content), self.current, []
        new: list[int] = []
        done = 0
        for gone, come in changed_spans(self._content, content):
            added = range(len(self.texts), len(self.texts) + len(come))
            edit = LineEdit(gone.start, come.start, old[gone.start : gone.stop], added)
            self.texts += texts[come.start : come.stop]
            self.added_in += [self.version] * len(added)
            self.removed_in.update(dict.fromkeys(edit.removed, self.version))
            self._insert(added, after=old[gone.stop - 1] if gone.stop else _TOP)
            new += old[done : gone.start]
            new += added
            done = gone.stop
            edits.append(edit)
        self.current, self._content = new + old[done:], content
        return edits

    def renumber(self, current: Sequence[int], order: Sequence[int]) -> None:
        """Set which lines the newest version has, where the caller knows that some are earlier ones again.

        `order` is what `all_lines` yields from then on. Each line takes the text that it has now.
        """
        for line, text in zip(current, [self.texts[line] for line in self.current], strict=True):
            self.texts[line] = text
            self.removed_in.pop(line, None)
        self.removed_in.update(dict.fromkeys(set(self.current).difference(current), self.version))
        self.current = list(current)
        self._following = dict(zip((_TOP, *order), (*order, _TOP), strict=True))

    def all_lines(self) -> Iterator[int]:
        """Yield the lines of all versions, in one order that agrees with each version's own.

        Lines that replaced others come straight after those. So any choice of edits gives a file with no
        merge: the lines that the first version had or the chosen edits added, less those that they removed.
        """
        line = self._next(_TOP)
        while line != _TOP:
            yield line
            line = self._next(line)

    def join(self, lines: Iterable[int]) -> bytes:
        return join_lines([self.texts[line] for line in lines])

    def _next(self, line: int) -> int:
        return self._following.get(line, line + 1 if line + 1 < self._first_length else _TOP)

    def _insert(self, lines: range, after: int) -> None:
        if lines:
            self._following.update(zip((after, *lines), (*lines, self._next(after)), strict=True))


def join_lines(texts: Sequence[bytes]) -> bytes:
    """Return the file that has these lines. A former last line gets a newline if another follows."""
    return b"".join([*(text if text.endswith(b"\n") else text + b"\n" for text in texts[:-1]), *texts[-1:]])


def split_lines(content: bytes) -> list[bytes]:
    """Split as git does: only at line feeds, which are kept."""
    return BytesIO(content).readlines()
