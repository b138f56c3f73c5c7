"""The stored marks of what has been read. A repository's worktrees share them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import closing

from oxide_tui.git.storage.database import SqliteDatabase
from oxide_tui.git.worktree import Worktree

WRITE_KEY_LENGTH = 12  # a mark is a write's key, followed by the name of one change that the write made
StoredMarks = dict[str, dict[str, str]]  # by write and then by step, those names with spaces between


class MarkDatabase(SqliteDatabase):
    title = "record of reviews"
    # `step` is empty for what was accepted. A rejection's marks hold only while its step stands.
    schema = "CREATE TABLE marks (write TEXT, step TEXT, changes TEXT, PRIMARY KEY (write, step))"

    def by_write(self) -> StoredMarks:
        found: StoredMarks = defaultdict(dict)
        for write, step, changes in self._rows("SELECT * FROM marks"):
            found[write][step] = changes
        return found

    def change(self, marks: Iterable[str], step: str, *, remove: bool) -> None:
        named = defaultdict(set)
        for mark in marks:
            named[mark[:WRITE_KEY_LENGTH]].add(mark[WRITE_KEY_LENGTH:])
        with self._writing() as connection:
            for write, changes in named.items():
                rows = self._rows("SELECT changes FROM marks WHERE write = ? AND step = ?", write, step)
                stored = set(rows[0][0].split()) if rows else set()
                now = " ".join(sorted(stored - changes if remove else stored | changes))
                connection.execute("REPLACE INTO marks VALUES (?, ?, ?)", (write, step, now))


def read(worktree: Worktree) -> StoredMarks:
    with closing(MarkDatabase(worktree.repository.marks_file)) as database:
        return database.by_write()


def store(worktree: Worktree, marks: Collection[str], step: str = "", *, remove: bool = False) -> None:
    if marks:
        with closing(MarkDatabase(worktree.repository.marks_file)) as database:
            database.change(marks, step, remove=remove)
