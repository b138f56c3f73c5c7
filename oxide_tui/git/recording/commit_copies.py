"""Recognising a commit's change in another commit, as a rebase, a cherry-pick or an amend leaves it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from oxide_tui.git.plumbing.convert import with_copies
from oxide_tui.git.plumbing.merging import MergeConflict, merge_entries
from oxide_tui.git.plumbing.trees import Sides, sides_of
from oxide_tui.git.program.runner import as_lines, nul_fields
from oxide_tui.git.worktree import Worktree

_NEWEST_COMMITS = 1000


class CommitMetadata(Struct, frozen=True):
    id: str
    parents: tuple[str, ...]
    author: str  # with the address and the time
    written: int
    committed: int
    message: str

    @property
    def parent(self) -> str | None:
        return next(iter(self.parents), None)


class CommitCopyFinder:
    """Finds which of oxide's commits are in the history of `head`, and the copies of those that are not."""

    def __init__(self, worktree: Worktree, head: str, ours: Iterable[str]) -> None:
        self._worktree, self._head = worktree, head
        self.ours = self._read(ours, "--no-walk")  # less those that `git gc` has taken
        outside = worktree.git.text("rev-list", "--stdin", input=as_lines([*self.ours, f"^{head}"])).split()
        self.present = self.ours.keys() - outside
        self._signatures: dict[str, object] = {}

    @cached_property
    def history(self) -> dict[str, CommitMetadata]:
        """The newest commits of `head`'s history, newest first."""
        return self._read([self._head], "--topo-order", f"--max-count={_NEWEST_COMMITS}")

    def of(self, old: str) -> Iterator[CommitMetadata]:
        """Yield the commits of the history that make the same change as `old`, and no other change."""
        if old in self.present:
            yield self.ours[old]
        elif old in self.ours:
            paths = self.changes.get(old, {}).keys()
            alike = [new for new in self._later if paths and self.changes.get(new, {}).keys() == paths]
            self._sign([old, *alike] if alike else [])
            for new in alike:
                if self.is_copy(old, new) and not self._worktree.is_ancestor(new, old):
                    yield self.history[new]

    def is_copy(self, old: str, new: str) -> bool:
        was, now = self.changes.get(old), self.changes.get(new)
        if old == new or not (was and now) or was.keys() != now.keys():
            return old == new
        self._sign([old, new])
        return self._signatures[old] == self._signatures[new] and all(
            self._replays(was[path], now[path]) for path in was
        )

    @cached_property
    def changes(self) -> dict[str, dict[str, Sides]]:
        """The changed files of each commit that is gone, and of each that may be a copy. A merge has none."""
        commits = as_lines({*(self.ours.keys() - self.present), *self._later} if self._later else ())
        options = "--stdin", "--root", "-r", "-z", "--no-renames"
        items = iter(nul_fields(self._worktree.git.run("diff-tree", *options, input=commits).output))
        found: dict[str, dict[str, Sides]] = {}
        for item in items:
            if not item.startswith(":"):
                files = found[item] = {}
            else:
                files[next(items)] = sides_of(item)
        return found

    @cached_property
    def _later(self) -> list[str]:
        first = min((each.written for id, each in self.ours.items() if id not in self.present), default=0)
        return [id for id, each in self.history.items() if each.committed >= first]

    def _sign(self, commits: Sequence[str]) -> None:
        """Store a digest of each commit's added and removed lines, which spares a merge for most pairs."""
        fresh = [commit for commit in commits if commit not in self._signatures]
        entries = [entry for commit in fresh for sides in self.changes[commit].values() for entry in sides]
        copies = iter(with_copies(self._worktree, entries))
        for commit in fresh:
            files = self.changes[commit] = {
                path: (next(copies), next(copies)) for path in self.changes[commit]
            }
            self._signatures[commit] = {path: self._difference(sides) for path, sides in files.items()}

    def _difference(self, sides: Sides) -> int:
        old, new = (
            Counter(self._worktree.store.get(entry.copy).split(b"\n") if entry and entry.copy else ())
            for entry in sides
        )
        return hash((frozenset((old - new).items()), frozenset((new - old).items())))

    def _replays(self, was: Sides, now: Sides) -> bool:
        """Return whether two changes of a file are the same.

        It merges both ways, so neither may hold more.
        """
        try:
            return (
                merge_entries(self._worktree, was[0], now[0], was[1]) == now[1]
                and merge_entries(self._worktree, was[1], now[1], was[0]) == now[0]
            )
        except MergeConflict:
            return False

    def _read(self, commits: Iterable[str], *options: str) -> dict[str, CommitMetadata]:
        form = "--no-commit-header", "--format=%H%x00%P%x00%an %ae %at%x00%at%x00%ct%x00%B%x00"
        done = self._worktree.git.run(
            "rev-list", *form, *options, "--ignore-missing", "--stdin", input=as_lines(commits)
        )
        items = iter(done.output.decode(errors="replace").split("\0"))
        found = (
            CommitMetadata(
                id.strip(), tuple(parents.split()), author, int(written or 0), int(committed or 0), message
            )
            for id, parents, author, written, committed, message in zip(*[items] * 6, strict=False)
        )
        return {commit.id: commit for commit in found}
