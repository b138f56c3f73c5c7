"""The two halves of a review: the tree, and the diff with each hunk's state."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from rich.segment import Segment
from rich.style import Style

from oxide_tui.base.text import one_line
from oxide_tui.git.types.review import ReviewHunk
from oxide_tui.ui.diff.files import FileTree, TreeEntry
from oxide_tui.ui.diff.painter import RowAppearance
from oxide_tui.ui.diff.sheet import DiffLayout, DiffRow, DiffRowKind
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.screens.review.outline import ReviewOutline, Section
from oxide_tui.ui.widgets.cells import cut_end
from oxide_tui.ui.widgets.palette import ThemeStyles


class ReviewProgress:
    """What the user has done with each hunk since the screen opened, by the hunks' ids."""

    def __init__(self) -> None:
        self.accepted: set[str] = set()
        self.rejected: set[str] = set()
        self.comments: dict[str, str] = {}

    def open_among(self, hunks: Iterable[ReviewHunk]) -> list[ReviewHunk]:
        return [h for h in hunks if h.turn and h.id not in self.accepted and h.id not in self.rejected]


class ReviewDiffView(DiffView):
    EVERY_HUNK = True

    def __init__(self, progress: ReviewProgress) -> None:
        super().__init__()
        self._progress = progress
        # A long diff is laid out in slices, and the one before it stays on the screen until then.
        self.outline = self._coming = ReviewOutline()

    def show_outline(self, outline: ReviewOutline, empty: tuple[str, str]) -> None:
        self._coming = outline
        self.show(outline.diff, empty=empty, keep_place=bool(self.outline.sections))

    def position(self, row: DiffRow) -> int:
        """Return the number of a row's section. A file's heading stands for its first."""
        return self.outline.first_section[row.file] + max(0, row.hunk)

    @property
    def section(self) -> Section:
        return self.outline.sections[self.position(row)] if (row := self.row) else ()

    def go_to_section(self, position: int) -> None:
        """Put the cursor on its first change, with as much of it in view as fits."""
        rows = self.sheet.hunk_rows
        if position < len(rows):
            top = self.tops[rows[position]] - 1
            end = self.tops[rows[position + 1]] if position + 1 < len(rows) else self.tops[-1]
            is_in_view = self.scroll_offset.y <= top and end <= self.scroll_offset.y + self.size.height
            change = self.sheet.change_rows[position]
            line = self.scroll_offset.y if is_in_view else top
            self._jump(change, max(line, self.tops[change] - self.size.height + 3))

    def go_to_next_open(self) -> None:
        """Go on to the next hunk that is undecided, or else round to the first."""
        if row := self.row:
            sections, at = self.outline.sections, self.position(row)
            onward = chain(range(at, len(sections)), range(at))
            if (
                found := next((n for n in onward if self._progress.open_among(sections[n])), None)
            ) is not None:
                self.go_to_section(found)

    def _adopt(self, sheet: DiffLayout) -> None:
        """Stay on the same hunk, at the same height. Where that is gone, go to the next that is left."""
        old, row = self.outline, self.row
        at = self.position(row) if row else 0
        offset = self.cursor - self.sheet.change_rows[at] if at < len(self.sheet.change_rows) else 0
        height = self.tops[self.cursor] - self.scroll_offset.y
        self.outline = self._coming
        super()._adopt(sheet)
        if row is None or self.outline is old or len(sheet.change_rows) < len(self.outline.sections):
            return
        now = {hunk.id: n for n, section in enumerate(self.outline.sections) for hunk in section}
        self.selected_from = None
        if (same := now.get(old.sections[at][0].id)) is not None:
            rows = sheet.hunk_rows
            last = rows[same + 1] - 1 if same + 1 < len(rows) else len(sheet) - 1
            self.put_cursor(max(rows[same] - 1, min(sheet.change_rows[same] + offset, last)), -1)
            if self.row and self.position(self.row) == same:
                self._jump(self.cursor, self.tops[self.cursor] - max(1, height))
                return
        earlier = {hunk.id for section in old.sections for hunk in section}
        path = old.sections[at][0].path
        remains = (
            n for id, n in now.items() if id not in earlier and self.outline.sections[n][0].path == path
        )
        later = (now[hunk.id] for section in old.sections[at:] for hunk in section if hunk.id in now)
        self.go_to_section(next(chain([] if same is None else [same], remains, later), 0))

    def look(self, index: int) -> RowAppearance:
        row, look, progress = self.sheet[index], super().look(index), self._progress
        if row.kind < DiffRowKind.FILE:
            return look
        hunks = (
            self.outline.hunks_of_file[row.file]
            if row.hunk < 0
            else self.outline.sections[self.position(row)]
        )
        rejected = bool(hunks) and all(hunk.id in progress.rejected for hunk in hunks)
        is_done = not progress.open_among(hunks) and any(hunk.turn for hunk in hunks)
        label = self._label(hunks, rejected, is_done) if row.kind == DiffRowKind.HUNK else None
        return replace(look, dropped=rejected, faded=is_done, label=label, titled=not is_done)

    def _label(self, hunks: Section, rejected: bool, is_done: bool) -> Segment | None:
        palette = self.palette
        comment = next(filter(None, (self._progress.comments.get(hunk.id) for hunk in hunks)), "")
        words = [f"✎ {cut_end(one_line(comment, 200), self.columns // 3)}"] * bool(comment)
        if is_done:
            words.append("✗ rejected" if rejected else "✓ accepted")
            return Segment("  ".join(words), palette.sign["-" if rejected else "+"])
        words += ["? uncertain"] * any(hunk.uncertain for hunk in hunks)
        return Segment("  ".join(words), palette.warning) if words else None


class ReviewTree(FileTree):
    def __init__(self, progress: ReviewProgress) -> None:
        super().__init__()
        self._progress = progress
        self.outline = ReviewOutline()

    def show_outline(self, outline: ReviewOutline) -> None:
        self.outline = outline
        self.show(outline.diff.files, outline.entries)

    def remark_on(self, entry: TreeEntry) -> list[Segment]:
        hunks = self.outline.hunks_in(entry.files)
        done = len(hunks) - len(self._progress.open_among(hunks))
        if done or not entry.is_file:
            return [_fraction(done, len(hunks), self.palette)]
        return super().remark_on(entry)

    def style_of(self, entry: TreeEntry) -> Style:
        is_done = not self._progress.open_among(self.outline.hunks_in(entry.files))
        if is_done or (
            self.outline.folded[entry.files.start] if entry.is_file else entry.label.endswith("/")
        ):
            return self.palette.muted
        return self.palette.plain if entry.is_file else self.palette.strong


def _fraction(done: int, total: int, palette: ThemeStyles) -> Segment:
    if done == total:
        return Segment(" ✓" * bool(total), palette.sign["+"])
    return Segment(f" {done:,}/{total:,}", palette.muted)
