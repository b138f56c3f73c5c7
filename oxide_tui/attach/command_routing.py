"""Choosing the worktrees in which a command is recorded."""

from oxide_tui.attach.events import HookEvent
from oxide_tui.attach.routing import SessionMap
from oxide_tui.calls.command_effects import CommandEffects, effects_of
from oxide_tui.calls.worktrees import is_inside, is_linked_worktree, is_worktree
from oxide_tui.git.recording.scratch_files import is_scratch

# Below a plain folder, up to this many repositories are scanned for every command, whatever its line says.
FEW_REPOSITORIES = 8


def effects_of_call(event: HookEvent) -> CommandEffects:
    """Read a command's line. A tool that we do not know may write anywhere under its folder."""
    if event.verb == "Run":
        return effects_of(event.subject, event.workdir)
    return CommandEffects(folders=[event.workdir])


def named_roots(session: SessionMap, event: HookEvent, effects: CommandEffects) -> list[str]:
    """List the worktrees that a command runs in, goes into or names. Its own comes first."""
    removed = {path for path in effects.endangered if is_linked_worktree(path)}
    # A linked worktree that is removed whole is kept by the record of the repository that removes it.
    paths = (path for path in (*effects.folders, *effects.named, *effects.endangered) if path not in removed)
    plain_start = "" if is_worktree(session.start) else session.start
    reached = (
        root for root in map(session.worktree_of, dict.fromkeys(paths)) if not _is_scratch(session, root)
    )
    roots = session.current(event.workdir), plain_start, *reached
    return [root for root in dict.fromkeys(roots) if root]


def _is_scratch(session: SessionMap, root: str) -> bool:
    """Whether the agent made a repository to try things in. Its changes must not hold up an undo."""
    # git writes this file once, when it makes a repository.
    return is_scratch(f"{root}/.git/description", session.start, session.began) and not is_linked_worktree(
        root
    )


def inner_roots(session: SessionMap, effects: CommandEffects) -> list[str]:
    """List the worktrees inside the starting one that a command may change without naming them."""
    above = effects.endangered
    if not is_worktree(session.start):
        above = [*above, *effects.folders, *[session.start] * (len(session.inner) <= FEW_REPOSITORIES)]
    return [root for root in session.inner if any(is_inside(root, folder) for folder in above)]
