"""Gemini CLI."""

import os
import re

from oxide_tui.attach.adapter import (
    COMMAND_SUMMARY,
    HOOK_TIMEOUT,
    WRITTEN_BY,
    AgentAdapter,
    Message,
    named_folder,
    table_of,
    text_of,
)


class GeminiAdapter(AgentAdapter):
    title = "Gemini CLI"
    events = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "Notification": "asked",
        "AfterTool": "after",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    }
    writing_tools = {"write_file": "write", "replace": "edit", "run_shell_command": "shell"}
    reading_tools = (
        *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
        *("web_fetch", "google_web_search", "list_mcp_resources", "read_mcp_resource", "get_internal_docs"),
        *("list_background_processes", "read_background_output", "ask_user", "activate_skill"),
        *("write_todos", "update_topic", "enter_plan_mode", "exit_plan_mode"),
        *("invoke_agent", "complete_task"),
    )
    allows_comments = True

    def folder(self) -> str:
        return f"{named_folder('GEMINI_CLI_HOME', '~')}/.gemini"

    def hook(self, kind: str, command: str) -> Message:
        # With no name, it shows the command while that runs.
        return {"name": "oxide", **super().hook(kind, command), "timeout": HOOK_TIMEOUT * 1000}

    def command_file(self) -> tuple[str, str]:
        text = f'# {WRITTEN_BY}\ndescription = "{COMMAND_SUMMARY}"\nprompt = "/oxide {{{{args}}}}"\n'
        return "commands/oxide.toml", text

    def usage_files(self) -> str:
        return f"{self.folder()}/tmp/*/chats/*"

    def missing_step(self, settings: Message, places: list[tuple[str, int, int]], heard: float | None) -> str:
        switches = table_of(settings.get("hooksConfig"))
        if switches.get("enabled") is False or "oxide" in str(switches.get("disabled")):
            return f"`hooksConfig` in {self.folder()}/{self.hooks_file} switches our hooks off."
        return "" if heard else "Gemini CLI runs hooks only in folders that you have told it to trust."

    def translate(self, message: Message) -> Message:
        message = super().translate(message)
        if message["kind"] == "asked":
            if message.get("notification_type") != "ToolPermission":
                return {"kind": None}
            command = text_of(table_of(message.get("details")), "command")
            tool = "run_shell_command" if command else "another tool"
            return message | {"tool_name": tool, "tool_input": {"command": command}}
        if message["kind"] == "stop":
            return message | {"last_assistant_message": self._reply(message)}
        if message.get("tool_name") != "run_shell_command":
            return message
        report = text_of(table_of(message.get("tool_response")), "llmContent")  # it tells only the model
        return message | {
            "failed": bool(re.search(r"(?m)^Exit Code: [1-9]", report)),
            "lingers": "Command moved to background" in report or "\nBackground PIDs: " in report,
        }

    def _reply(self, message: Message) -> str:
        """Read it from the transcript. The event joins all the turn's answers, and repeats parts of them."""
        from oxide_tui.calls.transcripts import rows_with

        rows = map(table_of, rows_with(text_of(message, "transcript_path"), '"gemini"'))
        answers = [text_of(row, "content") for row in rows if row.get("type") == "gemini"]
        return answers[-1] if answers else text_of(message, "prompt_response")

    def is_sure_of_path(self, name: str, path: str, tool_input: Message) -> bool:
        """It may drop a leading @ or decode a %20, and searches other folders for a missing file to edit."""
        is_searched = not os.path.isabs(name) and tool_input.get("old_string") and not os.path.exists(path)
        return not (name.startswith("@") or re.search("%[0-9a-fA-F]{2}", name) or is_searched)

    def ask_the_user(self, reason: str) -> Message:
        return {"decision": "ask", "systemMessage": reason}


ADAPTER = GeminiAdapter()
