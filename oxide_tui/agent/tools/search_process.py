"""The `search` tool's process. A script: it takes a job as JSON on standard input, and prints the matches."""

import json
import os
import re
import stat
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

_SHOWN_LENGTH = 300
_SNIFFED_BYTES = 8000


@cache
def _is_real(folder: Path) -> bool:
    """Whether no symlink leads to `folder`.

    One that leaves the workspace may have replaced it since listing.
    """
    return os.path.realpath(folder) == str(folder.absolute())


def _text(path: Path, max_bytes: int) -> str:
    try:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > max_bytes or not _is_real(path.parent):
            return ""
        content = path.read_bytes()
    except OSError:
        return ""
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        content = content.decode("utf-16", "replace").encode()
    return "" if b"\0" in content[:_SNIFFED_BYTES] else content.decode("utf-8-sig", "replace")


def _matches(pattern: re.Pattern[str], names: list[str], max_bytes: int) -> Iterator[str]:
    for name in names:
        text = _text(Path(name), max_bytes).replace("\r\n", "\n")
        for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), 1):
            if match := pattern.search(line):
                start = max(match.start() - _SHOWN_LENGTH // 3, 0) if len(line) > _SHOWN_LENGTH else 0
                end = start + _SHOWN_LENGTH
                yield f"{name}:{number}:{'…' * (start > 0)}{line[start:end]}{'…' * (end < len(line))}"


def main() -> None:
    job = json.load(sys.stdin)
    try:
        pattern = re.compile(job["pattern"], re.IGNORECASE if job["ignore_case"] else 0)
    except (re.error, OverflowError, RecursionError) as error:
        sys.exit(f"the pattern is not a valid regular expression ({error}). Escape signs such as ( and [.")
    rows, total = [], 0
    for total, row in enumerate(_matches(pattern, job["names"], job["max_bytes"]), 1):
        if 0 <= total - job["first"] < job["most"]:
            rows.append(row)
    json.dump({"rows": rows, "total": total}, sys.stdout)


if __name__ == "__main__":
    main()
