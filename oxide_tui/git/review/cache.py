"""Each file's unread hunks as last worked out, so that a long record is not replayed at each start."""

from collections.abc import Collection, Mapping
from contextlib import suppress

from msgspec import DecodeError, msgpack

from oxide_tui.errors import OxideError
from oxide_tui.git.storage.database import SqliteDatabase
from oxide_tui.git.types.review import ReviewFile

CACHE_FILE = "unread.sqlite"
CachedFiles = Mapping[str, ReviewFile | None]  # by a fingerprint of all that the result depends on


class UnreadCache(SqliteDatabase):
    """Nothing is lost with it, so one that cannot be read or written is passed over."""

    title = "cache of unread work"
    schema = "CREATE TABLE files (context, fingerprint, hunks, PRIMARY KEY (context, fingerprint))"

    def load(self, context: int) -> CachedFiles:
        decoder = msgpack.Decoder(ReviewFile | None)
        with suppress(OxideError, DecodeError):
            rows = self._rows("SELECT fingerprint, hunks FROM files WHERE context = ?", context)
            return {fingerprint: decoder.decode(hunks) for fingerprint, hunks in rows}
        return {}

    def update(self, context: int, new: CachedFiles, outdated: Collection[str]) -> None:
        rows = []
        for fingerprint, file in new.items():
            with suppress(UnicodeEncodeError):  # a name that is not UTF-8
                rows.append((context, fingerprint, msgpack.encode(file)))
        if rows or outdated:
            with suppress(OxideError, OSError), self._writing() as connection:
                gone = ((context, fingerprint) for fingerprint in outdated)
                connection.executemany("DELETE FROM files WHERE context = ? AND fingerprint = ?", gone)
                connection.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
