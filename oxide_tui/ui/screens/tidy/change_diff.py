"""A diff of single changes, in which each line can be traced back to its change."""

from collections import defaultdict
from collections.abc import Sequence

from oxide_tui.git.rewriting import patches
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.editing import ChangeSelection
from oxide_tui.git.types.patch import Diff, FileDiff, Hunk
from oxide_tui.ui.diff.sheet import DiffRowKind
from oxide_tui.ui.diff.view import DiffView


class ChangeDiffView(DiffView):
    EVERY_HUNK = True

    def __init__(self) -> None:
        super().__init__()
        self.shown: ChangeSelection = {}  # empty while it shows a commit's own diff
        self._files: list[list[MovableChange]] = []
        # By file and hunk: the change, and the position of each of the hunk's lines that is not context.
        self._hunks: list[list[tuple[MovableChange, dict[int, int]]]] = []

    def show_commit(self, diff: Diff, caption: str) -> None:
        self.shown = {}
        self.show(
            diff, caption, empty=("No changes", "What is in this commit cancels out, so it is not made.")
        )

    def show_changes(self, selection: ChangeSelection, caption: str) -> None:
        by_path = defaultdict(list)
        for change in selection:
            by_path[change.path].append(change)
        self.shown, self._files, self._hunks, files = selection, list(by_path.values()), [], []
        for path, changes in by_path.items():
            found = {change: _hunk(change, selection[change]) for change in changes if change.size}
            self._hunks.append([(change, positions) for change, (_, positions) in found.items()])
            hunks = tuple(hunk for hunk, _ in found.values())
            added, removed = (sum(line[0] == sign for hunk in hunks for line in hunk.lines) for sign in "+-")
            note = " · ".join(filter(None, map(patches.remark, changes))).capitalize()
            files.append(FileDiff(path, "modified", path, added, removed, hunks, note))
        self.show(Diff(tuple(files)), caption)

    def chosen(self) -> ChangeSelection:
        """Return the selected lines, or else the hunk or the file that the cursor is on."""
        if not (row := self.row):
            return {}
        if not self.selection:
            is_file = row.kind in (DiffRowKind.FILE, DiffRowKind.NOTE)
            changes = self._files[row.file] if is_file else [self._hunks[row.file][row.hunk][0]]
            return {change: self.shown[change] for change in changes}
        found: dict[MovableChange, set[int]] = defaultdict(set)
        for row in (self.sheet[index] for index in self.selection):
            if row.is_change:
                change, positions = self._hunks[row.file][row.hunk]
                found[change].update(positions[line] for line in row.lines)
        return {change: sorted(positions) for change, positions in found.items()}


def _hunk(change: MovableChange, positions: Sequence[int]) -> tuple[Hunk, dict[int, int]]:
    """Return some lines of a change as a hunk, and the position in the change of each line that it shows."""
    above, below = patches.context_lines(change)
    edited = patches.edited_lines(change)
    lines = (*above, *(edited[at] for at in positions), *below)
    start, around = change.start - len(above) + 1, len(above) + len(below)
    removed = sum(at < len(change.removed) for at in positions)
    hunk = Hunk(start, around + removed, start, around + len(positions) - removed, change.id, lines)
    return hunk, dict(enumerate(positions, len(above)))
