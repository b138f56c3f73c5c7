"""The git layer's part of `oxide doctor`."""

from collections.abc import Callable
from typing import get_args

from oxide_tui.errors import OxideError
from oxide_tui.git.committing.commit_maker import NO_IDENTITY, Author, identity, signs
from oxide_tui.git.plumbing import hooks, status, trees, trust
from oxide_tui.git.program.location import git_version
from oxide_tui.git.storage.store import StoreDamaged
from oxide_tui.git.types.records import Kind
from oxide_tui.git.types.views import Check, CommitStopped
from oxide_tui.git.worktree import Worktree
from oxide_tui.text import count, some


def checks(worktree: Worktree) -> list[Check]:
    found = [Check("git", "ok", ".".join(map(str, git_version())))]
    parts: dict[str, Callable[[Worktree], Check]] = {"repository": _repository, "identity": _identity}
    parts |= {"hooks": _hooks, "signing": _signing} if worktree.has_repository else {}
    for name, check in (parts | {"store": _store}).items():
        try:
            found.append(check(worktree))
        except OxideError as error:
            found.append(Check(name, "problem", str(error)))
    return found


def _repository(worktree: Worktree) -> Check:
    if reason := status.obstacle(worktree):
        return Check("repository", "warning", "no commit can be made now", reason)
    return Check("repository", "ok", str(worktree.root))


def _identity(worktree: Worktree) -> Check:
    if found := identity(worktree, "author"):
        return Check("identity", "ok", "{} <{}>".format(*found))
    return Check("identity", "problem", "not set", NO_IDENTITY)


def _hooks(worktree: Worktree) -> Check:
    if changed := trust.untrusted(worktree):
        return Check(
            "hooks", "warning", f"a turn changed {some(changed)}", "Read that, then run `oxide trust-hooks`."
        )
    names = hooks.installed(worktree)
    skipped = "" if worktree.settings.commit.verify or not names else " (skipped: `commit.verify` is off)"
    return Check("hooks", "ok", (", ".join(names) or "none") + skipped)


def _signing(worktree: Worktree) -> Check:
    if not signs(worktree):
        return Check("signing", "ok", "off")
    try:
        Author(worktree, with_hooks=False).commit(
            trees.empty_tree(worktree), None, "A test of signing", by_ai=True
        )
    except CommitStopped as stopped:
        return Check("signing", "problem", stopped.output or "fails", str(stopped))
    return Check("signing", "ok", f"works ({worktree.git_config().get('gpg.format', 'openpgp')})")


def _store(worktree: Worktree) -> Check:
    operations = [op for op in worktree.journal.of_kinds(get_args(Kind)) if not op.pruned]
    damaged = []
    for op in operations:
        try:
            worktree.store.require(op.blobs())
        except StoreDamaged:
            damaged.append(op.id)
    worktree.store.put(b"")
    if damaged:
        remedy = "Those cannot be undone; committed ones can be reverted. New turns are not affected."
        return Check("store", "problem", f"snapshots of {some(damaged)} are missing or damaged", remedy)
    megabytes = sum(found.st_size for _, found in worktree.store.objects()) / 1024 / 1024
    return Check(
        "store", "ok", f"{count(len(operations), 'operation')}, {megabytes:.1f} MB, in {worktree.folder}"
    )
