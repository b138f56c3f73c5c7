"""What commit 4ef29ba stored, in format version 1, and what it answered when it opened that again.

Two repositories share one OXIDE_HOME. Each worktree has a folder of this name:

project        on main: commits, a dirty commit, a revert, a squash, two undone turns, and a session that
               was compacted and rewound
uncommitted    a turn that was committed by hand and retired, and an uncommitted one
killed         a turn that was killed in a command
undoing        an undo that was killed after it moved HEAD
committing     a commit that was killed before it moved HEAD
hooked         the second repository, where a turn changed a hook that awaits consent
hooked-linked  its linked worktree, which shares that hook through core.hooksPath
"""

import hashlib
import io
import os
import subprocess
import tarfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from oxide_tui.cli import main

ARCHIVE = Path(__file__).with_name("version_1.tar.xz")
ANSWERS = Path(__file__).with_name("version_1.json")
PLACEHOLDER = "/placeholder"
WORKTREES = ("project", "uncommitted", "killed", "undoing", "committing", "hooked", "hooked-linked")


def unpack(tmp_path):
    """Fill `tmp_path` with the worktrees and `oxide-home`, the tests' OXIDE_HOME. Returns `project`."""
    folder = tmp_path.resolve()
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(folder, filter="tar")
        files = [folder / member.name for member in archive if member.isfile()]
    relocate(folder, files, PLACEHOLDER, str(folder))
    return folder / "project"


def relocate(folder, files, old, new):
    """Make what was stored for worktrees under the path `old` belong to those under `new`."""
    for file in files:
        content, status = file.read_bytes(), file.stat()
        if os.fsencode(old) in content:
            assert b"\0" not in content, f"{file} is not text"
            file.write_bytes(content.replace(os.fsencode(old), os.fsencode(new)))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # sessions are listed by this
    for name in WORKTREES:
        old_key, new_key = (hashlib.sha256(os.fsencode(f"{at}/{name}")).hexdigest()[:20] for at in (old, new))
        for keyed in list(folder.glob(f"oxide-home/state/*/{old_key}")):
            keyed.rename(keyed.with_name(new_key))


def ask(worktree, *arguments):
    """The exit status, output and errors of `oxide` there, with the placeholder in paths."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = main(["-C", str(worktree), *arguments])
    return status, *(
        each.buffer.getvalue().decode().replace(str(worktree.parent), PLACEHOLDER) for each in (out, err)
    )


def state(worktree):
    """HEAD, the index, and each path's mode and content."""

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=worktree, text=True).splitlines()

    def described(path):
        if path.is_dir():
            return "folder"
        return f"{path.stat().st_mode & 0o100:03o} {hashlib.sha256(path.read_bytes()).hexdigest()[:12]}"

    paths = {path.relative_to(worktree): path for path in sorted(worktree.rglob("*"))}
    return {
        "head": git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
        "index": git("ls-files", "--stage"),
        "files": {str(name): described(path) for name, path in paths.items() if ".git" not in name.parts},
    }
