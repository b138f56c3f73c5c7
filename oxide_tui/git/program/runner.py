"""Running the git program: no shell, no terminal, and always a time limit."""

import contextlib
import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from oxide_tui.errors import OxideError
from oxide_tui.system.processes import start_detached

T = TypeVar("T")
# These would point git at another repository, or change what a path or a diff means.
_DROPPED_VARIABLES = {
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"),
    *("GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS"),
    *("GIT_DIFF_OPTS", "GIT_EXTERNAL_DIFF"),
    "GPG_TTY",  # gpg-agent would draw its prompt there, over our screen
}
_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "GIT_EDITOR": ":"}
_GRACE_SECONDS = 5
_KEPT_OUTPUT = 50_000
# Whatever the user's settings, the messages that we write and read are UTF-8.
IN_UTF8 = "-c", "i18n.commitEncoding=UTF-8", "-c", "i18n.logOutputEncoding=UTF-8"
# `git replace` can make a commit show another's files. What we record and take back is the real commit.
_REAL_OBJECTS = "-c", "core.useReplaceRefs=false"
WITH_REPLACEMENTS = "-c", "core.useReplaceRefs=true"  # for showing history as the user's own git does
FALSE = "OXIDE_FALSE"  # the variable by which `--config-env` switches a setting off
_log = logging.getLogger("oxide")


class GitError(OxideError):
    pass


class GitTimeout(GitError):
    pass


class GitResult(Struct, frozen=True):
    status: int
    output: bytes
    complaint: str


def nul_joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def as_lines(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\n" for name in names)


def nul_fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def literal_pathspecs(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def in_background(job: Callable[[], T]) -> "Future[T]":
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(job)
    finally:
        pool.shutdown(wait=False)


class GitRunner:
    def __init__(
        self, folder: Path, timeout: Callable[[], float] = lambda: 60, env: Mapping[str, str] | None = None
    ) -> None:
        self.folder = folder
        self._timeout = timeout
        self._env = dict(env or {})

    def with_variables(self, env: Mapping[str, str], folder: Path | None = None) -> "GitRunner":
        return GitRunner(folder or self.folder, self._timeout, {**self._env, **env})

    def run(
        self,
        *arguments: str,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Collection[int] | None = (0,),
        timeout: float | None = None,
    ) -> GitResult:
        """Run git. Raises `GitError` unless the exit status is in `ok`; None accepts any status."""
        limit, began = timeout or self._timeout(), time.monotonic()
        pipe, options = subprocess.PIPE, ("--no-optional-locks", *IN_UTF8, *_REAL_OBJECTS)
        with self._start((*options, *arguments), env, pipe, pipe, pipe) as process:
            try:
                output, complaint = process.communicate(input, limit)
            except subprocess.TimeoutExpired:
                _stop(process)
                advice = "" if timeout else " If the repository is just slow, raise `git.timeout`."
                raise GitTimeout(
                    f"`git {_verb(arguments)}` took over {limit:g} s and was stopped.{advice}"
                ) from None
        result = GitResult(process.returncode, output, complaint.decode(errors="replace").strip())
        _log_call(arguments, began, result.status)
        if ok is not None and result.status not in ok:
            raise GitError(
                f"`git {_verb(arguments)}` failed: {result.complaint or f'status {result.status}'}"
            )
        return result

    def text(
        self,
        *arguments: str,
        input: bytes = b"",
        env: Mapping[str, str] | None = None,
        ok: Collection[int] | None = (0,),
    ) -> str:
        return os.fsdecode(self.run(*arguments, input=input, env=env, ok=ok).output).rstrip("\n")

    def succeeds(self, *arguments: str) -> bool:
        return self.run(*arguments, ok=None).status == 0

    def run_with_hooks(
        self,
        *arguments: str,
        timeout: float,
        cancel: threading.Event,
        env: Mapping[str, str] | None = None,
        launcher: Iterable[str] = (),
    ) -> GitResult:
        """Run something that starts the user's own programs. All that they print becomes the complaint.

        It goes to a file, so that a daemon which a hook leaves behind cannot hold us on a pipe.
        `launcher` goes before git on the command line.
        """
        with tempfile.TemporaryFile() as log:
            process = self._start(arguments, env, subprocess.DEVNULL, log.fileno(), log.fileno(), launcher)
            began = time.monotonic()
            while process.poll() is None and not cancel.is_set() and time.monotonic() < began + timeout:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
            if process.returncode is None:
                _stop(process)
                raise GitTimeout("was interrupted" if cancel.is_set() else f"was stopped after {timeout:g} s")
            _log_call(arguments, began, process.returncode)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
            return GitResult(process.returncode, b"", log.read().decode(errors="replace").strip())

    def _start(
        self,
        arguments: Iterable[str],
        env: Mapping[str, str] | None,
        stdin: int,
        stdout: int,
        stderr: int,
        launcher: Iterable[str] = (),
    ) -> "subprocess.Popen[bytes]":
        inherited = {name: value for name, value in os.environ.items() if name not in _DROPPED_VARIABLES}
        try:
            return start_detached(
                [*launcher, "git", *arguments],
                folder=self.folder,
                environment={**inherited, **_NO_PROMPTS, FALSE: "false", **self._env, **(env or {})},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            raise GitError(f"Cannot run git in {self.folder}: {error.strerror}.") from error


def _log_call(arguments: Iterable[str], began: float, status: int) -> None:
    _log.debug(
        "git %.300s: status %d, %.0f ms", " ".join(arguments), status, (time.monotonic() - began) * 1000
    )


def _verb(arguments: Iterable[str]) -> str:
    return next(word for word in arguments if not word.startswith("-") and "=" not in word)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Stop a process and its group.

    SIGINT comes first: only on that does git drop its locks, and pre-commit put unstaged work back.
    """
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGINT)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline:
            process.poll()
            os.killpg(process.pid, 0)  # raises once the whole group is gone
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
