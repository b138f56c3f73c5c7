"""The files of a diff, as a tree beside it."""

from bisect import bisect_left
from collections.abc import Sequence

from msgspec import Struct
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from oxide_tui.base.text import visible_name
from oxide_tui.git.types.patch import FileDiff
from oxide_tui.git.types.records import is_under
from oxide_tui.ui.diff.painter import counts
from oxide_tui.ui.widgets.cells import cut_end, cut_start
from oxide_tui.ui.widgets.rows import RowView

_AROUND_A_NAME = 13  # cells: the cursor, the counts, the scrollbar and the border


class TreeEntry(Struct):
    label: str
    depth: int
    files: range  # of the diff's
    is_file: bool = False


def folder_entries(paths: Sequence[str]) -> list[TreeEntry]:
    """Return the rows of a tree for these sorted paths."""
    entries: list[TreeEntry] = []
    above: list[tuple[str, TreeEntry]] = []
    for number, path in enumerate(paths):
        while above and not is_under(path, above[-1][0]):
            above.pop()
        outer, folder = above[-1][0] if above else "", _folder_of(path)
        if folder != outer:
            # Where the next folder branches off this one, the part that they share gets its own entry.
            following = next((each for each in paths[number:] if not is_under(each, folder)), "")
            shared = folder
            while shared != outer and not is_under(following, shared):
                shared = _folder_of(shared)
            for name in dict.fromkeys(each for each in (shared, folder) if each != outer):
                label = name.removeprefix(f"{above[-1][0]}/") if above else name
                entries.append(TreeEntry(f"{visible_name(label)}/", len(above), range(number, number)))
                above.append((name, entries[-1]))
        for _, entry in above:
            entry.files = range(entry.files.start, number + 1)
        name = visible_name(path.rpartition("/")[2])
        entries.append(TreeEntry(name, len(above), range(number, number + 1), is_file=True))
    return entries


def _folder_of(path: str) -> str:
    """Return the folder above a path. Unlike `dirname`, this also reaches "" from an absolute path."""
    return path.rpartition("/")[0]


class FileTree(RowView):
    def __init__(self) -> None:
        super().__init__()
        self.files: Sequence[FileDiff] = ()
        self.entries: Sequence[TreeEntry] = ()
        self._file_entries: list[int] = []

    def show(self, files: Sequence[FileDiff], entries: Sequence[TreeEntry] | None = None) -> None:
        """Show the files under their folders, unless `entries` groups them in another way."""
        self.files = files
        self.entries = folder_entries([file.path for file in files]) if entries is None else entries
        self._file_entries = [at for at, entry in enumerate(self.entries) if entry.is_file]
        widest = max((2 * entry.depth + cell_len(entry.label) for entry in self.entries), default=0)
        self.styles.width = widest + _AROUND_A_NAME
        self.set_row_count(len(self.entries))

    @property
    def chosen_file(self) -> int:
        """The number of the file under the cursor, or of a folder's first."""
        return bisect_left(self._file_entries, self.cursor)

    def point_at(self, file: int) -> None:
        if file < len(self._file_entries):
            self.put_cursor(self._file_entries[file])
            self.reveal_cursor()

    def remark_on(self, entry: TreeEntry) -> list[Segment]:
        """Return what stands at the right of an entry."""
        if not entry.is_file:
            return []
        if (file := self.files[entry.files.start]).uncertain:
            return [Segment(" ?", self.palette.warning)]
        remark = counts(file, self.palette)
        needed = len(self._indent(entry) + entry.label.rpartition("/")[2]) + Segment.get_line_length(remark)
        return remark if needed < self.columns else []  # the name matters more, and the diff has the counts

    def style_of(self, entry: TreeEntry) -> Style:
        return self.palette.plain if entry.is_file else self.palette.muted

    def paint(self, index: int) -> list[Strip]:
        entry = self.entries[index]
        lead, right = self._indent(entry), self.remark_on(entry)
        room = self.columns - Segment.get_line_length(right) - len(lead) - 1
        name = (cut_start if entry.is_file or entry.label.endswith("/") else cut_end)(entry.label, room)
        return [self.line(index, [Segment(lead + name, self.style_of(entry))], right)]

    def _indent(self, entry: TreeEntry) -> str:
        return " " * min(entry.depth * 2, self.columns // 4)
