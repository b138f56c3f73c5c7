"""The list of the ignored files that have been copied. It is a blob, so a snapshot names it in one word."""

import contextlib
import json
from typing import Any

from oxide_tui.config.folders import write_private
from oxide_tui.git.storage.store import Store, StoreDamaged

# By path: the mode, the blob, and the file's `signature` when it was copied.
Copies = dict[str, list[Any]]
_NEWEST = "ignored"


def newest(store: Store) -> str:
    with contextlib.suppress(OSError, ValueError):
        if (listing := (store.folder / _NEWEST).read_text()).isalnum():
            return listing
    return ""


def read(store: Store, listing: str) -> Copies:
    with contextlib.suppress(StoreDamaged):
        return dict(json.loads(store.get(listing))) if listing else {}
    return {}


def write(store: Store, copies: Copies) -> str:
    listing = store.put(json.dumps(copies, separators=(",", ":")).encode())
    store.sync()
    write_private(store.folder / _NEWEST, listing)
    return listing


def blobs(store: Store, listing: str) -> set[str]:
    return {listing, *(copy[1] for copy in read(store, listing).values())} - {""}


def forget(store: Store) -> None:
    """The newest list is taken on trust, so this comes before any blob of it is removed."""
    (store.folder / _NEWEST).unlink(missing_ok=True)
