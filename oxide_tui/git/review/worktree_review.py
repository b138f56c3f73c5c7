"""The async interface to a review, which callers reach as `GitContext.review`."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from oxide_tui.base.places import is_read_only, state_folder
from oxide_tui.git.review import marks, notes, unread
from oxide_tui.git.types.bisect import SuspectList
from oxide_tui.git.types.patch import Diff
from oxide_tui.git.types.review import ReviewFile, ReviewHunk, ReviewNote
from oxide_tui.git.types.views import StepPlan
from oxide_tui.git.worktree import Worktree

Runner = Callable[[Callable[[], Any]], Awaitable[Any]]


class WorktreeReview:
    """Reading, accepting, rejecting and commenting on the agents' work on this branch, and searching it."""

    def __init__(self, worktree: Worktree, look: Runner, locked: Runner) -> None:
        self._worktree, self._look, self._locked = worktree, look, locked

    async def unread(
        self, context: int = 3, *, with_users: bool = False, mark_generated: bool = False
    ) -> list[ReviewFile]:
        """List the files with unread changes. `with_users` adds what others changed in those meanwhile."""

        def find() -> list[ReviewFile]:
            files = unread.UnreadWork(self._worktree).files(context, with_users=with_users)
            return unread.with_generated_marked(self._worktree, files) if mark_generated else files

        files: list[ReviewFile] = await self._look(find)
        return files

    async def accept(self, chosen: Collection[str], *, take_back: bool = False) -> None:
        """Store marks from `ReviewHunk.marks`, or remove them. No file changes."""
        await self._look(lambda: marks.store(self._worktree, chosen, remove=take_back))

    async def reject(
        self, hunks: Sequence[ReviewHunk], lines: Collection[int] | None = None, reason: str = ""
    ) -> StepPlan:
        """Take hunks, or some `lines` of one, out of the files. Returns the step, which undo takes back."""
        from oxide_tui.git.review import rejecting

        plan: StepPlan = await self._locked(lambda: rejecting.reject(self._worktree, hunks, lines, reason))
        return plan

    async def diff_between(self, span: str, paths: Sequence[str] = ()) -> Diff:
        """Compare two moments, given as `A..B`. `moments.resolve` says what each can be."""
        from oxide_tui.git.reading import ranges

        run = self._look if is_read_only(state_folder()) else self._locked
        diff: Diff = await run(lambda: ranges.diff(self._worktree, span, paths))
        return diff

    async def suspects(self) -> SuspectList:
        """List the changes that a bisect chooses among."""
        from oxide_tui.git.review import bisect_suspects

        found: SuspectList = await self._locked(lambda: bisect_suspects.find(self._worktree))
        return found

    async def give_reason(self, rejection: str, text: str) -> None:
        await self._locked(lambda: notes.give_reason(self._worktree, rejection, text))

    async def comment(self, hunk: ReviewHunk, text: str, lines: Collection[int] | None = None) -> ReviewNote:
        note = notes.about(hunk, lines, text)
        await self._locked(lambda: notes.add(self._worktree, [note]))
        return note

    async def withdraw(self, note: ReviewNote) -> None:
        await self._locked(lambda: notes.remove(self._worktree, {note.id}))

    async def waiting_notes(self) -> list[ReviewNote]:
        waiting: list[ReviewNote] = await self._look(lambda: notes.waiting(self._worktree))
        return waiting

    async def hand_over_notes(self) -> list[ReviewNote]:
        """Take out the notes that wait for the next prompt."""
        if not await self.waiting_notes():
            return []
        taken: list[ReviewNote] = await self._locked(lambda: notes.hand_over(self._worktree))
        return taken
