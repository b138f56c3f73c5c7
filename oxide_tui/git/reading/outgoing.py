"""How the branch stands against its remote, and what a push would send. It asks no remote."""

import re

from msgspec import Struct

from oxide_tui.errors import Refused
from oxide_tui.git.plumbing import pushing, trees
from oxide_tui.git.recording import turns
from oxide_tui.git.types.views import TurnInfo
from oxide_tui.git.worktree import Worktree


class UpstreamDivergence(Struct, frozen=True):
    """The commits that only the branch has, and those that only `other` has, as of the last fetch."""

    other: str = ""  # such as "origin/main"; empty where there is none
    ahead: int = 0
    behind: int = 0


class OutgoingCommits(Struct, frozen=True):
    head: str
    destination: UpstreamDivergence
    new_remote: str  # for a branch with no upstream, the remote that becomes it
    commits: tuple[trees.LoggedCommit, ...]  # those that no remote has, newest first
    turns: tuple[TurnInfo, ...]  # the turns in them, which a push puts beyond undo


def divergence(worktree: Worktree, against: str = "upstream") -> UpstreamDivergence:
    """Compare the branch with its "upstream", or with where it would "push"."""
    if not (head := worktree.head()).branch:
        return UpstreamDivergence()
    fields = f"--format=%({against}:short) %({against}:track,nobracket)"
    other, _, track = worktree.git.text("for-each-ref", fields, head.ref).partition(" ")
    counts = dict(re.findall(r"(ahead|behind) (\d+)", track))
    return UpstreamDivergence(other, int(counts.get("ahead", 0)), int(counts.get("behind", 0)))


def outgoing(worktree: Worktree) -> OutgoingCommits:
    head = worktree.head()
    if not (head.branch and head.commit):
        raise Refused("There is no branch with a commit here, so there is nothing to push.")
    new_remote = "" if pushing.has_upstream(worktree) else _only_remote(worktree)
    destination = (
        UpstreamDivergence(f"{new_remote}/{head.branch}") if new_remote else divergence(worktree, "push")
    )
    sent = (head.commit, "--not", "--remotes", "--") if new_remote else pushing.sent_revisions(worktree)
    commits = trees.log(worktree, *sent)
    makers = worktree.journal.makers([commit.id for commit in commits])
    ids = (
        turn
        for commit in commits
        if (maker := makers.get(commit.id))
        for made in maker.commits
        if made.commit == commit.id and made.role != "dirty"
        for turn in reversed(made.turns or (maker.id,))
    )
    operations = worktree.journal.many(list(dict.fromkeys(ids)))
    undoable = (operation for operation in operations if operation.state == "done")
    newest_first = sorted(undoable, key=lambda operation: operation.position, reverse=True)
    return OutgoingCommits(
        head.commit, destination, new_remote, tuple(commits), tuple(map(turns.info, newest_first))
    )


def _only_remote(worktree: Worktree) -> str:
    remotes = worktree.git.text("remote").split()
    if not remotes:
        raise Refused("This repository has no remote. Add one with `git remote add origin URL`.")
    if len(remotes) > 1 and "origin" not in remotes:
        raise Refused("This branch has no upstream. Push it once with `git push -u REMOTE BRANCH`.")
    return "origin" if "origin" in remotes else remotes[0]
