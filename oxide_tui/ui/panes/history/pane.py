"""The history pane: the branch's log, and the steps that can be taken from it."""

from dataclasses import replace
from typing import ClassVar, Literal

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content

from oxide_tui.base.text import visible
from oxide_tui.errors import OxideError
from oxide_tui.git import GitContext
from oxide_tui.git.types.views import HistoryFilter, HistoryRow
from oxide_tui.ui.actions import DeclaresKeys, hint_for, in_history, key_for, key_label
from oxide_tui.ui.messages import AuthorCorrected, ForkWanted, RowSelected, StepWanted
from oxide_tui.ui.panes.history.filters import HistoryFilterInput
from oxide_tui.ui.panes.history.log import LoadedHistory
from oxide_tui.ui.panes.history.timeline import LEGEND, HistoryList
from oxide_tui.ui.widgets.entry import InputHandlers, PaneInputLine
from oxide_tui.ui.widgets.reloader import BackgroundReloader
from oxide_tui.ui.widgets.rows import RowView
from oxide_tui.ui.working import toast

_NEXT_AUTHOR: dict[str, Literal["all", "ai", "user"]] = {"all": "ai", "ai": "user", "user": "all"}
_NO_ROW = "No row is selected."


class HistoryPane(DeclaresKeys, Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "clear", show=False)]

    def __init__(self, git: GitContext, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.git = git
        self.timeline = HistoryList()
        self.filters = HistoryFilterInput()
        self._filters_shown: HistoryFilterInput | None = None
        self.session = ""
        self.watching = False
        self._read: LoadedHistory | None = None
        self._entry = PaneInputLine(self, self.timeline)
        self._reloader = BackgroundReloader(self, self._load)
        self._stale = True
        self._newest_wanted = False
        self._turn_wanted = ""
        self._lost: tuple[HistoryRow, HistoryRow] | None = None  # a row that went, and the one in its place
        self._otherwise: tuple[str | None, float] = None, 0
        self.border_title = "History"
        self.border_subtitle = LEGEND

    def compose(self) -> ComposeResult:
        yield self.timeline

    def on_mount(self) -> None:
        self._unsubscribe = self.git.subscribe(self._changed)
        self.call_after_refresh(self.reload)

    def on_unmount(self) -> None:
        self._unsubscribe()

    def take_session(self, session: str) -> None:
        self.session = session
        if self.filters.this_session:
            self.reload()

    @property
    def rows(self) -> tuple[HistoryRow, ...]:
        return self.timeline.rows

    @property
    def selected(self) -> HistoryRow | None:
        return self.rows[self.timeline.cursor] if self.rows else None

    @property
    def busy(self) -> bool:
        return self._stale or self._reloader.busy

    @property
    def delays_keys(self) -> bool:
        return self.filters != self._filters_shown

    def focus_content(self) -> None:
        self.screen.set_focus(self.timeline)

    def reload(self) -> None:
        self._stale = True
        self._reloader.now()

    def select_turn(self, turn_id: str, commit: str | None = None, began: float = 0) -> None:
        """Select a turn's row, or else `commit`'s: at once if it is here, or when it has been read."""
        self._otherwise = commit, began
        self._turn_wanted, self._newest_wanted = turn_id, False
        if self._read and (index := self._read.index_of_turn(turn_id)) is not None:
            self._turn_wanted = ""
            self._select(index)
        else:
            self.reload()

    def select_newest(self) -> None:
        self._turn_wanted, self._newest_wanted = "", self.busy
        if self.rows:
            self._select(0)

    def _select(self, index: int) -> None:
        self.timeline.put_cursor(index)
        self.timeline.reveal_cursor()
        self.post_message(RowSelected(self.selected, by_user=False))

    def _changed(self) -> None:
        self._stale = True
        self._reloader.soon()

    async def _load(self) -> None:
        filters, stale, self._stale = self.filters, self._stale, False
        slow = self.set_timer(0.5, lambda: self._label_border("reading…"))
        try:
            log = self._read
            only = filters.for_git(self.git.location, self.session, all_worktrees=self.watching)
            # Pages that the user has left behind are let go, or every change would read them all again.
            if log is None or log.only != only or (stale and not filters and self.timeline.is_near_top):
                log = await LoadedHistory.read(self.git, only)
            elif stale:
                log = await log.read_again(self.git)
            if self.timeline.wants_more and self._read and self._read.only == only:
                log = await log.extended(self.git)
            log = await self._with_wanted_turn(log)
            self.timeline.empty = self._when_empty(log)
        except OxideError as error:
            log = LoadedHistory(HistoryFilter())
            self.timeline.empty = ("The history cannot be read", visible(str(error)))
        finally:
            slow.stop()
        if filters == self.filters:
            self._show_log(log)
            self._filters_shown = filters
        self._label_border()

    async def _with_wanted_turn(self, log: LoadedHistory) -> LoadedHistory:
        turn = self._turn_wanted
        # After a change, another read follows, and a new turn's row is on its first page.
        if not turn or self._stale or log.index_of_turn(turn) is not None:
            return log
        commit, began = self._otherwise
        if not commit:
            # A turn that is not known has changed nothing so far, and may yet get its row.
            if not (known := (await self.git.turn_states([turn])).get(turn)) or known.state == "running":
                return log
            commit, began = known.commit, known.time
        if self.filters:
            self._entry.close()
            self._filter_by(HistoryFilterInput())
            return log
        log = await log.reaching(self.git, commit, began) if commit else log
        if log.index_of_turn(turn) is None and self._turn_wanted == turn:
            self._turn_wanted = commit if commit and log.index_of_turn(commit) is not None else ""
        return log

    def _show_log(self, log: LoadedHistory) -> None:
        before, first = self.selected, self._read is None
        refiltered = self._read is not None and self._read.only != log.only
        wanted = 0 if self._newest_wanted else log.index_of_turn(self._turn_wanted)
        # A read in the middle of an undo has neither the commit nor its undone row, and a later one has.
        sought = self._lost[0] if self._lost and before and self._lost[1].key == before.key else before
        found = log.index_like(sought) if wanted is None and sought else wanted
        index = log.index_like(before) if found is None and before else found
        if index is None:
            index = 0 if refiltered else self.timeline.cursor
        self._read = log
        self.timeline.show(log.rows, log.next is not None, index)
        is_lost = found is None and (sought is before or bool(sought and sought.turns)) and not refiltered
        self._lost = (sought, self.selected) if is_lost and sought and self.selected else None
        if wanted is not None:
            self._turn_wanted, self._newest_wanted = "", False
        if wanted is not None or refiltered:
            self.timeline.reveal_cursor()
        if first or wanted is not None or _identity(before) != _identity(self.selected):
            self.post_message(RowSelected(self.selected, by_user=False))

    def _when_empty(self, log: LoadedHistory) -> tuple[str, str]:
        if log.next is not None:
            return "Searching…", f"Nothing in the newest {log.next:,} commits."
        if self.filters:
            return "Nothing matches", "Esc clears the filter."
        if self.git.location.git_folder is None:
            return "Not a git repository", "Turns show here and can be undone. For commits, run git init."
        return "No commits yet", "Each turn that changes a file appears here."

    def _label_border(self, remark: str = "") -> None:
        remark = remark or visible(self.filters.describe())
        self.border_title = Content.assemble("History", (f" · {remark}" if remark else "", "not bold $muted"))
        self.border_subtitle = LEGEND
        row = self.selected
        if row and (row.uncertain or row.kind == "edits") and row.kind != "undone" and not row.worktree:
            keys = [hint_for("history-was-me")] * row.uncertain + [hint_for("history-was-agent")]
            self.border_subtitle = Content("   ".join(f"{key_label(key)} {title}" for key, title in keys))

    def on_row_view_moved(self, event: RowView.Moved) -> None:
        event.stop()
        self._turn_wanted, self._newest_wanted = "", False
        self.post_message(RowSelected(self.selected, by_user=True))
        self._label_border()

    async def on_row_view_opened(self, event: RowView.Opened) -> None:
        event.stop()
        await self.action_open_diff()

    def on_history_list_near_end(self) -> None:
        self._reloader.now()

    # Steps

    @in_history("u", "Undo", "Preview undoing the newest turn", footer=True)
    def action_undo(self) -> None:
        here = (row for row in self.rows if not row.worktree)
        newest = next((row for row in here if row.turns and row.kind not in ("undone", "dirty")), None)
        if not self.rows:
            self.post_message(StepWanted("undo"))
        elif row := self._row_here():
            is_older = row.kind in ("ai", "turn") and not (newest and newest.turns[-1] in row.turns)
            self.post_message(StepWanted("undo", target=row.target if is_older else None))

    @in_history("U", "Redo", "Preview redoing what was last undone")
    def action_redo(self) -> None:
        self.post_message(StepWanted("redo"))

    @in_history("r", "Revert", "Preview reversing the selected turn, keeping later work", footer=True)
    def action_revert(self) -> None:
        if not (row := self._row_here()):
            return
        if row.kind == "changes":
            toast(self, "These are your own uncommitted changes. Revert works on a turn or a commit.")
        elif row.kind == "edits":
            toast(
                self, f"These are your own edits. In their diff, {key_for('diff-versions')} restores a file."
            )
        elif row.kind == "undone":
            toast(self, f"This turn is undone already. {key_for('history-redo')} brings it back.")
        else:
            self.post_message(StepWanted("revert", target=row.target))

    @in_history("w", "Rewind", "Go back to before the selected turn: code, chat or both", footer=True)
    def action_rewind(self) -> None:
        if row := self._turn_row("Rewind"):
            self.post_message(StepWanted("rewind", row.turns[0]))

    @in_history("s", "Squash", "Make one commit of the turns from here to the newest")
    def action_squash(self) -> None:
        if not (row := self._turn_row("Squash")):
            return
        if row.kind == "undone":
            toast(self, "This turn is undone, so it has no commit to squash. /redo brings it back.")
        else:
            self.post_message(StepWanted("squash", row.turns[0]))

    @in_history("P", "Push", "Preview pushing this branch", footer=True)
    async def action_push(self) -> None:
        await self.screen.run_action("command('push')")

    @in_history("T", "Tidy", "Regroup the unpushed work as a few good commits", footer=True)
    def action_tidy(self) -> None:
        self.post_message(StepWanted("tidy"))

    @in_history("f", "Fork", "Start a new session from the chat up to the selected turn", in_watch=False)
    def action_fork(self) -> None:
        if not (row := self._turn_row("Fork")):
            return
        if row.session:
            self.post_message(ForkWanted(row.session, row.turns[-1]))
        else:
            toast(self, "This row did not come from a chat in oxide, so there is nothing to fork.")

    @in_history(
        "m", "This was me", "Say that a turn's uncertain changes, or one of its files, were your work"
    )
    def action_was_me(self) -> None:
        self._correct_author(by_agent=False)

    @in_history(
        "A", "This was the agent", "Say that uncertain changes, or these edits, were the agent's work"
    )
    def action_was_agent(self) -> None:
        self._correct_author(by_agent=True)

    def _correct_author(self, *, by_agent: bool) -> None:
        if row := self._row_here():
            self.post_message(AuthorCorrected(row, by_agent))

    @in_history("enter", "Open", "Go to the selected row's diff")
    async def action_open_diff(self) -> None:
        if row := self.selected:
            self.post_message(RowSelected(row, by_user=True))
            await self.app.run_action("open_diff", self.query_ancestor("PaneContainer"))
        else:
            toast(self, _NO_ROW)

    def _row_here(self) -> HistoryRow | None:
        """Return the selected row if a step can act on it in this worktree, and else say why not."""
        if not (row := self.selected):
            toast(self, _NO_ROW)
        elif row.worktree:
            toast(
                self, f"This turn was made in another worktree. Start oxide in {row.worktree} to change it."
            )
        else:
            return row
        return None

    def _turn_row(self, verb: str) -> HistoryRow | None:
        if not (row := self._row_here()):
            return None
        if row.kind == "ai" and not row.turns:
            toast(
                self, f"{verb} needs this turn's record, which is not in this clone. You can still revert it."
            )
        elif not row.turns:
            toast(self, f"{verb} starts from one of the AI's turns. Select a row marked ◆ or ◇.")
        else:
            return row
        return None

    # Filters

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "fork":
            return not self.watching
        # With nothing to clear, Esc is the app's, which goes back.
        return action != "clear" or bool(self.filters or self._entry.display)

    def action_clear(self) -> None:
        self._entry.close()
        self._filter_by(HistoryFilterInput())

    @in_history("a", "AI or you", "Show all rows, the AI's, or yours")
    def action_cycle_author(self) -> None:
        self._filter_by(replace(self.filters, who=_NEXT_AUTHOR[self.filters.who]))

    @in_history("t", "This session", "Show only this session's turns, or all")
    def action_this_session(self) -> None:
        self._filter_by(replace(self.filters, this_session=not self.filters.this_session))

    @in_history("slash", "Filter", "Filter by text, path:NAME, author:NAME or session:ID", footer=True)
    async def action_filter(self) -> None:
        def filter_by(text: str = "") -> None:
            self._filter_by(replace(self.filters, typed=text))

        handlers = InputHandlers(
            lambda _: self._entry.close(), filter_by, self.timeline.action_step, filter_by
        )
        await self._entry.open("/", "text  path:NAME  author:NAME  session:ID", handlers, self.filters.typed)

    def _filter_by(self, filters: HistoryFilterInput) -> None:
        if filters:
            self._turn_wanted = ""
        self.filters = filters
        self._label_border()
        self._changed()


def _identity(row: HistoryRow | None) -> object:
    return row and (row.key, row.target, row.subject)
