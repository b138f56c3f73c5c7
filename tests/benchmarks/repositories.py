"""The repositories that are measured. Each is built once, and kept for later runs in the same folder."""

import shutil
import time
from dataclasses import dataclass

from tests.support.repository import Repository

EDITED = "src/p0/m0/file0.py"


@dataclass(frozen=True)
class Shape:
    files: int = 100
    commits: int = 100
    refs: int = 0


SHAPES = {
    "small": Shape(),
    "10,000 files": Shape(files=10_000),
    "100,000 files": Shape(files=100_000),
    "100,000 commits": Shape(commits=100_000, refs=2_000),
}


def build(folder, shape):
    """As a clone would be: packed, with a remote, and with no commit graph."""
    done = folder / ".git/built"
    if done.exists():
        return Repository(folder)
    shutil.rmtree(folder, ignore_errors=True)
    repository = Repository.create(folder, commit=False)
    repository.git("fast-import", "--quiet", input="".join(_history(shape)).encode())
    repository.git("pack-refs", "--all")
    repository.git("reset", "-q", "--hard")
    if shape.refs:
        repository.git("remote", "add", "origin", str(folder.with_name("absent.git")))
    time.sleep(1)  # until then, git reads again every file that is as new as its index
    repository.git("update-index", "-q", "--really-refresh", "--force-write-index")
    done.touch()
    return repository


def _history(shape):
    for number in range(1, shape.commits + 1):
        yield f"commit refs/heads/main\nmark :{number}\n"
        yield f"committer Pat Example <pat@example.com> {1_600_000_000 + number * 60} +0000\n"
        yield _data(f"Change {number}")
        for file in range(shape.files) if number == 1 else [number % 99 + 1]:
            yield f"M 100644 inline src/p{file // 2500}/m{file // 50 % 50}/file{file}.py\n"
            yield _data(f"value = {number}\n" + f"\n\ndef function_{file}():\n    return value\n" * 5)
    for ref in range(shape.refs):
        yield f"reset refs/remotes/origin/topic{ref}\nfrom :{(shape.commits - 10) - ref * 40}\n\n"


def _data(text):
    return f"data {len(text)}\n{text}\n"
