"""Whether a commit has reached a remote."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct, field

from oxide_tui.git.program.runner import GitTimeout, as_lines
from oxide_tui.git.types.views import PlanRefused
from oxide_tui.git.worktree import Worktree

ASK_SECONDS = 5
_DISCOVERED = "pushed commits"
_MOST_DISCOVERED = 50


class PushedCommit(Struct, frozen=True):
    commit: str = ""  # empty: none of them is pushed, as far as can be seen
    remote: str = ""
    notes: list[str] = field(default_factory=list)


def unpushed(worktree: Worktree, tips: Sequence[str], limit: int | None = None) -> set[str]:
    """Return the commits from `tips` down that no remote is known to have. It asks no remote."""
    if not tips:
        return set()
    known = worktree.journal.note(_DISCOVERED, list[str]) or []
    revisions = as_lines((*tips, *(f"^{commit}" for commit in known)))
    most = (f"--max-count={limit}",) if limit else ()
    command = "rev-list", "--ignore-missing", *most, "--stdin", "--not", "--remotes"
    return set(worktree.git.text(*command, input=revisions).split())


def pushed_among(worktree: Worktree, commits: Sequence[str]) -> set[str]:
    if not commits:
        return set()
    names = as_lines(commits)
    present = worktree.git.text("rev-list", "--ignore-missing", "--no-walk", "--stdin", input=names).split()
    has_remote = any(key.startswith("remote.") for key in worktree.git_config())
    return set(present) - unpushed(worktree, present) if present and has_remote else set()


def find(worktree: Worktree, commits: Sequence[str]) -> PushedCommit:
    """Find which of these commits, given oldest first, is pushed: by our refs, then by asking each remote."""
    return (
        worktree.once_per_job(tuple(commits), lambda: _find(worktree, commits)) if commits else PushedCommit()
    )


def require_unpushed(worktree: Worktree, commits: Sequence[str], verb: str) -> list[str]:
    """Raise `PlanRefused` if any commit is pushed. Returns notes on remotes that could not be asked."""
    found = find(worktree, commits)
    if found.commit:
        raise PlanRefused(
            f"Cannot {verb}: {found.commit[:7]} is on {found.remote}, and what was pushed is never rewritten."
        )
    return found.notes


def _find(worktree: Worktree, commits: Sequence[str]) -> PushedCommit:
    local = unpushed(worktree, commits)
    if pushed := [commit for commit in commits if commit not in local]:
        return PushedCommit(pushed[-1], "a remote")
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
            return PushedCommit(answer[-1], name)
    silent = dict.fromkeys(
        name for name, answer in zip(addresses.values(), answers, strict=True) if answer is None
    )
    return PushedCommit(
        notes=[
            f"The remote {name} could not be reached, so this goes by what was last fetched."
            for name in silent
        ]
    )


def _ask(worktree: Worktree, address: str, commits: Sequence[str]) -> list[str] | None:
    """Return those of the commits that the remote has, or None if it cannot be asked."""
    git, tips = worktree.git, [f"--negotiation-tip={commit}" for commit in commits[-100:]]
    options = "-c", "protocol.version=2", "-c", "fetch.negotiationAlgorithm=consecutive"
    command = *worktree.no_hooks(), *options, "fetch", "--negotiate-only", "--no-recurse-submodules"
    try:
        answer = git.run(*command, *tips, "--", address, ok=None, timeout=ASK_SECONDS)
        if answer.status:
            # An older server cannot negotiate, but still lists its refs.
            answer = git.run("ls-remote", "--", address, ok=None, timeout=ASK_SECONDS)
    except GitTimeout:
        return None
    if answer.status:
        return None
    theirs = [f"^{line.split()[0]}" for line in answer.output.decode(errors="replace").splitlines() if line]
    if not theirs:
        return []
    lacking = git.text("rev-list", "--ignore-missing", "--stdin", input=as_lines((*commits, *theirs))).split()
    return [commit for commit in commits if commit not in lacking]
