"""Markdown and plain text as lines of a given width. It is slow enough to belong on a thread."""

import time
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token as MarkdownToken
from rich.cells import chop_cells
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import CodeBlock, Heading, ListItem, Markdown, MarkdownElement
from rich.segment import Segment
from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.theme import Theme as RichTheme
from textual.theme import Theme

from oxide_tui.base.text import visible
from oxide_tui.ui.widgets.syntax import ROLES

Line = tuple[Segment, ...]

# A longer block is shown as it is: parsing it again for every word that arrives would take too long.
_LONGEST_BLOCK = 20_000
_BREATH_SECONDS = 0.001
# With HTML on, rich would drop the likes of `List<T>`.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_BLOCK_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
_TOKEN_ROLES = (*ROLES, ("Generic.Inserted", "added"), ("Generic.Deleted", "removed"))


class _LeftHeading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _ThemedCodeBlock(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        ground = console.get_style("code.ground").bgcolor
        styles = {tuple(kind.split(".")): console.get_style(f"code.{role}") for kind, role in _TOKEN_ROLES}
        yield Syntax(
            str(self.text).rstrip(),
            self.lexer_name,
            theme=ANSISyntaxTheme(styles),
            background_color=ground.name if ground else None,
            word_wrap=True,
            padding=(0, 1),
        )


class _NumberedItem(ListItem):
    def render_number(
        self, console: Console, options: ConsoleOptions, number: int, last_number: int
    ) -> RenderResult:
        # rich only formats the two, and leaves out the dot.
        return super().render_number(console, options, f"{number}.", f"{last_number}.")  # type: ignore[arg-type]


def _keep_names_whole(tokens: list[MarkdownToken]) -> None:
    """Undo the emphasis that Markdown finds in names such as `__init__.py`, or `src/*.py and tests/*.py`."""
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if token.type in ("em_open", "strong_open"):
            opened.append(at)
        elif token.type in ("em_close", "strong_close"):
            start = opened.pop()
            before, inside = ("".join(t.content for t in part) for part in (tokens[:start], tokens[start:at]))
            is_name = token.markup[0] == "_" and " " not in inside
            is_glob = before.endswith("/") or (token.markup == "*" and inside.startswith("."))
            for sign in (tokens[start], token) if is_name or is_glob else ():
                sign.type, sign.tag, sign.nesting, sign.content = "text", "", 0, sign.markup


class _ChatMarkdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "heading_open": _LeftHeading,
        "list_item_open": _NumberedItem,
        "fence": _ThemedCodeBlock,
        "code_block": _ThemedCodeBlock,
    }

    def __init__(self, source: str) -> None:
        # A link is written out beside its text, so that it hides nothing and opens nothing.
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(source)
        for block in self.parsed:
            _keep_names_whole(block.children or [])


def _styles(theme: Theme) -> RichTheme:
    names = "muted", "rule", "surface", "primary", "secondary", "success", "warning", "error"
    # rich does not know Textual's names for the terminal's own colours.
    muted, rule, surface, primary, secondary, success, warning, error = (
        theme.variables[name].removeprefix("ansi_") for name in names
    )
    styles = {
        **{f"markdown.h{level}": "bold" for level in range(1, 7)},
        "markdown.code": secondary,
        "markdown.code_block": "none",
        "markdown.block_quote": muted,
        "markdown.list": "none",
        "markdown.item.bullet": muted,
        "markdown.item.number": muted,
        "markdown.hr": rule,
        "markdown.link": "none",
        "markdown.link_url": f"underline {muted}",
        "markdown.table.border": rule,
        "markdown.table.header": "bold",
        "code.ground": f"on {surface}",
        "code.comment": f"italic {muted}",
        "code.keyword": primary,
        "code.name": "bold",
        "code.string": secondary,
        "code.added": success,
        "code.constant": warning,
        "code.removed": error,
    }
    return RichTheme(styles)


def plain_lines(text: str, width: int) -> Iterator[Line]:
    for line in visible(text).expandtabs(4).split("\n"):
        for start in range(0, len(line) or 1, width * 50):
            for piece in chop_cells(line[start : start + width * 50], width) or [""]:
                yield (Segment(piece, Style.null()),)


class MarkdownTypesetter:
    """Lays out a text that grows. Blocks that can no longer change are laid out once."""

    def __init__(self, width: int, theme: Theme, markdown: bool) -> None:
        self.width = width
        self.theme = theme
        self._markdown = markdown
        self._console = Console(width=width, theme=_styles(theme), color_system="truecolor")
        self._settled: list[Line] = []
        self._settled_up_to = 0

    def lines(self, text: str) -> list[Line]:
        if not self._markdown:
            return list(plain_lines(text, self.width))
        while True:
            window = text[self._settled_up_to :][:_LONGEST_BLOCK]
            is_all = self._settled_up_to + len(window) == len(text)
            if blocks := _finished_blocks(window):
                self._settled += (line for block in blocks for line in (*self._set(block), ()))
                cut = sum(map(len, blocks))
            elif is_all:
                return self._settled + self._set(window)
            else:
                cut = window.rfind("\n") + 1 or len(window) - len(window) % self.width
                self._settled += plain_lines(window[:cut].removesuffix("\n"), self.width)
            self._settled_up_to += cut

    def _set(self, source: str) -> list[Line]:
        time.sleep(_BREATH_SECONDS)  # or this thread would take half of the GIL from the screen
        rows = self._console.render_lines(_ChatMarkdown(visible(source)), pad=False)
        # Again, since an entity such as `&#x202e;` has only now become a character.
        lines = [
            tuple(Segment(visible(each.text), each.style or Style.null()) for each in row) for row in rows
        ]
        filled = [number for number, line in enumerate(lines) if any(each.text.strip() for each in line)]
        return lines[filled[0] : filled[-1] + 1] if filled else []


def _finished_blocks(source: str) -> list[str]:
    """The source of each top-level block but the last."""
    # The last line is left out: half a line can look like the start of a block that it is not.
    lines = [f"{line}\n" for line in source.split("\n")[:-1]]
    tokens = _BLOCK_PARSER.parse("".join(lines).replace("\r", " "))
    starts = [token.map[0] for token in tokens if token.map and not token.level]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *starts[1:]])]
