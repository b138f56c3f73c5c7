"""Moving branches, tags and HEAD, and putting stash entries back."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from oxide_tui.git.program.runner import GitError, nul_fields
from oxide_tui.git.types.records import DETACHED, GitChange, HeadMove, RefChange, is_under
from oxide_tui.git.types.views import StalePlan
from oxide_tui.git.worktree import Worktree


def value_of(worktree: Worktree, name: str) -> str | None:
    """Read a ref. That of an annotated tag is the tag's own id, and not its commit's."""
    return worktree.git.text("rev-parse", "-q", "--verify", name, ok=None) or None


def is_auxiliary(name: str) -> bool:
    """Whether a ref holds notes, a replacement or some tool's data, on which no other work rests."""
    return name.startswith("refs/") and name.split("/")[1] not in (
        "heads",
        "tags",
        "remotes",
        "bisect",
        "rewritten",
    )


def described(name: str) -> str:
    """Name a ref for a message, as in "the tag v1"."""
    for prefix, kind in (("refs/heads/", "branch"), ("refs/remotes/", "branch"), ("refs/tags/", "tag")):
        if name.startswith(prefix):
            return f"the {kind} {name.removeprefix(prefix)}"
    return name


def configured_by(key: str) -> str:
    """Return the branch that a config key is about, if any."""
    name = key.removeprefix("branch.").rpartition(".")[0]
    return f"refs/heads/{name}" if key.startswith("branch.") and name else ""


def update_refs(worktree: Worktree, changes: Sequence[RefChange], reason: str) -> None:
    """Move all the refs at once. If any is no longer where it was, move none and raise `StalePlan`."""
    if not changes:
        return
    # git cannot remove `a` and make `a/b` in one transaction, or the other way round.
    made = [c.name for c in changes if not c.before]
    in_the_way = [
        c for c in changes if not c.after and any(is_under(n, c.name) or is_under(c.name, n) for n in made)
    ]
    if in_the_way:
        update_refs(worktree, in_the_way, reason)
        update_refs(worktree, [change for change in changes if change not in in_the_way], reason)
        return
    none = "0" * len(changes[0].before or changes[0].after or "")
    lines = "".join(
        f"option no-deref\nupdate {c.name} {c.after or none} {c.before or none}\n" for c in changes
    )
    try:
        worktree.git.run(
            *worktree.no_hooks(), "update-ref", "-m", f"oxide: {reason}", "--stdin", input=os.fsencode(lines)
        )
    except GitError as error:
        if any(value_of(worktree, change.name) != change.before for change in changes):
            raise StalePlan from error
        raise


def switch(worktree: Worktree, move: HeadMove | None, reason: str) -> None:
    if move and move.before.ref != move.after.ref:
        detach = move.after.ref == DETACHED
        command = ("update-ref", "--no-deref") if detach else ("symbolic-ref",)
        target = (move.after.commit or "") if detach else move.after.ref
        worktree.git.run(*worktree.no_hooks(), *command, "-m", f"oxide: {reason}", "HEAD", target)


def roll_back(worktree: Worktree, change: GitChange, reason: str) -> None:
    update_refs(worktree, [RefChange(each.name, each.after, each.before) for each in change.refs], reason)
    switch(worktree, change.head and HeadMove(worktree.head(), change.head.before), reason)


def finish(worktree: Worktree, change: GitChange) -> bool:
    """Complete a change of refs that a dead process began. Returns False if it had not moved anything."""
    move, now = change.head, {each.name: value_of(worktree, each.name) for each in change.refs}
    switched = move and move.before.ref != move.after.ref == worktree.head().ref
    has_begun = change.folders or switched or any(_was_made(worktree, c, now[c.name]) for c in change.refs)
    if (move or now) and not has_begun:
        return False
    update_refs(worktree, [each for each in change.refs if now[each.name] == each.before], "recovery")
    if move and worktree.head().ref == move.before.ref:
        switch(worktree, move, "recovery")
    return True


def _was_made(worktree: Worktree, change: RefChange, now: str | None) -> bool:
    """Return whether a ref change took place, even if the user has since committed on either side of it."""
    if now in (change.before, change.after):
        return now == change.after
    if change.after and not worktree.is_ancestor(change.after, change.before):
        return worktree.is_ancestor(change.after, now)
    return not (change.before and worktree.is_ancestor(change.before, now))


def stashes(worktree: Worktree) -> dict[str, str]:
    """Return each stash entry's commit and message, oldest first."""
    listed = worktree.git.text(
        "log", "-g", "--no-show-signature", "--format=%H %gs", "refs/stash", "--", ok=None
    )
    return dict(line.partition(" ")[::2] for line in reversed(listed.split("\n")) if line)


def restash(worktree: Worktree, entries: Mapping[str, str], order: Sequence[str]) -> None:
    """Put entries back in the stash, each at its place in `order`. Entries that are newer stay on top."""
    if not entries:
        return
    present = stashes(worktree)
    if not present and value_of(worktree, "refs/stash") in (None, *entries):
        # The list is the ref's log, and either may be left without the other, as by `git reflog expire`.
        worktree.git.run(*worktree.no_hooks(), "update-ref", "-d", "refs/stash")
    messages = {commit: text for commit, text in entries.items() if worktree.commit_named(commit)} | present
    wanted = [commit for commit in dict.fromkeys((*order, *present, *entries)) if commit in messages]
    pairs = enumerate(zip(wanted, present, strict=False))
    start = next((at for at, (one, other) in pairs if one != other), len(present))
    # git adds only at the top. So those that belong above are added again, and only then dropped below.
    for commit in wanted[start:]:
        worktree.git.run(
            *worktree.no_hooks(), "stash", "store", "-q", f"--message={messages[commit]}", commit
        )
    listed = worktree.git.text("rev-list", "-g", "refs/stash", "--", ok=None).split()
    for at, commit in reversed(list(enumerate(listed))):
        if commit in listed[:at]:
            worktree.git.run(*worktree.no_hooks(), "stash", "drop", "-q", f"stash@{{{at}}}")


def checked_out(worktree: Worktree) -> dict[str, Path]:
    """Return each branch that a worktree has checked out, with that worktree."""
    listed = nul_fields(worktree.git.run("worktree", "list", "--porcelain", "-z").output)
    return {
        item.removeprefix("branch "): Path(root.removeprefix("worktree "))
        for root, item in zip(listed, listed[2:], strict=False)
        if item.startswith("branch ")
    }


def open_elsewhere(worktree: Worktree) -> set[str]:
    return checked_out(worktree).keys() - {worktree.head().ref}


def unpack(worktree: Worktree, change: GitChange) -> None:
    """Give the repository the commits that an older record kept as a pack."""
    if change.pack:
        worktree.git.run("unpack-objects", "-q", input=worktree.store.get(change.pack))
