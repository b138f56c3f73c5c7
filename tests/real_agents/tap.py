"""Stands between an agent and our hook, and logs each event with the files that changed since the last.

tap.py LOG WORKTREE PYTHON ARGUMENTS...
"""

import fcntl
import json
import subprocess
import sys
from pathlib import Path


def contents(top):
    found = (file for file in top.rglob("*") if file.is_file() and ".git" not in file.relative_to(top).parts)
    return {str(file.relative_to(top)): file.read_bytes().decode() for file in found}


def main(log, top, *hook):
    data = sys.stdin.buffer.read()
    seen = Path(f"{log}.seen")
    with Path(log).open("a") as lines:
        fcntl.flock(lines, fcntl.LOCK_EX)
        old, new = json.loads(seen.read_text()), contents(Path(top))
        seen.write_text(json.dumps(new))
        changed = {name: new.get(name) for name in sorted(old | new) if old.get(name) != new.get(name)}
        print(
            json.dumps({"changed": changed, "folder": str(Path.cwd()), "message": json.loads(data)}),
            file=lines,
        )
    subprocess.run(hook, input=data)


if __name__ == "__main__":
    main(*sys.argv[1:])
