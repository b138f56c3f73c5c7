"""A diff that is read from git and kept fresh."""

from textual.content import Content

from oxide_tui.base.text import one_line, visible
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.patch import Diff, OfCommit, OfEdit, Target
from oxide_tui.ui.actions import in_diff
from oxide_tui.ui.diff.browser import DiffBrowser, totals
from oxide_tui.ui.diff.files import FileTree
from oxide_tui.ui.diff.view import DiffView
from oxide_tui.ui.panes.diff import ranges
from oxide_tui.ui.widgets import syntax
from oxide_tui.ui.widgets.reloader import BackgroundReloader
from oxide_tui.ui.working import toast

_CONTEXTS = (0, 1, 3, 10, 25, 100, 1_000_000)
_COLOURED_AT_ONCE = 4


class LiveDiff(DiffBrowser):
    def __init__(
        self,
        git: GitContext,
        view: DiffView | None = None,
        files: FileTree | None = None,
        *,
        id: str | None = None,
    ) -> None:
        super().__init__(view, files, id=id)
        self.git = git
        self.session = ""
        self.target: Target | None = None
        self.shown: Target | None = None  # lags behind `target` while that loads
        self.context = 3
        self._ranges = ranges.DiffRanges()
        self._title: tuple[Target | None, str] = (None, "")
        self._drawn: tuple[Diff, str, tuple[str, str]] | None = None
        self._edit_to_find: OfEdit | None = None
        self._reloader = BackgroundReloader(self, self._load)
        self.border_title = "Diff"
        self.view.show(Diff(), empty=ranges.when_empty(None))

    @property
    def busy(self) -> bool:
        return self._reloader.busy or self.view.laying_out

    def on_mount(self) -> None:
        self._unsubscribe = self.git.subscribe(self._changed)
        if self.target:
            self._reloader.now()

    def on_unmount(self) -> None:
        self._unsubscribe()

    def show(self, target: Target | None, title: str = "") -> None:
        self._title = (target, one_line(title, 200))
        self._ranges.note(target)
        self._turn_to(target)

    def go_to_first_change(self) -> None:
        """Stop following an edit, and show the same diff from its start."""
        self._edit_to_find = self.shown = None
        self._reloader.now()

    def follow(self, edit: OfEdit) -> None:
        """Show a live edit in the chosen range."""
        self._turn_to(self._ranges.for_edit(edit, self.session), edit)

    @in_diff(
        "m", "Other ranges", "Show the edit, its turn, the session, all that is uncommitted, or the branch"
    )
    def action_cycle_range(self) -> None:
        self._turn_to(self._ranges.after(self.target, self.session))

    @in_diff("plus,equals_sign", "More context", "Show more lines around each change")
    def action_more_context(self) -> None:
        self._change_context(1, "Whole files are shown already.")

    @in_diff("minus", "Less context", "Show fewer lines around each change")
    def action_less_context(self) -> None:
        self._change_context(-1, "Only the changed lines are shown already.")

    def _change_context(self, direction: int, otherwise: str) -> None:
        position = _CONTEXTS.index(self.context) + direction
        if 0 <= position < len(_CONTEXTS):
            self.context = _CONTEXTS[position]
            self._reloader.now()
        else:
            toast(self, otherwise)

    def _turn_to(self, target: Target | None, edit: OfEdit | None = None) -> None:
        if target != self.target or edit:
            self._edit_to_find = edit
        self.target = target
        self._reloader.now()

    def _changed(self) -> None:
        if self.target and not isinstance(self.target, OfCommit | OfEdit):
            self._reloader.soon()

    async def _load(self) -> None:
        target, edit = self.target, self._edit_to_find
        diff, goal, empty = Diff(), None, ranges.when_empty(target)
        slow = self.set_timer(0.4, self._say_loading) if target != self.shown else None
        try:
            if target:
                diff = await self.git.diff(target, self.context)
                empty = (empty[0], visible(diff.note) or empty[1])
            if edit and edit != target:
                goal = ranges.first_change(await self.git.diff(edit))
            await syntax.load(file.path for file in diff.files[:_COLOURED_AT_ONCE])
        except OxideError as error:
            empty = ("This diff cannot be shown", visible(str(error)))
        finally:
            if slow:
                slow.stop()
        if target != self.target:
            return
        if edit == self._edit_to_find:
            self._edit_to_find = None
        caption = self._title[1] if self._title[0] == target else ""
        if goal or target != self.shown or (diff, caption, empty) != self._drawn:
            self.view.show(diff, caption, empty=empty, keep_place=target == self.shown, goal=goal)
            self.files.show(diff.files)
            self.files.point_at(row.file if (row := self.view.row) else 0)
            self.shown, self._drawn = target, (diff, caption, empty)
        self.label_border()

    def _say_loading(self) -> None:
        self.border_subtitle = "reading…"

    def label_border(self) -> None:
        name = f" · {ranges.name_of(self.shown)}" if self.shown else ""
        self.border_title = Content.assemble("Diff", (name, "not bold $muted"))
        context = "whole files" if self.context == _CONTEXTS[-1] else f"context {self.context}"
        remarks = [context] * (self.context != 3)
        remarks += [f"{len(self.view.selection):,} selected"] * bool(self.view.selection)
        remarks += [f"from column {self.view.left_column + 1}"] * bool(self.view.left_column)
        lead = Content.styled("".join(f"{remark} · " for remark in remarks), "$muted")
        self.border_subtitle = lead + totals(self.view.diff) if self.view.diff.files else ""
