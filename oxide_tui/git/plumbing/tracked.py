"""Tracked files that look clean to git although git may not have their bytes."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from oxide_tui.config.folders import stamp
from oxide_tui.git.plumbing import index
from oxide_tui.git.plumbing.convert import blob_id
from oxide_tui.git.plumbing.filters import Conversion, conversions
from oxide_tui.git.program.runner import nul_fields
from oxide_tui.git.storage.disk import LARGE_FILE
from oxide_tui.git.types.snapshot import ScannedFiles, Snapshot
from oxide_tui.git.worktree import Worktree

_COARSEST_CLOCK = 2  # seconds, of a file system
_FLAGGED = re.compile(rb"\0([a-zS]) \d+ \w+ \d\t([^\0]*)")
_SUBMODULE = re.compile(rb" 160000 \w+ \d\t([^\0]*)")
_ATTRIBUTES = re.compile(rb" (\w+) 0\t(?:[^\0]*/)?\.gitattributes(?=\0)")
_PLAIN = re.compile(rb"\0H 100\d+ (\w+) 0\t([^\0]*)")


class _IndexListing(Struct, frozen=True):
    flags: dict[str, Literal["skip", "assume"]]
    submodules: list[str]
    attributes: list[str]
    converted: dict[str, tuple[str, Conversion]]


def unreliable_files(worktree: Worktree, earlier: Snapshot | None) -> ScannedFiles:
    """Start a scan's result with the tracked files whose bytes git may not have.

    A file that has not changed since the `earlier` scan is not read again.
    """
    if not worktree.has_repository:
        return ScannedFiles()
    rules, autocrlf = (
        [stamp(file) for file in _attribute_files(worktree)],
        worktree.git_switch("core.autocrlf"),
    )
    was, key = earlier.files if earlier else ScannedFiles(), f"{index.version(worktree)}/{rules, autocrlf}"
    if was.index_key == key and earlier and earlier.has_git_state:
        # any that has changed since is now dirty, and so is copied anyway
        return replace(was, entries={}, unlisted=set(), git_folders=[])
    listing = _list(worktree, any(rules) or autocrlf)
    result = ScannedFiles(
        to_copy=set(listing.flags), submodules=listing.submodules, flags=listing.flags, index_key=key
    )
    same_rules = earlier and was.index_key.endswith(f"/{rules, autocrlf}") and earlier.time <= time.time()
    same_rules = same_rules and listing.attributes == was.attributes
    result.attributes = listing.attributes
    judged_before = earlier.time - _COARSEST_CLOCK if earlier and same_rules else 0
    for path, (oid, kind) in listing.converted.items():
        with suppress(OSError):
            status = os.lstat(worktree.disk.place(path))
            if status.st_size > LARGE_FILE and kind != "line ends":
                result.filtered.add(path)
            elif status.st_ctime < judged_before and path not in was.entries:
                result.crlf.update([path] if path in was.crlf else [])
            elif (form := _form(worktree, path, oid)) != "same":
                (result.crlf if form == "crlf" else result.to_copy).add(path)
    return result


def _form(worktree: Worktree, path: str, oid: str) -> str:
    try:
        content = file.read_bytes() if (file := worktree.root / path).is_file() else b""
    except OSError:
        return "other"
    if blob_id(worktree, content) == oid:
        return "same"
    plain = content.replace(b"\r\n", b"\n")
    return "crlf" if blob_id(worktree, plain) == oid and plain.replace(b"\n", b"\r\n") == content else "other"


def _list(worktree: Worktree, has_rules: bool) -> _IndexListing:
    output = b"\0" + worktree.git.run("ls-files", "-z", "-v", "--stage", "--sparse").output

    def paths(pattern: re.Pattern[bytes]) -> list[str]:
        return nul_fields(b"".join(path + b"\0" for path in pattern.findall(output)))

    converted = {}
    if has_rules or b".gitattributes\0" in output:
        items = nul_fields(b"".join(b"%s\0%s\0" % pair for pair in _PLAIN.findall(output)))
        oids = dict(zip(items[1::2], items[::2], strict=True))
        converted = {
            path: (oids[path], kind) for path, kind in conversions(worktree, oids, ask_index=True).items()
        }
    return _IndexListing(
        {
            os.fsdecode(path): "skip" if letter in b"Ss" else "assume"
            for letter, path in _FLAGGED.findall(output)
            if not path.endswith(b"/")
        },
        paths(_SUBMODULE),
        paths(_ATTRIBUTES) if converted else [],
        converted,
    )


def _attribute_files(worktree: Worktree) -> list[Path]:
    assert worktree.location.common_folder
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    personal = Path(worktree.git_config().get("core.attributesfile") or config_home / "git/attributes")
    shared = worktree.location.common_folder / "info/attributes"
    return [worktree.root / ".gitattributes", shared, personal.expanduser(), Path("/etc/gitattributes")]
