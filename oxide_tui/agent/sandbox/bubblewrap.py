"""Checks that bubblewrap works, and builds the command line that runs a command inside it."""

import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from oxide_tui.agent.extensions.template_folders import skill_folders
from oxide_tui.agent.files.private_paths import real_path
from oxide_tui.agent.rules import PermissionRules
from oxide_tui.agent.rules.denied_paths import covered_paths
from oxide_tui.agent.sandbox.git_folder_guard import empty_submodules
from oxide_tui.agent.sandbox.mounts import Access, mount_options, scratch_mount_options
from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.base.text import one_line
from oxide_tui.config import Settings
from oxide_tui.config.folders import cache_folder, folder_for, make_private, typed_path, write_private
from oxide_tui.system.processes import why_it_fails

# Root keeps its capabilities unless told otherwise, and could then undo the mounts.
_NAMESPACES = ("--unshare-all", "--cap-drop", "ALL")
_ISOLATION = (*_NAMESPACES, "--die-with-parent", "--new-session")
_SECONDS_TO_PROBE = 20
_ATTRIBUTES = "/dev/gitattributes"
_CACHES = {
    "XDG_CACHE_HOME": "",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
}
_SESSION_VARIABLES = {
    *("DBUS_SESSION_BUS_ADDRESS", "GNOME_KEYRING_CONTROL", "SSH_AUTH_SOCK", "GPG_AGENT_INFO"),
    *("DISPLAY", "WAYLAND_DISPLAY", "TMUX", "TMUX_PANE", "XDG_RUNTIME_DIR", "TMP", "TEMP"),
}


class SandboxPolicy(Struct, frozen=True):
    """What one sandboxed program may reach."""

    root: Path
    workspace: Path
    settings: Settings
    read_only: Sequence[Path]  # every `.git`, and whatever else must be in sight and stay as it is
    network: bool = False
    scratch_mounts: Sequence[ScratchMount] = ()
    writable: Sequence[Path] = ()  # besides the worktree and those of the settings
    # A git hook has to see an interrupt and to outlive a crash of ours, to put unstaged work back.
    # Whoever starts it must then give it a session of its own, with no terminal.
    dies_with_us: bool = True


@cache
def sandbox_problem() -> str | None:
    """Return why no sandbox can run here, with the remedy, or None if one can. The first call blocks."""
    cause = _why_not()
    return cause and f"There is no sandbox: {cause}"


def _why_not() -> str | None:
    if sys.platform != "linux":
        return "it needs Linux. For one, run oxide in a Linux container or virtual machine."
    if not shutil.which("bwrap"):
        return "bubblewrap is not installed. Install the `bubblewrap` package."
    probe = ["bwrap", *_ISOLATION, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "true"]
    complaint = why_it_fails(probe, _SECONDS_TO_PROBE)
    remedy = "Allow unprivileged user namespaces, in the kernel's settings, AppArmor or the container."
    return complaint and f"bubblewrap fails here ({one_line(complaint, 200)}). {remedy}"


def sandboxed_command(
    command: Sequence[str], environment: Mapping[str, str], policy: SandboxPolicy, folder: Path
) -> tuple[list[str], dict[str, str]]:
    """Build the command line and environment that run `command` in the sandbox, in `folder`. Blocks."""
    root, settings, scratch_mounts = policy.root, policy.settings, policy.scratch_mounts
    sandboxes = real_path(make_private(cache_folder() / "sandbox"))
    # One cache for each worktree, so that one project's commands cannot plant packages for another's.
    caches = make_private(sandboxes / folder_for("worktrees", root).name)
    writable = [root, caches, *(typed_path(name, root) for name in settings.sandbox.writable)]
    writable += policy.writable
    rules = PermissionRules(settings.permissions, root, policy.workspace)
    hidden = covered_paths(rules.denying("read"), root)
    denied: dict[Path, Access] = dict.fromkeys(covered_paths(rules.denying("write"), root), "read")
    denied |= dict.fromkeys(hidden, "hide")
    skills = skill_folders(root, policy.workspace)
    git_folders, borrowing = (
        [root / ".git", *policy.read_only, *empty_submodules(root)],
        _access_to_borrowed() if scratch_mounts else "read",
    )
    mounts = mount_options(
        writable, git_folders, skills, denied, sandboxes / "blank", scratch_mounts, borrowing
    )
    isolation = _ISOLATION if policy.dies_with_us else _NAMESPACES
    options = [*isolation, *(["--share-net"] if policy.network else []), *mounts, "--chdir", str(folder)]
    inside = {name: value for name, value in environment.items() if name not in _SESSION_VARIABLES}
    inside |= {name: str(caches / subfolder) for name, subfolder in _CACHES.items()}
    # uv cannot hard-link from its cache across mounts, and would warn of that on every install.
    inside |= {"TMPDIR": "/tmp", "UV_LINK_MODE": "copy"}
    if names := [path.relative_to(root) for path in hidden if root in path.parents]:
        write_private(attributes := sandboxes / f"{caches.name}.attributes", _without_diffs(names))
        options += ["--ro-bind", str(attributes), _ATTRIBUTES]
        earlier = inside.get("GIT_CONFIG_PARAMETERS", "")
        inside["GIT_CONFIG_PARAMETERS"] = f"{earlier} 'core.attributesFile={_ATTRIBUTES}'".lstrip()
    return ["bwrap", *options, "--", *command], inside


def unsandboxed_command(
    command: Sequence[str], scratch_mounts: Sequence[ScratchMount], folder: Path
) -> list[str]:
    """The command line that runs `command` with the user's rights, but on the scratch mounts. Blocks.

    Without bubblewrap it runs in the first scratch folder itself, where symlinks lead to what that borrows.
    """
    if not sandbox_problem():
        mounts = scratch_mount_options(scratch_mounts, _access_to_borrowed())
        return ["bwrap", *mounts, "--die-with-parent", "--chdir", str(folder), "--", *command]
    files = scratch_mounts[0]
    for path in (path for path in files.borrowed if path.name != ".git"):
        link = files.folder / path.relative_to(files.place)
        with suppress(OSError):  # the empty folder of a submodule
            link.rmdir()
        link.symlink_to(path)
    return ["sh", "-c", 'cd "$0" && exec "$@"', str(files.source_of(folder)), *command]


def scratch_mount_caveats(files: ScratchMount, failed: bool) -> tuple[str, ...]:
    """Return warnings about what could not be arranged for a command that ran on `files`. Blocks."""
    if sandbox_problem():
        return (
            "With no sandbox, the command ran in a scratch folder that is no git repository and shares your "
            "ignored folders. If the project is installed in editable mode, it tested your working files.",
        )
    if failed and _access_to_borrowed() == "read" and any(path.name != ".git" for path in files.borrowed):
        return (
            "Ignored folders were read-only, which may be why the command failed. "
            "Writing to a throwaway copy of them needs bubblewrap 0.11 and overlayfs.",
        )
    return ()


@cache
def _access_to_borrowed() -> Access:
    """Find how a scratch mount can show the real folders that it borrows: as an overlay, or read-only."""
    folder = str(Path(__file__).parent)
    overlay = ("--overlay-src", folder, "--tmp-overlay", folder)
    probe = ["bwrap", *_ISOLATION, "--ro-bind", "/", "/", *overlay, "true"]
    return "read" if why_it_fails(probe, _SECONDS_TO_PROBE) else "overlay"


def _without_diffs(names: Sequence[Path]) -> str:
    """Return git attributes that turn off diffs for hidden paths.

    A hidden file looks emptied, so a plain `git diff` would print all of a tracked one.
    """
    globs = (re.sub(rb"[^\w./-]", b"?", bytes(name)).decode() for name in names)
    return "".join(f"/{glob} -diff\n/{glob}/** -diff\n" for glob in globs)
