"""Tracked files that look clean to git although git may not have their bytes."""

import os
import re
from pathlib import Path

from msgspec import Struct, field

from oxide_tui.config.folders import stamp
from oxide_tui.git.plumbing import index
from oxide_tui.git.plumbing.convert import blob_id
from oxide_tui.git.plumbing.filters import Conversion, conversions
from oxide_tui.git.program.runner import fields
from oxide_tui.git.storage.disk import LARGE_FILE, signature
from oxide_tui.git.worktree import Worktree

_FLAGGED = re.compile(rb"\0[a-zS] \d+ \w+ \d\t([^\0]*)")
_SUBMODULE = re.compile(rb" 160000 \w+ \d\t([^\0]*)")
_PLAIN = re.compile(rb"\0H 100\d+ (\w+) 0\t([^\0]*)")


class Doubtful(Struct):
    to_copy: list[str] = field(default_factory=list)
    crlf: list[str] = field(default_factory=list)  # their blob with CRLF for every line end
    filtered: list[str] = field(default_factory=list)  # too large to copy; their filter is trusted
    submodules: list[str] = field(default_factory=list)


class _Listing(Struct, frozen=True):
    flagged: list[str]
    submodules: list[str]
    converted: dict[str, tuple[str, Conversion]]


def doubtful(worktree: Worktree) -> Doubtful:
    if not worktree.has_repository:
        return Doubtful()
    rules = [stamp(file) for file in _attribute_files(worktree)]
    key = index.version(worktree), rules, worktree.git_switch("core.autocrlf")
    listing = worktree.remember("tracked files", key, lambda: _list(worktree, any(rules) or key[2]))
    result = Doubtful(list(listing.flagged), submodules=listing.submodules)
    judged: dict[str, tuple[object, str]] = worktree.remember("forms", None, dict)
    for path, (oid, kind) in listing.converted.items():
        if not (status := worktree.disk.status(path)):
            continue
        if status.st_size > LARGE_FILE and kind != "line ends":
            result.filtered.append(path)
            continue
        seen = signature(status)
        if seen is None or judged.get(path, (None,))[0] != (seen, oid):
            judged[path] = (seen, oid), _form(worktree, path, oid)
        if (form := judged[path][1]) != "same":
            (result.crlf if form == "crlf" else result.to_copy).append(path)
    return result


def _form(worktree: Worktree, path: str, oid: str) -> str:
    try:
        content = (worktree.root / path).read_bytes() if (worktree.root / path).is_file() else b""
    except OSError:
        return "other"
    if blob_id(worktree, content) == oid:
        return "same"
    plain = content.replace(b"\r\n", b"\n")
    return "crlf" if blob_id(worktree, plain) == oid and plain.replace(b"\n", b"\r\n") == content else "other"


def _list(worktree: Worktree, has_rules: bool) -> _Listing:
    output = b"\0" + worktree.git.run("ls-files", "-z", "-v", "--stage", "--sparse").output

    def paths(pattern: re.Pattern[bytes]) -> list[str]:
        return fields(b"".join(path + b"\0" for path in pattern.findall(output)))

    converted = {}
    if has_rules or b".gitattributes\0" in output:
        items = fields(b"".join(b"%s\0%s\0" % pair for pair in _PLAIN.findall(output)))
        oids = dict(zip(items[1::2], items[::2], strict=True))
        converted = {
            path: (oids[path], kind) for path, kind in conversions(worktree, oids, ask_index=True).items()
        }
    return _Listing(
        [path for path in paths(_FLAGGED) if not path.endswith("/")], paths(_SUBMODULE), converted
    )


def _attribute_files(worktree: Worktree) -> list[Path]:
    assert worktree.location.common_folder
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
    personal = Path(worktree.git_config().get("core.attributesfile") or config_home / "git/attributes")
    shared = worktree.location.common_folder / "info/attributes"
    return [worktree.root / ".gitattributes", shared, personal.expanduser(), Path("/etc/gitattributes")]
