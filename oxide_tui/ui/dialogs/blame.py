"""A whole file, with who wrote each line."""

from typing import ClassVar

from rich.segment import Segment
from rich.text import Span, Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.widgets import Static

from oxide_tui.base.text import count, one_line, visible, visible_name
from oxide_tui.errors import Refused
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Target
from oxide_tui.git.types.views import FileBlame, LineOrigin
from oxide_tui.ui.dialogs.base import BaseDialog
from oxide_tui.ui.dialogs.why import way_to, why_dialog
from oxide_tui.ui.styles import beside
from oxide_tui.ui.widgets import syntax
from oxide_tui.ui.widgets.cells import cut_end
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import attempt_command

_LONGEST_LINE = 1000
_WIDEST_MARGIN = 44
_SCROLL_COLUMNS = 12


class _BlameLines(RowView):
    MARGIN = 3
    BINDINGS: ClassVar[list[BindingType]] = [Binding("right,l", "pan(1)"), Binding("left,h", "pan(-1)")]

    def __init__(self, path: str, blame: FileBlame, line: int) -> None:
        super().__init__()
        self._path, self._blame = path, blame
        self.cursor, self._left_column = line - 1, 0

    def on_mount(self) -> None:
        self.set_row_count(len(self._blame.texts))
        self.call_after_refresh(lambda: self.scroll_to_line(self.cursor - self.size.height // 2))

    def action_pan(self, direction: int) -> None:
        self._left_column = min(max(self._left_column + direction * _SCROLL_COLUMNS, 0), _LONGEST_LINE)
        self.repaint()

    def paint(self, index: int) -> list[Strip]:
        palette, sources = self.palette, self._blame.sources
        source, width = sources[index], min(_WIDEST_MARGIN, self.columns // 4)
        ink = palette.accent if source.by_ai else palette.muted
        begins = index in (0, self.cursor) or source != sources[index - 1]
        who = f"{source.turn or source.label} {source.prompt[:200]}" if source.prompt else source.label
        margin = [Segment(f"{source.sign} {cut_end(one_line(who, 200), width - 3) * begins}", ink)]
        offset = index % syntax.CHUNK_LINES
        chunk = self._blame.texts[index - offset : index - offset + syntax.CHUNK_LINES]
        texts = tuple(visible(text[:_LONGEST_LINE]).expandtabs(4) for text in chunk)
        text, tokens = texts[offset], syntax.tokens(self._path, texts, from_top=index == offset)[offset]
        code = Text(text, spans=[Span(start, stop, palette.syntax[role]) for start, stop, role in tokens])
        code = code[self._left_column :]
        number = Segment(f"{index + 1:{len(str(len(sources)))}} │ ", palette.faint)
        return [
            self.line(
                index, [*Segment.adjust_line_length(margin, width), number, *code.render(self.app.console)]
            )
        ]


class BlameScreen(BaseDialog[LineOrigin]):
    """A file with the author of each line. It answers with the origin that the user wants to go to."""

    DEFAULT_CSS = beside(__file__)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "go"),
        Binding("w,i", "why"),
        Binding("right_square_bracket", "seek(1)"),
        Binding("left_square_bracket", "seek(-1)"),
    ]

    def __init__(self, path: str, blame: FileBlame, line: int) -> None:
        super().__init__(f"Blame {visible_name(path)}")
        self._path, self._blame = path, blame
        self._lines = _BlameLines(path, blame, line)
        self._detail = Static(id="detail")
        by_ai = sum(source.by_ai for source in blame.sources)
        self.frame.border_subtitle = f"{by_ai:,} of {count(len(blame.texts), 'line')} by the AI"

    @classmethod
    async def of(
        cls, git: GitContext, path: str, line: int = 1, target: Target | None = None, old_side: bool = False
    ) -> "BlameScreen":
        blame = await git.blame(path, target, old_side)
        if not blame.texts:
            raise Refused(f"{visible_name(path)} is empty.")
        await syntax.load([path])
        return cls(path, blame, line)

    @property
    def _origin(self) -> LineOrigin:
        return self._blame.origin(self._lines.cursor)

    def contents(self) -> ComposeResult:
        yield self._lines
        yield self._detail

    def on_mount(self) -> None:
        self.on_row_view_moved()

    def on_row_view_moved(self) -> None:
        origin = self._origin
        facts = " · ".join(one_line(fact, 200) for label, fact in origin.facts if label != "Session")
        said = (one_line(origin.prompt[:1000], 400) or origin.verdict, "bold")
        self._detail.update(
            Content.assemble(said, "\n", (facts, "$muted"), "\n", (origin.caveat, "$warning"))
        )
        keys = ("right_square_bracket", "Next by the AI"), ("w", "Why"), ("escape", "Close")
        self.hints.show(*filter(None, [way_to(origin)]), *keys)

    def on_row_view_opened(self) -> None:
        self.action_go()

    def action_go(self) -> None:
        if way_to(self._origin):
            self.answer(self._origin)

    def action_why(self) -> None:
        async def ask() -> None:
            if await why_dialog(self._path, self._lines.cursor + 1, self._origin).asked_in(self.app):
                self.action_go()

        attempt_command(self, ask())

    def action_seek(self, direction: int) -> None:
        sources, cursor = self._blame.sources, self._lines.cursor
        for at in range(cursor + 1, len(sources)) if direction > 0 else reversed(range(cursor)):
            if sources[at].by_ai and (not at or sources[at] != sources[at - 1]):
                self._lines.move(at)
                return
