"""Remotes: whether a commit has reached one, and pushing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from oxide_tui.errors import NotCommitted
from oxide_tui.git.plumbing import hooks
from oxide_tui.git.program.runner import GitTimeout
from oxide_tui.git.storage import audit
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree
from oxide_tui.secrets import mask

ASK_SECONDS = 5
_DISCOVERED = "pushed commits"
_MOST_DISCOVERED = 50


@dataclass(frozen=True)
class Found:
    commit: str = ""  # empty: none of them is pushed, as far as can be seen
    remote: str = ""
    notes: list[str] = field(default_factory=list)


def unpushed(worktree: Worktree, tips: Sequence[str], limit: int | None = None) -> set[str]:
    """The commits from `tips` down that no remote is known to have. It asks no remote."""
    if not tips:
        return set()
    known = worktree.journal.note(_DISCOVERED, list[str]) or []
    revisions = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in known)))
    most = (f"--max-count={limit}",) if limit else ()
    command = "rev-list", "--ignore-missing", *most, "--stdin", "--not", "--remotes"
    return set(worktree.git.text(*command, input=revisions.encode()).split())


def pushed_among(worktree: Worktree, commits: Sequence[str]) -> set[str]:
    if not commits:
        return set()
    names = "".join(f"{commit}\n" for commit in commits).encode()
    present = worktree.git.text("rev-list", "--ignore-missing", "--no-walk", "--stdin", input=names).split()
    has_remote = any(key.startswith("remote.") for key in worktree.git_config())
    return set(present) - unpushed(worktree, present) if present and has_remote else set()


def find(worktree: Worktree, commits: Sequence[str]) -> Found:
    """Whether any of these commits, oldest first, is on a remote: by our refs, and then by asking each."""
    return worktree.once_per_job(tuple(commits), lambda: _find(worktree, commits)) if commits else Found()


def require_unpushed(worktree: Worktree, commits: Sequence[str], verb: str) -> list[str]:
    """Returns notes on remotes that could not be asked."""
    found = find(worktree, commits)
    if found.commit:
        raise PlanRefused(
            f"Cannot {verb}: {found.commit[:7]} is on {found.remote}, and what was pushed is never rewritten."
        )
    return found.notes


def _find(worktree: Worktree, commits: Sequence[str]) -> Found:
    local = unpushed(worktree, commits)
    if pushed := [commit for commit in commits if commit not in local]:
        return Found(pushed[-1], "a remote")
    addresses = {}
    for line in worktree.git.text("remote", "-v").splitlines():
        name, _, rest = line.partition("\t")
        if address := rest.partition(" (fetch)")[0].removesuffix(" (push)"):
            if address.startswith(("./", "../")) and not (worktree.root / address).exists():
                address = str(worktree.location.repository / address)  # written for the main worktree
            addresses[address] = name
    addresses.pop(".", None)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda address: _ask(worktree, address, commits), addresses))
    for name, answer in zip(addresses.values(), answers, strict=True):
        if answer:
            known = worktree.journal.note(_DISCOVERED, list[str]) or []
            worktree.journal.save(notes={_DISCOVERED: [*known, answer[-1]][-_MOST_DISCOVERED:]})
            return Found(answer[-1], name)
    silent = dict.fromkeys(
        name for name, answer in zip(addresses.values(), answers, strict=True) if answer is None
    )
    return Found(
        notes=[
            f"The remote {name} could not be reached, so this goes by what was last fetched."
            for name in silent
        ]
    )


def _ask(worktree: Worktree, address: str, commits: Sequence[str]) -> list[str] | None:
    """Those of the commits that the remote has; None where it cannot be asked."""
    git, tips = worktree.git, [f"--negotiation-tip={commit}" for commit in commits[-100:]]
    options = "-c", "protocol.version=2", "-c", "fetch.negotiationAlgorithm=consecutive"
    try:
        command = (
            *worktree.no_hooks(),
            *options,
            "fetch",
            "--negotiate-only",
            "--no-recurse-submodules",
            *tips,
        )
        answer = git.run(*command, "--", address, ok=None, timeout=ASK_SECONDS)
        if answer.status:
            # An older server cannot negotiate, but still lists its refs.
            answer = git.run("ls-remote", "--", address, ok=None, timeout=ASK_SECONDS)
    except GitTimeout:
        return None
    if answer.status:
        return None
    theirs = "".join(
        f"^{line.split()[0]}\n" for line in answer.output.decode(errors="replace").splitlines() if line
    )
    revisions = "".join(f"{commit}\n" for commit in commits) + theirs
    if not theirs:
        return []
    lacking = git.text("rev-list", "--ignore-missing", "--stdin", input=revisions.encode()).split()
    return [commit for commit in commits if commit not in lacking]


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
