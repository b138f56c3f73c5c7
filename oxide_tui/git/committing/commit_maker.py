"""Making commit objects, under the right names and signed where git is set to sign."""

import os
import re
from collections.abc import Sequence
from functools import partial

from oxide_tui.errors import OxideError
from oxide_tui.git.attribution.message import suffix_for
from oxide_tui.git.plumbing.hooks import CommitHooks
from oxide_tui.git.program.runner import GitTimeout, in_background
from oxide_tui.git.types.drafts import PlannedCommit
from oxide_tui.git.types.views import CommitStopped
from oxide_tui.git.worktree import Worktree

NO_IDENTITY = (
    'git does not know who you are. Run `git config --global user.name "Your Name"` '
    "and `git config --global user.email you@example.com`."
)
_ROLES = ("author", "committer")


def identity(worktree: Worktree, role: str) -> tuple[str, str] | None:
    """Return the user's name and address. One that git would guess from the host's name does not count."""
    strict = () if os.environ.get("EMAIL") else ("-c", "user.useConfigOnly=true")
    found = re.match(r"(.+) <(.*)>", worktree.git.text(*strict, "var", f"GIT_{role.upper()}_IDENT", ok=None))
    return found and (found[1], found[2])


def signs(worktree: Worktree) -> bool:
    return worktree.settings.commit.sign and worktree.git_switch("commit.gpgsign")


class CommitMaker:
    def __init__(self, worktree: Worktree, *, with_hooks: bool = True) -> None:
        self._worktree = worktree
        asked = {role: in_background(partial(identity, worktree, role)) for role in _ROLES}
        self._identities = {role: found for role, answer in asked.items() if (found := answer.result())}
        if len(self._identities) < len(_ROLES):
            raise CommitStopped(NO_IDENTITY)
        self.hooks = CommitHooks(worktree, enabled=with_hooks and worktree.settings.commit.verify)
        self.subjects: list[str] = []  # of the commits that it has made, as the hooks left them

    def variables(self, *, by_ai: bool) -> dict[str, str]:
        found = {}
        for role, (name, address) in self._identities.items():
            found[f"GIT_{role.upper()}_NAME"] = name + (
                suffix_for(self._worktree.config, role) if by_ai else ""
            )
            found[f"GIT_{role.upper()}_EMAIL"] = address
        return found

    def commit(self, tree: str, parent: str | None, planned: PlannedCommit, message: str) -> str:
        """Make a commit that no ref points to yet, and return its id. `message` is used if it has none."""
        worktree, env = self._worktree, self.variables(by_ai=planned.role == "ai")
        names = "GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE"
        env |= zip(names, planned.author or (), strict=False)
        message = (planned.message or message).replace("\0", "").strip() + "\n"
        message = message if planned.is_copy else self.hooks.message(message, tree, env)
        if not message.strip():
            raise CommitStopped("The commit message is empty.", "failed")
        command = "commit-tree", *self._signing(), *(("-p", parent) if parent else ()), tree
        limit = worktree.settings.commit.timeout
        try:
            done = worktree.git.run(
                *command, input=message.encode(errors="replace"), env=env, ok=None, timeout=limit
            )
        except GitTimeout as error:
            raise CommitStopped(
                f"Signing the commit took over {limit:g} s. Unlock your key first.", "failed"
            ) from error
        if done.status and signs(worktree):
            advice = "Unlock your key first, or set `commit.sign = false`."
            raise CommitStopped(
                f"Signing the commit failed, and no unsigned one is made. {advice}", "failed", done.complaint
            )
        if done.status:
            raise CommitStopped(f"git could not make the commit: {done.complaint}", "failed")
        self.subjects.append(message.partition("\n")[0])
        return done.output.decode().strip()

    def _signing(self) -> tuple[str, ...]:
        config = self._worktree.git_config()
        if not signs(self._worktree):
            return ()
        if "user.signingkey" in config or config.get("gpg.format") == "ssh":
            return ("-S",)
        # git would look the key up by the committer's name, which our suffix has changed.
        return ("-S{} <{}>".format(*self._identities["committer"]),)


def after_commit(worktree: Worktree, *commits: str, replaced: Sequence[str] = ()) -> tuple[str, ...]:
    """Give new commits authorship notes, if those are wanted or `replaced` had any. Returns failures."""
    if not (worktree.settings.attribution.notes or replaced):
        return ()
    from oxide_tui.git.attribution import notes

    try:
        if worktree.settings.attribution.notes or notes.of_commits(worktree, replaced):
            notes.write(worktree, commits)
    except OxideError as error:
        return (f"The commit has no authorship note; `oxide notes sync` tries again. {error}",)
    return ()
