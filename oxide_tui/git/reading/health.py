"""The git layer's part of `oxide doctor`."""

import tempfile
from collections.abc import Callable

from oxide_tui.base.text import count, some
from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError, cause_of
from oxide_tui.git.committing.commit_maker import NO_IDENTITY, CommitMaker, identity, signs
from oxide_tui.git.plumbing import hooks, status, trees, trust
from oxide_tui.git.program.location import git_version
from oxide_tui.git.steps import repair
from oxide_tui.git.types.drafts import PlannedCommit
from oxide_tui.git.types.views import CommitStopped, HealthCheck
from oxide_tui.git.worktree import Worktree


def checks(worktree: Worktree) -> list[HealthCheck]:
    found = [HealthCheck("git", "ok", ".".join(map(str, git_version())))]
    parts: dict[str, Callable[[Worktree], HealthCheck]] = {"repository": _repository, "identity": _identity}
    parts |= {"hooks": _hooks, "signing": _signing} if worktree.has_repository else {}
    for name, check in (parts | {"store": _store}).items():
        try:
            found.append(check(worktree))
        except (OSError, OxideError) as error:
            found.append(HealthCheck(name, "problem", cause_of(error)))
    return found


def _repository(worktree: Worktree) -> HealthCheck:
    if reason := status.commit_blocker(worktree):
        return HealthCheck("repository", "warning", "no commit can be made now", reason)
    return HealthCheck("repository", "ok", str(worktree.root))


def _identity(worktree: Worktree) -> HealthCheck:
    if found := identity(worktree, "author"):
        return HealthCheck("identity", "ok", "{} <{}>".format(*found))
    return HealthCheck("identity", "problem", "not set", NO_IDENTITY)


def _hooks(worktree: Worktree) -> HealthCheck:
    if changed := trust.untrusted(worktree):
        return HealthCheck(
            "hooks", "warning", f"a turn changed {some(changed)}", "Read that, then run `oxide trust-hooks`."
        )
    names = hooks.installed(worktree)
    skipped = "" if worktree.settings.commit.verify or not names else " (skipped: `commit.verify` is off)"
    confined = " (in the sandbox)" if names and trust.hooks_need_sandbox(worktree) else ""
    return HealthCheck("hooks", "ok", (", ".join(names) or "none") + (skipped or confined))


def _signing(worktree: Worktree) -> HealthCheck:
    if not signs(worktree):
        return HealthCheck("signing", "ok", "off")
    try:
        CommitMaker(worktree, with_hooks=False).commit(
            trees.empty_tree(worktree), None, PlannedCommit("ai", {}), "A test of signing"
        )
    except CommitStopped as stopped:
        return HealthCheck("signing", "problem", stopped.output or "fails", str(stopped))
    return HealthCheck("signing", "ok", f"works ({worktree.git_config().get('gpg.format', 'openpgp')})")


def _store(worktree: Worktree) -> HealthCheck:
    worktree.journal.check()
    worktree.repository.check()
    with tempfile.TemporaryFile(dir=make_private(worktree.store.folder), buffering=0) as probe:
        probe.write(b"room")
    if damaged := repair.damaged_objects(worktree):
        users = [op.id for op in repair.operations_needing(worktree, damaged)]
        finding = f"{count(len(damaged), 'snapshot')} missing or damaged" + (
            f", of {some(users)}" if users else ""
        )
        if damaged <= set(worktree.journal.note(repair.BEYOND_REPAIR, list[str]) or ()):
            return HealthCheck(
                "store", "warning", finding, "They are beyond repair. Other turns are not affected."
            )
        return HealthCheck(
            "store", "problem", finding, "Run `oxide doctor --repair`. New turns are not affected."
        )
    operations = worktree.journal.unpruned()
    megabytes = sum(found.st_size for _, found in worktree.store.objects()) / 1024 / 1024
    return HealthCheck(
        "store", "ok", f"{count(len(operations), 'operation')}, {megabytes:.1f} MB, in {worktree.folder}"
    )
