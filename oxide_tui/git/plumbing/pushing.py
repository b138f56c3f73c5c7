"""A plain `git push`, never a forced one."""

import os
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oxide_tui.base.text import some
from oxide_tui.errors import NotCommitted
from oxide_tui.git.plumbing import hooks, secret_check, trees, trust
from oxide_tui.git.plumbing.hook_sandbox import SandboxedHooks
from oxide_tui.git.program.runner import GitTimeout
from oxide_tui.git.storage import audit
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets.secret_patterns import has_secret_name, mask


def has_upstream(worktree: Worktree) -> bool:
    branch = worktree.head().branch
    chosen = f"branch.{branch}.remote", f"branch.{branch}.pushremote", "remote.pushdefault"
    return bool(branch) and not worktree.git_config().keys().isdisjoint(chosen)


def push(worktree: Worktree, turn: str, new_remote: str = "") -> None:
    """With `new_remote`, push the branch there under its own name, and make that its upstream."""
    with audit.on_error(worktree.location, turn):
        head = worktree.head()
        target = ("--set-upstream", "--", new_remote, f"{head.ref}:{head.ref}") if new_remote else ()
        if not (target or has_upstream(worktree)):
            raise NotCommitted(
                "Not pushed: this branch has no upstream. Push it once with `git push -u REMOTE BRANCH`."
            )
        if _would_force(worktree):
            raise NotCommitted("Not pushed: your git config would force or mirror this push. Push by hand.")
        _refuse_secrets(worktree)
        sandbox = None
        if names := hooks.installed(worktree, ("pre-push", "reference-transaction")):
            hooks.require_trust(worktree)
            sandbox = SandboxedHooks(worktree) if trust.hooks_need_sandbox(worktree) else None
        try:
            timeout = worktree.settings.push.timeout
            env = {"SSH_ASKPASS_REQUIRE": "never", "GIT_ASKPASS": ""}
            with _hook_options(worktree, sandbox, names) as (options, hook_has_failed):
                done = worktree.git.run_with_hooks(
                    *options, "push", *target, timeout=timeout, cancel=worktree.cancel, env=env
                )
                if sandbox and hook_has_failed():
                    said = sandbox.failure("pre-push", "rejected the push", done.complaint)
                    raise NotCommitted(f"Not pushed, and the commit stands. {said}\n{mask(done.complaint)}")
        except GitTimeout as error:
            raise NotCommitted(
                f"The push {error}. The commit stands; `git status` shows whether it arrived."
            ) from error
        if done.status:
            raise NotCommitted(f"The push failed, and the commit stands:\n{mask(done.complaint)}")
    audit.record(worktree.location, "push", turn, commit=head.commit or "")


@contextmanager
def _hook_options(
    worktree: Worktree, sandbox: SandboxedHooks | None, names: Sequence[str]
) -> Iterator[tuple[Sequence[str], Callable[[], bool]]]:
    """Yield git's options for the push, and a function that says whether a sandboxed pre-push hook failed.

    The push needs the user's credentials, so git runs outside and is given a hook that enters the sandbox.
    """
    if not sandbox or "pre-push" not in names:
        yield worktree.no_hooks() if sandbox else (), lambda: False
        return
    with tempfile.TemporaryDirectory(dir=worktree.folder) as folder, sandbox.launcher("pre-push") as launcher:
        hook = [str(trust.hooks_folder(worktree) / "pre-push")]
        if any(key.startswith("hook.") for key in worktree.git_config()):
            hook = ["git", "hook", "run", "--ignore-missing", "--to-stdin=/dev/stdin", "pre-push", "--"]
        script, failed = Path(folder, "pre-push"), Path(folder, "failed")
        lines = (
            "#!/bin/sh",
            "unset GIT_CONFIG_PARAMETERS",  # or the hook's own git would look for hooks here
            f'{shlex.join([*launcher, *hook])} "$@" || {{ touch {shlex.quote(str(failed))}; exit 1; }}',
        )
        script.write_bytes(os.fsencode("\n".join(lines) + "\n"))
        script.chmod(0o700)
        yield (*worktree.no_hooks(), "-c", f"core.hooksPath={folder}"), failed.exists


def _refuse_secrets(worktree: Worktree) -> None:
    """Raise `NotCommitted` if any outgoing commit adds a secret.

    A push also carries the commits that were made by hand or by an agent's own `git commit`.
    """
    for line in worktree.git.text(
        "rev-list", "--parents", "--reverse", *sent_revisions(worktree)
    ).splitlines():
        commit, *parents = line.split()
        first = parents[0] if parents else None
        changes = trees.changes(worktree, first, commit)
        for other in parents[1:]:  # a merge adds only what no parent has
            own = trees.changes(worktree, other, commit)
            changes = {path: sides for path, sides in changes.items() if path in own}
        paths = [path for path, (old, new) in changes.items() if new and not old and has_secret_name(path)]
        if paths := paths or secret_check.adding_secrets(worktree, first, changes):
            raise NotCommitted(
                f"Not pushed: commit {commit[:7]} adds what looks like a secret, in {some(paths)}. "
                "Take it out of that commit, or check the file and push by hand."
            )


def sent_revisions(worktree: Worktree) -> tuple[str, ...]:
    """Return the arguments by which `git rev-list` lists what a plain push may send."""
    config = worktree.git_config()
    has_refspec = any(key.startswith("remote.") and key.endswith(".push") for key in config)
    sent = "--branches" if has_refspec or config.get("push.default") == "matching" else "HEAD"
    return sent, "--not", "--remotes", "--"


def _would_force(worktree: Worktree) -> bool:
    mirrors = (key for key in worktree.git_config() if key.startswith("remote.") and key.endswith(".mirror"))
    # A remote may have several refspecs, so git is asked about them all.
    forced = "config", "--get-regexp", r"^remote\..*\.push$", r"^\+"
    return any(map(worktree.git_switch, mirrors)) or worktree.git.succeeds(*forced)
