"""Archives of what earlier releases stored, and the answers that those releases gave when they opened them.

An archive holds some worktrees and `oxide-home`, the OXIDE_HOME that they share. In it, and in the answers,
a placeholder stands for the folder that they were written in.

The answers are told as stories. Each starts from the archive, in one worktree, and runs `oxide` commands. A
step that only reads keeps its output, and any other keeps the state that it left.
"""

import copy
import hashlib
import io
import json
import os
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
import time
from contextlib import closing, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

from oxide_tui.cli import main
from tests.support.repository import GITCONFIG

PLACEHOLDER = "/placeholder"
_CHANGING = ("undo", "redo", "rewind", "revert", "doctor", "auto-commit now")
_CHANGING += ("task land", "task restore", "task drop")


@dataclass(frozen=True)
class StoredFormat:
    version: int
    worktrees: tuple[str, ...]  # their paths in the archive

    @property
    def archive(self):
        return Path(__file__).with_name(f"version_{self.version}.tar.xz")

    @property
    def answers_file(self):
        return Path(__file__).with_name(f"version_{self.version}.json")

    def answers(self):
        return json.loads(self.answers_file.read_text("utf-8"))

    def unpack(self, folder):
        """Fill `folder` from the archive, and return the worktree `project`."""
        folder = folder.resolve()
        with tarfile.open(self.archive) as archive:
            archive.extractall(folder, filter="tar")
            files = [folder / member.name for member in archive if member.isfile()]
        self._relocate(folder, files, PLACEHOLDER, str(folder))
        return folder / "project"

    def unpack_afresh(self, folder):
        shutil.rmtree(folder)
        folder.mkdir()
        return self.unpack(folder)

    def pack(self, folder):
        def anonymous(member):
            return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

        files = [file for file in folder.rglob("*") if file.is_file()]
        self._relocate(folder, files, str(folder), PLACEHOLDER)
        assert not [f for f in folder.rglob("*") if f.is_file() and os.fsencode(folder) in f.read_bytes()]
        with tarfile.open(self.archive, "w:xz") as archive:
            for name in ("oxide-home", *self.worktrees):
                archive.add(folder / name, name, filter=anonymous)

    def write_answers(self, folder, stories, **more):
        """`stories` has a worktree's name and a list of commands under each title."""
        told = {}
        for title, (name, commands) in stories.items():
            worktree = self.unpack_afresh(folder).with_name(name)
            steps = [_record_step(worktree, commands[0]) | {"state": state(worktree)}]
            steps += [_record_step(worktree, command) for command in commands[1:]]
            told[title] = {"worktree": name, "steps": steps}
        text = json.dumps({"stories": told, **more}, indent=1, ensure_ascii=False)
        assert str(folder) not in text
        self.answers_file.write_text(text + "\n", "utf-8")

    def _relocate(self, folder, files, old, new):
        """Make what was stored for worktrees under the path `old` belong to those under `new`."""
        for file in files:
            content, status = file.read_bytes(), file.stat()
            if os.fsencode(old) not in content:
                continue
            if file.suffix == ".sqlite":
                _replace_in_database(file, old, new)
            else:
                assert b"\0" not in content, f"{file} is not text"
                file.write_bytes(content.replace(os.fsencode(old), os.fsencode(new)))
            os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))  # sessions are listed by this
        # A task's worktree, dropped or not, is named only in the identity of its state folder.
        known = [json.loads(file.read_bytes())["path"] for file in files if file.name == "identity.json"]
        for name in {*self.worktrees, *(os.path.relpath(path, new) for path in known)}:
            old_key, new_key = (_key(f"{at}/{name}") for at in (old, new))
            for keyed in list(folder.glob(f"oxide-home/state/*/{old_key}")):
                keyed.rename(keyed.with_name(new_key))


def _key(path):
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:20]


def _replace_in_database(file, old, new):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
        for table, column in database.execute(columns).fetchall():
            change = f'SET "{column}" = replace("{column}", ?1, ?2) WHERE instr("{column}", ?1)'
            database.execute(f'UPDATE "{table}" {change}', (old, new))
        database.execute("VACUUM")  # or the old path stays in a free page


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


def _record_step(worktree, command):
    status, out, err = ask(worktree, *command.split())
    step = {"command": command, "status": status}
    if command.startswith(_CHANGING):
        print(worktree.name, command, status, out, err)
        return step | {"state": state(worktree)}
    step |= {"json": json.loads(out)} if "--json" in command else {"text": out}
    return step | ({"notes": err} if err else {})


def check_story(project, story):
    """Run a story's commands, and compare each answer with the earlier release's."""
    story = _as_answered_now(copy.deepcopy(story))
    worktree = project.with_name(story["worktree"])
    for number, old in enumerate(story["steps"]):
        status, out, err = ask(worktree, *old["command"].split())
        where = f"step {number}, oxide {old['command']}: {err}"
        assert status == old["status"], where
        if "json" in old:
            assert _with_fields_of(old["json"], json.loads(out)) == old["json"], where
        if "text" in old:
            assert out == old["text"], where
        if "notes" in old:
            assert old["notes"] in err, where
        if "state" in old:
            assert state(worktree) == old["state"], where


def _as_answered_now(story):
    """Change the two answers that later releases give better."""
    commands = [step["command"] for step in story["steps"]]
    if story["worktree"] == "killed" and "undo" in commands:
        # A plain undo brings back a file that a killed command may have removed.
        digest = hashlib.sha256(b"only the snapshot has this\n").hexdigest()[:12]
        story["steps"][commands.index("undo")]["state"]["files"]["notes.txt"] = f"000 {digest}"
    for step in story["steps"] if story["worktree"] == "own-commits" else ():
        if step["command"] == "log --json" and step["json"][1:]:
            step["json"][-1]["commit"] = None  # the next turn reset it away
    return story


def _with_fields_of(old, new):
    """`new` without the fields that later releases have added."""
    if isinstance(old, list):
        return [_with_fields_of(*pair) for pair in zip(old, new, strict=True)]
    return {key: new[key] for key in old}


@contextmanager
def as_release(commit):
    """For a writer: check which release is running, and give it an empty folder and a plain environment."""
    assert subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).startswith(commit)
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch).resolve()
        (user / ".gitconfig").write_text(GITCONFIG)
        (user / "all").mkdir()
        kept = {"PATH": os.environ["PATH"], "HOME": str(user), "OXIDE_HOME": str(user / "all/oxide-home")}
        os.environ.clear()
        os.environ.update(kept, TZ="UTC", GIT_CONFIG_NOSYSTEM="1", PYTHONDONTWRITEBYTECODE="1")
        os.environ["OXIDE_WORKER_KEEP_WARM"] = "0"
        time.tzset()
        yield user / "all"
