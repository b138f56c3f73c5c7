"""Works out the mounts that decide what a sandboxed command can read and write."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from oxide_tui.agent.files.private_paths import credential_paths, own_folders, real_path, user_config_home
from oxide_tui.base.sandbox_types import ScratchMount
from oxide_tui.config.folders import make_private
from oxide_tui.errors import OxideError

# "overlay" can be written, but the writes are thrown away. The last three are bubblewrap's words.
Access = Literal["read", "write", "overlay", "hide", "tmpfs", "dev", "proc"]

# Other programs keep their sockets and temporary files here. A command gets empty ones of its own.
_SCRATCH = ("/tmp", "/var/tmp", "/run")
_LONGEST_LINK = 5000


def mount_options(
    writable: Sequence[Path],
    git_folders: Sequence[Path],
    skills: Sequence[Path],
    denied: Mapping[Path, Access],
    blank: Path,
    scratch_mounts: Sequence[ScratchMount] = (),
    borrowing: Access = "read",
) -> list[str]:
    """Build bubblewrap's mount options.

    `blank` is the path for the empty file shown in place of hidden ones.
    """
    try:
        blank.touch()
    except OSError as error:
        raise OxideError(f"Cannot create {blank}: {error.strerror}. Fix that to run commands.") from error
    plan = _plan(writable, git_folders)
    # Skills may lie beside an agent's credentials, which stay hidden.
    plan |= {
        skill: "read" for skill in skills if skill not in plan and _access(skill, plan) in ("hide", "tmpfs")
    }
    for each in scratch_mounts:
        plan = {path: how for path, how in plan.items() if how != "write" or each.place not in path.parents}
        plan[each.place] = "write" if each.folder.is_dir() else "read"
        for path in each.borrowed:
            if path not in plan and _access(path, plan) == "write":
                plan[path] = borrowing if path.is_dir() else "read"
    for path, access in sorted(denied.items()):
        _narrow(plan, path, access)
    return _options(plan, scratch_mounts, blank)


def scratch_mount_options(scratch_mounts: Sequence[ScratchMount], borrowing: Access) -> list[str]:
    """Bubblewrap's options that put the scratch mounts in place and confine nothing else."""
    plan: dict[Path, Access] = {}
    for each in scratch_mounts:
        plan[each.place] = "write" if each.folder.is_dir() else "read"
        plan |= {
            path: borrowing if path.is_dir() and path.name != ".git" else "read" for path in each.borrowed
        }
    return ["--dev-bind", "/", "/", *_options(plan, scratch_mounts, Path(os.devnull))]


def _options(plan: dict[Path, Access], scratch_mounts: Sequence[ScratchMount], blank: Path) -> list[str]:
    def source(path: Path) -> Path:
        around = [each for each in scratch_mounts if path.is_relative_to(each.place)]
        return (
            max(around, key=lambda each: len(each.place.parts)).source_of(path) if around else real_path(path)
        )

    def is_there(path: Path) -> bool:
        """Whether `path` can be mounted. A scratch folder may lack it, or hold a symlink there."""
        found = source(path)
        return path.exists() and found.exists() and (found == path or real_path(found) == found)

    plan = {path: access for path, access in plan.items() if not scratch_mounts or is_there(path)}
    options: list[str] = []
    last: list[str] = []
    for path, access in sorted(plan.items(), key=lambda entry: len(entry[0].parts)):
        name = str(path)
        match access:
            case "read":
                options += ["--ro-bind", str(source(path)), name]
            case "write":
                options += _writable(path, plan, source)
            case "overlay":
                options += ["--overlay-src", name, "--tmp-overlay", name]
            case "hide" if source(path).is_dir():
                options += ["--tmpfs", name]
                last += ["--remount-ro", name]  # once the mounts inside it are made
            case "hide":
                options += ["--ro-bind", str(blank), name]
            case _:
                options += [f"--{access}", name]
    return options + last


def _plan(writable: Sequence[Path], git_folders: Sequence[Path]) -> dict[Path, Access]:
    """The access to each path. A deeper path overrules the one around it, and a later rule an earlier."""
    plan: dict[Path, Access] = {Path("/"): "read", Path("/dev"): "dev", Path("/proc"): "proc"}
    runtime = os.environ.get("XDG_RUNTIME_DIR") or "/run"
    plan |= {real_path(folder): "tmpfs" for folder in _existing(map(Path, (*_SCRATCH, runtime)))}
    for needed in _existing(_needed()):
        if needed not in plan and _access(needed, plan) == "tmpfs":
            plan[needed] = "read"
    granted = _existing(writable)
    plan |= dict.fromkeys(granted, "write")
    # Git runs what its configuration names, so that is as closed as `.git` where home is writable.
    git_settings = [real_path(Path.home() / ".gitconfig"), real_path(user_config_home() / "git")]
    plan |= {path: "read" for path in _existing(git_settings) if _access(path, plan) == "write"}
    plan |= dict.fromkeys(_existing(map(real_path, git_folders)), "read")
    # Even for `git status`, the filter of Git LFS writes there.
    lfs_folders = (path for path in _lfs_folders(git_folders) if path not in plan)
    plan |= {path: "tmpfs" for path in lfs_folders if _access(path, plan) == "read"}
    # Ours are made first: a command could otherwise create a missing one and put settings in it.
    secrets = [path for path in _existing([*credential_paths(), *_sockets()]) if path not in granted]
    for path in sorted([*map(make_private, own_folders()), *secrets]):
        if _access(path, plan) in ("read", "write"):
            plan[path] = "hide"
    return plan


def _narrow(plan: dict[Path, Access], denied: Path, access: Access) -> None:
    """Apply a deny rule to the plan. It only takes access away, also from what was granted inside it."""
    wider = ("read", "write", "overlay") if access == "hide" else ("write",)
    within = [path for path in plan if path.is_relative_to(denied)] if denied.is_dir() else []
    plan |= {path: access for path in (denied, *within) if _access(path, plan) in wider}


def _lfs_folders(git_folders: Sequence[Path]) -> Iterator[Path]:
    for git in git_folders:
        with suppress(OSError, ValueError):
            if git.is_file() and git.stat().st_size < _LONGEST_LINK:  # as in a submodule
                git = git.parent / git.read_text().removeprefix("gitdir: ").strip()
            if (git / "lfs").is_dir():
                yield real_path(git / "lfs")


def _access(path: Path, plan: dict[Path, Access]) -> Access:
    return next(plan[each] for each in (path, *path.parents) if each in plan)


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in paths if path.is_absolute() and os.access(path, os.F_OK)]


def _needed() -> Iterator[Path]:
    """Yield what must stay readable even inside a scratch folder: home, programs and name resolution."""
    yield from (real_path(Path.home()), real_path("/etc/resolv.conf"))
    for folder in map(Path, os.get_exec_path()):
        yield from (folder.parent, folder) if folder.name == "bin" else (folder,)


def _sockets() -> Iterator[Path]:
    """The unix sockets that are open now. A read-only mount would not stop a command from connecting."""
    table = os.fsdecode(Path("/proc/net/unix").read_bytes()).split("\n")
    names = {fields[7] for row in table if len(fields := row.split(maxsplit=7)) == 8}
    # A socket passed into a container is in no table of ours.
    names |= {os.environ.get(name, "").removeprefix("unix://") for name in ("SSH_AUTH_SOCK", "DOCKER_HOST")}
    for path in _existing(map(Path, names)):
        if path.is_socket():
            yield real_path(path)


def _writable(folder: Path, plan: dict[Path, Access], source: Callable[[Path], Path]) -> list[str]:
    """Mount `folder` so that no folder above a protected path in it can be renamed, taking the path along.

    Linux refuses to rename a mount point, even one that another mount covers. So each such folder is made
    one and `folder` is mounted again on top, which leaves a single filesystem for ordinary renames.
    """
    protected = [
        path for path, access in plan.items() if access not in ("write", "overlay") and folder in path.parents
    ]
    pinned = sorted({parent for path in protected for parent in path.parents if folder in parent.parents})
    mounts = [folder, *pinned, folder] if pinned else [folder]
    return [option for path in mounts for option in ("--bind", str(source(path)), str(path))]
