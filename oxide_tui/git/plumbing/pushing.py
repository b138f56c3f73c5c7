"""A plain `git push`, never a forced one."""

from oxide_tui.errors import NotCommitted
from oxide_tui.git.plumbing import hooks
from oxide_tui.git.program.runner import GitTimeout
from oxide_tui.git.storage import audit
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets import mask


def push(worktree: Worktree, turn: str) -> None:
    with audit.on_error(worktree.location, turn):
        head, config = worktree.head(), worktree.git_config()
        chosen = f"branch.{head.branch}.remote", f"branch.{head.branch}.pushremote", "remote.pushdefault"
        if not head.branch or config.keys().isdisjoint(chosen):
            raise NotCommitted(
                "Not pushed: this branch has no upstream. Push it once with `git push -u REMOTE BRANCH`."
            )
        if _would_force(worktree):
            raise NotCommitted("Not pushed: your git config would force or mirror this push. Push by hand.")
        if hooks.installed(worktree, ("pre-push", "reference-transaction")):
            hooks.require_trust(worktree)
        try:
            timeout = worktree.settings.push.timeout
            env = {"SSH_ASKPASS_REQUIRE": "never", "GIT_ASKPASS": ""}
            done = worktree.git.run_with_hooks("push", timeout=timeout, cancel=worktree.cancel, env=env)
        except GitTimeout as error:
            raise NotCommitted(
                f"The push {error}. The commit stands; `git status` shows whether it arrived."
            ) from error
        if done.status:
            raise NotCommitted(f"The push failed, and the commit stands:\n{mask(done.complaint)}")
    audit.record(worktree.location, "push", turn, commit=head.commit or "")


def _would_force(worktree: Worktree) -> bool:
    mirrors = (key for key in worktree.git_config() if key.startswith("remote.") and key.endswith(".mirror"))
    # A remote may have several refspecs, so git is asked about them all.
    forced = "config", "--get-regexp", r"^remote\..*\.push$", r"^\+"
    return any(map(worktree.git_switch, mirrors)) or worktree.git.succeeds(*forced)
