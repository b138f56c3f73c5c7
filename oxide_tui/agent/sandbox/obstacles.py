"""Telling from a failed command's output that the sandbox was in its way."""

import re
from typing import Literal

from msgspec import Struct


class SandboxObstacle(Struct, frozen=True):
    cause: str
    remedy: Literal["network", "unsandboxed"]
    signs: str  # a regular expression


_OBSTACLES = (
    SandboxObstacle("the sandbox could not be set up", "unsandboxed", r"\Abwrap: "),
    SandboxObstacle(
        "it needs a service or credential of yours, and those are out of its reach",
        "unsandboxed",
        r"docker daemon|docker\.sock|authentication agent|connect to (the )?(\w+ )?bus|no gpg-agent"
        r"|permission denied \(publickey|host key verification failed|unable to locate credentials"
        r"|no new privileges|cannot open display|\.s\.PGSQL\.",
    ),
    SandboxObstacle(
        "it has no network",
        "network",
        r"network is unreachable|could not resolve|name resolution|name or service not known|dns error"
        r"|failed to lookup address|no such host|unknownhostexception|(failed|unable) to (connect|establish)"
        r"|couldn't connect|connection refused|\b(ENETUNREACH|ENOTFOUND|EAI_AGAIN|ECONNREFUSED)\b",
    ),
    SandboxObstacle(
        "`.git` and everything outside the worktree is read-only",
        "unsandboxed",
        r"read-only file ?system|\bEROFS\b|device or resource busy"
        r"|unable to create temporary object directory",
    ),
)


def obstacle_in(output: str, *, network: bool) -> SandboxObstacle | None:
    """Find how the sandbox stopped the command, if it did. `network` says whether the command had one."""
    possible = (each for each in _OBSTACLES if not (network and each.remedy == "network"))
    return next((each for each in possible if re.search(each.signs, output, re.IGNORECASE)), None)
