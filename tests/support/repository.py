"""A scratch repository, handled the way its user would: with the git program and plain writes."""

import os
import subprocess
from pathlib import Path

NAME = "Pat Example"
GITCONFIG = f"[user]\nname = {NAME}\nemail = pat@example.com\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n"
POEM = "".join(f"verse {number:02}\n" for number in range(1, 41))


class Repository:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, *options, commit=True):
        repository = cls(path)
        repository.path.mkdir(parents=True, exist_ok=True)
        repository.git("init", "-q", *options)
        if commit:
            repository.commit(
                {"poem.txt": POEM, "util.py": "size = 1\n", "README.md": "# Project\n"}, "Start"
            )
        return repository

    def git(self, *arguments, check=True, input=None):
        done = subprocess.run(["git", *arguments], cwd=self.path, capture_output=True, input=input)
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return os.fsdecode(done.stdout).rstrip("\n")

    def write(self, name, content):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def exists(self, name):
        return os.path.lexists(self.path / name)

    def commit(self, files, message="A commit by hand"):
        for name, content in files.items():
            self.write(name, content)
        self.git("--literal-pathspecs", "add", "--", *files)
        self.git("commit", "-q", "--no-verify", "-m", message)

    def hook(self, name, script, folder=".git/hooks"):
        self.write(f"{folder}/{name}", f"#!/bin/sh\n{script}\n")
        (self.path / folder / name).chmod(0o755)

    def add_remote(self, name="origin"):
        """A bare remote that `main` is pushed to and tracks."""
        remote = Repository.create(self.path.parent / f"{name}.git", "--bare", commit=False)
        self.git("remote", "add", name, str(remote.path))
        self.git("push", "-q", "-u", name, "main")
        return remote

    def head(self, revision="HEAD"):
        return self.git("rev-parse", "-q", "--verify", revision, check=False)

    def subjects(self):
        return self.git("log", "--format=%s", check=False).splitlines()

    def show(self, placeholder, revision="HEAD"):
        return self.git("log", "-1", f"--format={placeholder}", revision)

    def changed_in(self, revision="HEAD"):
        names = self.git("show", "--format=", "--no-renames", "--name-only", "-z", revision)
        return set(names.split("\0")) - {""}

    def status(self):
        return self.git("--no-optional-locks", "status", "--porcelain", check=False)

    def state(self):
        """Everything that undo promises to put back: refs, the index, and each path's bytes and mode."""
        seen = {
            "<head>": (self.head(), self.git("symbolic-ref", "-q", "HEAD", check=False)),
            "<refs>": self.git("for-each-ref", "refs/heads", "refs/tags", "refs/stash", check=False),
            "<index>": self.git("ls-files", "--stage", "-v", check=False),
            "<status>": self.status(),
        }
        for file in self.path.rglob("*"):
            name = file.relative_to(self.path)
            if ".git" in name.parts:
                continue
            if file.is_symlink():
                seen[str(name)] = file.readlink()
            else:
                seen[str(name)] = (file.read_bytes() if file.is_file() else None, file.stat().st_mode)
        return seen

    def whole_state(self):
        """`state`, with the config, hooks, worktrees and any operation in progress."""
        folder = self.path / ".git"
        patterns = "MERGE_[HM]*", "CHERRY*", "BISECT*", "rebase-*/*", "hooks/*", "info/exclude"
        files = (file for pattern in patterns for file in folder.glob(pattern) if file.suffix != ".sample")
        return self.state() | {
            "<all refs>": self.git("for-each-ref", check=False),
            "<config>": sorted(self.git("config", "--local", "-l", check=False).splitlines()),
            "<worktrees>": sorted(each.name for each in folder.glob("worktrees/*")),
            "<git files>": {str(file.relative_to(folder)): file.read_bytes() for file in files},
            "<rebase>": [each.name for each in folder.glob("rebase-*")],
        }
