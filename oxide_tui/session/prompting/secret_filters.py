"""Filtering what a model is shown of a diff or a conversation that its own tools did not fetch."""

from pathlib import Path

from msgspec.structs import replace

from oxide_tui.agent.masking import SecretMasks, masks_for
from oxide_tui.agent.rules import PermissionRules
from oxide_tui.config import Settings
from oxide_tui.git.types.patch import Diff
from oxide_tui.secrets.secret_patterns import has_secret_name


def masks_now(root: Path, settings: Settings) -> SecretMasks:
    """Return the worktree's masks for secrets, refreshed from the disk and the rules. Blocks."""
    masks = masks_for(root)
    masks.refresh(PermissionRules(settings.permissions, root, root))
    return masks


def readable_diff(diff: Diff, root: Path, settings: Settings) -> Diff:
    """Return `diff` without the files that rules keep from the model, or the lines of secret files.

    Blocks.
    """
    rules = PermissionRules(settings.permissions, root, root)
    names = {name for file in diff.files for name in (file.path, file.old_path)}
    denied = names.difference(rules.readable("read", [*names]))
    # Masks know only the values that a file has now, and a diff shows its old ones too.
    secret = {name for name in names if has_secret_name(name) and not rules.opens(f"{root}/{name}")}
    files = (
        replace(file, hunks=()) if secret & {file.path, file.old_path} else file
        for file in diff.files
        if not denied & {file.path, file.old_path}
    )
    return replace(diff, files=tuple(files))
