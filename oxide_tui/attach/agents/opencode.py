"""OpenCode, which has plugins in place of hooks. Ours, `opencode.js`, sends Claude Code's events."""

from oxide_tui.attach.adapter import COMMAND_SUMMARY, COMMON_EVENTS, AgentAdapter, from_template, named_folder


class OpenCodeAdapter(AgentAdapter):
    title = "OpenCode"
    events = COMMON_EVENTS | {
        "PostToolUseFailure": "after",
        "PermissionDenied": "after",
        "Interrupt": "abort",
    }
    writing_tools = {
        "write": "write",
        "edit": "edit",
        "multiedit": "edit",
        "apply_patch": "patch",
        "bash": "shell",
    }
    reading_tools = (
        *("read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "skill", "question"),
        *("task", "todowrite", "todoread", "plan_enter", "plan_exit", "invalid"),
    )
    hooks_file = "plugins/oxide.js"
    shows_notices_at = ("prompt", "before", "after", "stop")

    def folder(self) -> str:
        return named_folder("OPENCODE_CONFIG_DIR", f"{named_folder('XDG_CONFIG_HOME', '~/.config')}/opencode")

    def own_file(self, command: list[str]) -> str:
        return from_template(
            "opencode.js", reading=self.reading_tools, command=command, summary=COMMAND_SUMMARY
        )

    def usage_files(self) -> str:
        return f"{named_folder('XDG_DATA_HOME', '~/.local/share')}/opencode/*.db"

    def ask_the_user(self, reason: str) -> None:
        """A plugin cannot open its permission dialog."""


ADAPTER = OpenCodeAdapter()
