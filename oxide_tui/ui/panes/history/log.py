"""The rows of the history that have been read so far."""

from dataclasses import dataclass
from itertools import chain

from oxide_tui.git import GitContext
from oxide_tui.git.types.views import HistoryFilter, HistoryRow

PAGE = 100
_CLOCK_SLACK_SECONDS = 3600


@dataclass(frozen=True)
class LoadedHistory:
    only: HistoryFilter
    rows: tuple[HistoryRow, ...] = ()
    next: int | None = None

    @classmethod
    async def read(cls, git: GitContext, only: HistoryFilter, commits: int = PAGE) -> "LoadedHistory":
        page = await git.history(only, 0, commits)
        return cls(only, page.rows, page.next)

    async def read_again(self, git: GitContext) -> "LoadedHistory":
        """Reread the log as far down as before.

        A filtered page may fall short, since its search is bounded.
        """
        commits = sum(bool(row.commit) for row in self.rows)
        log = await LoadedHistory.read(git, self.only, max(PAGE, commits))
        while log.next is not None and (self.next is None or log.next < self.next):
            log = await log.extended(git)
        return log

    async def extended(self, git: GitContext) -> "LoadedHistory":
        if self.next is None:
            return self
        page = await git.history(self.only, self.next, PAGE)
        # A commit made since the last page pushes a row of that page into this one.
        known = {row.key for row in self.rows}
        rows = (*self.rows, *(row for row in page.rows if row.key not in known))
        return LoadedHistory(self.only, rows, page.next)

    async def reaching(self, git: GitContext, turn: str, began: float) -> "LoadedHistory":
        """Read more pages until the log holds `turn`, or has passed the time when it `began`."""
        log = self
        while log.next is not None and log.index_of_turn(turn) is None:
            if log.rows and max(row.time for row in log.rows[-PAGE:]) < began - _CLOCK_SLACK_SECONDS:
                break
            log = await log.extended(git)
        return log

    def index_of_turn(self, turn: str) -> int | None:
        """Find the row of a turn, which is named by its id or by a commit."""
        own = (at for at, row in enumerate(self.rows) if row.key == turn)
        holding = (at for at, row in enumerate(self.rows) if turn in row.turns and row.kind != "dirty")
        return next(chain(own, holding), None)

    def index_like(self, row: HistoryRow) -> int | None:
        """Find the same row, or else what became of its turn: a commit, or an undone row."""
        same = next((at for at, each in enumerate(self.rows) if each.key == row.key), None)
        return self.index_of_turn(row.turns[-1]) if same is None and row.turns else same
