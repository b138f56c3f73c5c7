"""Moving branches and HEAD, and keeping the commits that they leave behind."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from oxide_tui.git.program.runner import GitError, as_lines, fields
from oxide_tui.git.types.records import DETACHED, GitChange, HeadMove, RefChange
from oxide_tui.git.types.views import Stale
from oxide_tui.git.worktree import Worktree

_PRESENT = "rev-list", "--ignore-missing", "--no-walk", "--stdin"


def swap(worktree: Worktree, changes: Sequence[RefChange], reason: str) -> None:
    """Move all the refs at once. If any is no longer where it was, move none and raise `Stale`."""
    if not changes:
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
        if any(worktree.commit_named(change.name) != change.before for change in changes):
            raise Stale from error
        raise


def switch(worktree: Worktree, move: HeadMove | None, reason: str) -> None:
    if move and move.before.ref != move.after.ref:
        detach = move.after.ref == DETACHED
        command = ("update-ref", "--no-deref") if detach else ("symbolic-ref",)
        target = (move.after.commit or "") if detach else move.after.ref
        worktree.git.run(*worktree.no_hooks(), *command, "-m", f"oxide: {reason}", "HEAD", target)


def take_back(worktree: Worktree, change: GitChange, reason: str) -> None:
    swap(worktree, [RefChange(each.name, each.after, each.before) for each in change.refs], reason)
    switch(worktree, change.head and HeadMove(worktree.head(), change.head.before), reason)


def finish(worktree: Worktree, change: GitChange) -> bool:
    """Complete a change of refs that a dead process began. Returns False if it had not moved anything."""
    move, now = change.head, {each.name: worktree.commit_named(each.name) for each in change.refs}
    switched = move and move.before.ref != move.after.ref == worktree.head().ref
    if (move or now) and not switched and not any(_was_made(worktree, c, now[c.name]) for c in change.refs):
        return False
    swap(worktree, [each for each in change.refs if now[each.name] == each.before], "recovery")
    if move and worktree.head().ref == move.before.ref:
        switch(worktree, move, "recovery")
    return True


def _was_made(worktree: Worktree, change: RefChange, now: str | None) -> bool:
    """Return whether a ref change took place, even if the user has since committed on either side of it."""
    if change.after and not worktree.is_ancestor(change.after, change.before):
        return worktree.is_ancestor(change.after, now)
    return not (change.before and worktree.is_ancestor(change.before, now))


def stashes(worktree: Worktree) -> dict[str, str]:
    """Return each stash entry's commit and message, oldest first."""
    listed = worktree.git.text(
        "log", "-g", "--no-show-signature", "--format=%H %gs", "refs/stash", "--", ok=None
    )
    return dict(line.partition(" ")[::2] for line in reversed(listed.split("\n")) if line)


def restash(worktree: Worktree, entries: Mapping[str, str]) -> None:
    present = stashes(worktree) if entries else {}
    for commit in (commit for commit in entries if commit not in present and worktree.commit_named(commit)):
        worktree.git.run(*worktree.no_hooks(), "stash", "store", "-q", f"--message={entries[commit]}", commit)


def checked_out(worktree: Worktree) -> dict[str, Path]:
    """Return each branch that a worktree has checked out, with that worktree."""
    listed = fields(worktree.git.run("worktree", "list", "--porcelain", "-z").output)
    return {
        item.removeprefix("branch "): Path(root.removeprefix("worktree "))
        for root, item in zip(listed, listed[2:], strict=False)
        if item.startswith("branch ")
    }


def open_elsewhere(worktree: Worktree) -> set[str]:
    return checked_out(worktree).keys() - {worktree.head().ref}


def with_pack(worktree: Worktree, change: GitChange, stays: str | None) -> GitChange:
    """Add a pack of the commits that `change` leaves behind, so that it can be reversed after `git gc`.

    `stays` is HEAD after the change.
    """
    left = [each.before for each in change.refs]
    left += [change.head.before.commit] if change.head and change.head.before.ref == DETACHED else []
    left += change.dropped
    wanted = as_lines(filter(None, left))
    # `git gc` may have taken some of them already.
    left = [*worktree.git.text(*_PRESENT, input=wanted).split()] if wanted else []
    if not left:
        return change
    kept = (f"^{commit}" for commit in (stays, *(each.after for each in change.refs)) if commit)
    revisions = as_lines((*filter(None, left), *kept))
    pack = worktree.git.run("pack-objects", "--revs", "--stdout", "-q", input=revisions).output
    return replace(change, pack=worktree.store.put(pack))


def unpack(worktree: Worktree, change: GitChange) -> None:
    if change.pack:
        worktree.git.run("unpack-objects", "-q", input=worktree.store.get(change.pack))
