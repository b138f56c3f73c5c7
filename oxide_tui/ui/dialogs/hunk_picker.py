"""Picking the files and hunks for a commit of the user's own, when nothing is staged."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType

from oxide_tui.base.text import count
from oxide_tui.git.types.patch import Diff, DiffSelection, FileDiff
from oxide_tui.git.types.views import ChangedFile
from oxide_tui.ui.actions import hint_for
from oxide_tui.ui.dialogs.base import paragraph
from oxide_tui.ui.dialogs.preview_frame import DiffDialog
from oxide_tui.ui.diff.files import FileTree, TreeEntry
from oxide_tui.ui.diff.painter import RowAppearance
from oxide_tui.ui.diff.sheet import DiffRowKind
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.widgets.palette import ThemeStyles

_MOST_LISTED = 500
Part = tuple[int, int]  # the number of a file, and of its hunk


class PickedParts:
    """Which parts of a diff go into the commit. A new, removed or renamed file is one part."""

    def __init__(self, files: Sequence[FileDiff], left_out: set[str]) -> None:
        self.files = files
        self.picked = set(self.parts_of(at for at, file in enumerate(files) if file.path not in left_out))

    def parts_of(self, files: Iterable[int]) -> list[Part]:
        return [(at, hunk) for at in files for hunk in range(self._part_count(at))]

    def parts_at(self, file: int, hunk: int) -> list[Part]:
        return [(file, hunk)] if hunk >= 0 and self._part_count(file) > 1 else self.parts_of([file])

    def _part_count(self, at: int) -> int:
        file = self.files[at]
        return max(1, len(file.hunks)) if file.status == "modified" else 1

    def toggle(self, parts: Sequence[Part]) -> None:
        self.picked = self.picked - set(parts) if self.picked.issuperset(parts) else self.picked | set(parts)

    def mark(self, parts: Sequence[Part], palette: ThemeStyles) -> Segment:
        if self.picked.isdisjoint(parts):
            return Segment("○", palette.muted)
        return Segment("●" if self.picked.issuperset(parts) else "◐", palette.sign["+"])

    def as_picks(self) -> list[DiffSelection]:
        picks: list[DiffSelection] = []
        for at, file in enumerate(self.files):
            chosen = [hunk for _, hunk in self.parts_of([at]) if (at, hunk) in self.picked]
            if len(chosen) == self._part_count(at):
                picks += map(DiffSelection, dict.fromkeys((file.old_path or file.path, file.path)))
            elif chosen:
                picks.append(DiffSelection(file.path, tuple(file.hunks[hunk] for hunk in chosen)))
        return picks


class PickingDiffView(DiffView):
    EVERY_HUNK = True

    def __init__(self, parts: PickedParts) -> None:
        super().__init__()
        self._parts = parts

    def look(self, index: int) -> RowAppearance:
        row, look = self.sheet[index], super().look(index)
        if row.kind < DiffRowKind.FILE:
            return look
        parts = self._parts.parts_at(row.file, row.hunk)
        is_out = self._parts.picked.isdisjoint(parts)
        mark = self._parts.mark(parts, self.palette)
        label = Segment(f"{mark.text} {'left out' if is_out else 'picked'}", mark.style)
        return replace(look, faded=is_out, label=label)


class PickingFileTree(FileTree):
    def __init__(self, parts: PickedParts) -> None:
        super().__init__()
        self._parts = parts

    def remark_on(self, entry: TreeEntry) -> list[Segment]:
        return [Segment(" "), self._parts.mark(self._parts.parts_of(entry.files), self.palette)]


class HunkPicker(DiffDialog[list[DiffSelection]]):
    """Picks the hunks to commit. An untracked file may be a secret or litter, so it starts unpicked."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "pick"),
        Binding("a", "pick_all"),
        Binding("enter", "commit"),
    ]
    DECIDING_ACTIONS = ("commit",)

    def __init__(self, changed: Sequence[ChangedFile], diff: Diff) -> None:
        untracked = {file.path for file in changed if file.status == "untracked"}
        shown = {name for file in diff.files for name in (file.path, file.old_path)}
        # A very long diff leaves files out, and those can still be picked whole.
        others = [FileDiff(f.path, "modified", f.path) for f in changed if f.path not in shown]
        files = sorted([*diff.files, *others], key=lambda file: file.path in untracked)
        self._unlisted = len(files[_MOST_LISTED:])
        self._parts = PickedParts(sorted(files[:_MOST_LISTED], key=lambda file: file.path), untracked)
        super().__init__("Commit", PickingDiffView(self._parts), PickingFileTree(self._parts))

    async def on_mount(self) -> None:
        more = f" {count(self._unlisted, 'more file')} did not fit; stage those with git." * bool(
            self._unlisted
        )
        advice = paragraph(f"Nothing is staged. Pick the hunks to commit under your own name.{more}", "muted")
        picking = ("space", "Pick or leave out"), ("a", "All or none"), hint_for("diff-next-hunk")
        self.hints.show(*picking, ("enter", "Commit"), ("escape", "Cancel"))
        await self.fill([advice], Diff(tuple(self._parts.files)), None)
        self.browser.focus_content()

    def on_key(self, event: events.Key) -> None:
        self.ignores_typing(event)

    def action_pick(self) -> None:
        tree, row = self.browser.files, self.browser.view.row
        if tree.has_focus:
            self._toggle(self._parts.parts_of(tree.entries[tree.cursor].files))
        elif row:
            self._toggle(self._parts.parts_at(row.file, row.hunk))

    def action_pick_all(self) -> None:
        self._toggle(self._parts.parts_of(range(len(self._parts.files))))

    def action_commit(self) -> None:
        if picks := self._parts.as_picks():
            self.answer(picks)
        else:
            self.say("Nothing is picked. Space picks the hunk under the cursor.", problem=True)

    def _toggle(self, parts: Sequence[Part]) -> None:
        self._parts.toggle(parts)
        self.browser.view.repaint()
        self.browser.files.repaint()
