"""How a rule of `permissions` is written."""

import re
from typing import NamedTuple

LISTS = ("permissions.allow", "permissions.ask", "permissions.deny")
FORM = 'a list of TOOL or TOOL(GLOB), such as ["run_command(pytest *)", "read(.env*)"]'
_LONGEST = 500
_MOST_STARS = 6  # matching a path takes longer with each one


class PermissionRule(NamedTuple):
    text: str
    tool: str
    glob: str


def read_rule(text: str) -> PermissionRule | None:
    """Parse a rule. Return None if `text` is not a valid one."""
    found = re.fullmatch(r"([a-z*][\w*.-]*)(?:\((.*[^\s\\])\s*\))?", text) if len(text) <= _LONGEST else None
    if not found or len(re.findall(r"\*+", text)) > _MOST_STARS:
        return None
    whole_server = re.fullmatch(r"mcp__(?!.*__)[\w-]+", found[1])  # as Claude Code writes it
    return PermissionRule(text, f"{found[1]}__*" if whole_server else found[1], (found[2] or "").strip())
