"""pi, which has extensions in place of hooks. Ours, `pi.js`, sends Claude Code's events."""

import os

from oxide_tui.attach.adapter import (
    COMMAND_SUMMARY,
    COMMON_EVENTS,
    AgentAdapter,
    Message,
    from_template,
    named_folder,
)


class PiAdapter(AgentAdapter):
    title = "pi"
    events = COMMON_EVENTS | {
        "PostToolUseFailure": "after",
        "PermissionDenied": "after",
        "Interrupt": "abort",
    }
    writing_tools = {"write": "write", "edit": "edit", "bash": "shell", "powershell": "shell"}
    reading_tools = ("read", "grep", "find", "ls", "tool_search", "codemode")
    hooks_file = "extensions/oxide.js"

    def folder(self) -> str:
        return named_folder("PI_CODING_AGENT_DIR", "~/.pi/agent")

    def own_file(self, command: list[str]) -> str:
        return from_template("pi.js", reading=self.reading_tools, command=command, summary=COMMAND_SUMMARY)

    def is_sure_of_path(self, name: str, path: str, tool_input: Message) -> bool:
        """It takes a leading ~ or @ and URLs, and tries other spellings of a missing file."""
        has_variants = not name.isascii() or " " in name or "'" in name
        is_searched = "edits" in tool_input and has_variants and not os.path.exists(path)
        return not (name.startswith(("~", "@", "file:")) or is_searched)

    def ask_the_user(self, reason: str) -> Message:
        return {"ask": reason}

    def usage_files(self) -> str:
        return f"{self.folder()}/sessions/*/*.jsonl"


ADAPTER = PiAdapter()
