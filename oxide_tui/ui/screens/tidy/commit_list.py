"""The list of proposed commits, each with the turns in it and, on request, their changes."""

from collections import defaultdict
from itertools import accumulate
from typing import Literal

from msgspec import Struct
from rich.segment import Segment
from textual.strip import Strip

from oxide_tui.base.text import count, one_line, visible_name
from oxide_tui.git.rewriting import patches
from oxide_tui.git.rewriting.authorship import is_by_ai
from oxide_tui.git.rewriting.changes import MovableChange
from oxide_tui.git.rewriting.editing import ChangeSelection, PlanEditor
from oxide_tui.git.rewriting.placement import UNCOMMITTED
from oxide_tui.ui.widgets.cells import cut_end, cut_start, wrap
from oxide_tui.ui.widgets.rows import RowView


class PlanRow(Struct, frozen=True):
    kind: Literal["commit", "turn", "change"]
    commit: int  # its number, or `UNCOMMITTED`
    owner: str  # the turn or commit that it comes from; empty for a commit's row and for hand edits
    title: str
    selection: ChangeSelection


class CommitList(RowView):
    MARGIN = 1

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[PlanRow] = []
        self._editor: PlanEditor | None = None
        self._titles: list[list[str]] = []  # each row's lines, as they were last laid out
        self._expanded: set[str] = set()

    @property
    def row(self) -> PlanRow | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, editor: PlanEditor) -> None:
        self._editor, self.rows = editor, []
        for number in (*range(len(editor.messages)), *[UNCOMMITTED] * bool(editor.committed_in(UNCOMMITTED))):
            held = editor.committed_in(number)
            title = (
                "Left uncommitted" if number == UNCOMMITTED else editor.messages[number].partition("\n")[0]
            )
            self.rows.append(PlanRow("commit", number, "", one_line(title, 200), held))
            by_owner: dict[str, dict[MovableChange, list[int]]] = defaultdict(dict)
            for change, positions in held.items():
                by_owner[change.turns[0] if change.turns else change.source.id][change] = list(positions)
            for owner, part in by_owner.items():
                self.rows.append(PlanRow("turn", number, owner, _title(editor, next(iter(part))), part))
                if owner in self._expanded:
                    self.rows += (PlanRow("change", number, owner, "", {c: at}) for c, at in part.items())
        self.on_resize()

    def on_resize(self) -> None:
        width = max(8, self.columns - 7)
        self._titles = [
            wrap(row.title, width, 2) if row.kind == "commit" else [row.title] for row in self.rows
        ]
        heights = (len(lines) + self._has_gap(index) for index, lines in enumerate(self._titles))
        self.set_tops(list(accumulate(heights, initial=0)))

    def show_hunks(self, wanted: bool | None) -> None:
        """Show or hide the changes of the selected turn, or of all the selected commit's. None switches."""
        if not (self._editor and (row := self.row)):
            return
        own = (each for each in self.rows if each.commit == row.commit and each.kind == "turn")
        owners = {each.owner for each in own} if row.kind == "commit" else {row.owner}
        wanted = not owners <= self._expanded if wanted is None else wanted
        self._expanded = self._expanded | owners if wanted else self._expanded - owners
        self.show(self._editor)
        self.go_to(row.commit, row.kind if wanted or row.kind == "commit" else "turn", row.selection)

    def go_to(self, commit: int, kind: str, selection: ChangeSelection) -> None:
        """Put the cursor on the row of that kind which holds some of `selection`, or else on its commit."""
        inside = [(at, row) for at, row in enumerate(self.rows) if row.commit == commit]
        holding = [(row.kind != kind, at) for at, row in inside if row.selection.keys() & selection.keys()]
        self.move(min(holding)[1] if holding else inside[0][0] if inside else self.cursor)

    def _has_gap(self, index: int) -> bool:
        return index > 0 and self.rows[index].kind == "commit"

    def paint(self, index: int) -> list[Strip]:
        palette, row = self.palette, self.rows[index]
        if row.kind == "commit":
            number = "" if row.commit == UNCOMMITTED else str(row.commit + 1)
            sign, style = self._sign(row), palette.strong if number else palette.muted
            heads = [Segment(f"{number:>2} ", palette.warning), sign], [Segment(" " * 5)]
            lines = zip(heads, self._titles[index], strict=False)
            strips = [self.line(index, [*head, Segment(text, style)]) for head, text in lines]
            return [Strip([])] * self._has_gap(index) + strips
        counts = self._counts(row.selection)
        room = self.columns - Segment.get_line_length(counts) - 7
        if row.kind == "turn":
            arrow = Segment(f"   {'▾' if row.owner in self._expanded else '▸'} ", palette.faint)
            return [self.line(index, [arrow, Segment(cut_end(row.title, room), palette.muted)], counts)]
        ((change, positions),) = row.selection.items()
        name = cut_start(visible_name(change.path.rpartition("/")[2]), max(3, room // 2))
        gist = patches.gist(change, positions if len(positions) < change.size else None)
        words = [Segment(f"       {name} "), Segment(cut_end(gist, room - len(name) - 3), palette.faint)]
        return [self.line(index, words, counts)]

    def _sign(self, row: PlanRow) -> Segment:
        """The history's signs: the AI's commit, or one that is the user's."""
        built = self._editor.built[row.commit] if self._editor and row.commit != UNCOMMITTED else None
        if not built or built.is_empty:
            return Segment("◌ ", self.palette.muted)
        return Segment("◆ ", self.palette.accent) if is_by_ai(built) else Segment("● ", self.palette.second)

    def _counts(self, selection: ChangeSelection) -> list[Segment]:
        removed = sum(at < len(c.removed) for c, positions in selection.items() for at in positions)
        added = sum(len(positions) for c, positions in selection.items() if c.size) - removed
        sides = (f" +{added:,}" * bool(added), "+"), (f" −{removed:,}" * bool(removed), "-")
        return [*(Segment(text, self.palette.sign[sign]) for text, sign in sides), Segment(" ")]


def _title(editor: PlanEditor, change: MovableChange) -> str:
    source, operations = change.source, editor.work.operations
    if source.is_commit and not change.turns:
        subject = source.message.partition("\n")[0]
        return one_line(f"{source.id[:7]} {subject}", 200)
    op = operations.get(change.turns[0] if change.turns else source.id)
    return one_line(op.prompt[:1000], 200) if op else "Your own edits"


def name(editor: PlanEditor, change: MovableChange) -> str:
    """Name a change by its place and its prompt, as the list shows it."""
    place = visible_name(change.path) + (f":{change.start + 1}" if change.kind == "lines" else "")
    return f"“{one_line(_title(editor, change), 40)}” in {place}"


def summary(editor: PlanEditor) -> str:
    commits = [commit for commit in editor.built if not commit.is_empty]
    turns = editor.work.turns_of(change for commit in editor.built for change in commit.changes)
    return f"{count(len(turns), 'turn')} in {count(len(commits), 'commit')}"
