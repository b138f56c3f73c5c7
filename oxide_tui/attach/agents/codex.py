"""Codex."""

import os
import re

from oxide_tui.attach.adapter import COMMON_EVENTS, AgentAdapter, Message, named_folder

_TRUST = "Codex runs no hook until you trust it: start `codex`, type /hooks, and trust those of oxide_tui."


class CodexAdapter(AgentAdapter):
    title = "Codex"
    events = COMMON_EVENTS | {"Interrupt": "abort"}
    writing_tools = {"apply_patch": "patch", "Bash": "shell"}
    reading_tools = (
        *("view_image", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
        *("update_plan", "request_user_input", "request_permissions", "tool_search", "list_agent_models"),
        *("spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "resume_agent"),
        *("close_agent", "interrupt_agent", "list_agents", "get_goal", "create_goal", "update_goal"),
        *("wait", "sleep", "curr_time", "request_user_input_async", "send_message_to_user_async"),
    )
    hooks_file = "hooks.json"
    hook_runs_in_its_folder = True  # for a command, `cwd` is the command's folder
    typed_as = "$oxide"  # it refuses any slash command but its own

    def folder(self) -> str:
        return named_folder("CODEX_HOME", "~/.codex")

    def hook(self, kind: str, command: str) -> Message:
        # Codex warns of more than 3 seconds there.
        return super().hook(kind, command) | ({"timeout": 3} if kind in ("abort", "end") else {})

    def matcher(self) -> str:
        """Match any name that does not start with list_, read_ or view_. Its patterns have no lookahead."""
        return (
            "^([^lrv]|l([^i]|i([^s]|s([^t]|t[^_])))|r([^e]|e([^a]|a([^d]|d[^_])))"
            "|v([^i]|i([^e]|e([^w]|w[^_])))|.{0,4}$)"
        )

    def missing_step(self, settings: Message, places: list[tuple[str, int, int]], heard: float | None) -> str:
        """Codex keeps a hash of each trusted hook. We only read that it is there, and newer than the hook."""
        import tomllib

        hooks, file = f"{self.folder()}/{self.hooks_file}", f"{self.folder()}/config.toml"
        resolved = f"{os.path.realpath(self.folder())}/{self.hooks_file}"
        try:
            with open(file, encoding="utf-8-sig") as opened:
                config = tomllib.loads(opened.read())
            if config.get("features", {}).get("hooks") is False:
                return f"Take `hooks = false` out of [features] in {file}."
            states = config["hooks"]["state"]
            for event, number, place in places:
                key = f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{number}:{place}"
                state = states.get(f"{hooks}:{key}") or states[f"{resolved}:{key}"]
                if not state["trusted_hash"] or state.get("enabled") is False:
                    return _TRUST
            return "" if max(os.path.getmtime(file), heard or 0) >= os.path.getmtime(hooks) else _TRUST
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return _TRUST

    def usage_files(self) -> str:
        return f"{self.folder()}/sessions/*/*/*/*.jsonl"

    def is_reading(self, tool: str) -> bool:
        """Codex puts a tool's namespace straight in front of its name, as in `clocksleep`."""
        return re.sub("^(collaboration|clock)", "", tool) in self.reading_tools

    def ask_the_user(self, reason: str) -> None:
        """Codex takes that answer for a hook that failed, and runs the command."""


ADAPTER = CodexAdapter()
