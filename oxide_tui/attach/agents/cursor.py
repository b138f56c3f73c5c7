"""Cursor. It cannot be run offline, so this follows its documentation."""

import json
import os

from oxide_tui.attach.adapter import (
    HOOK_TIMEOUT,
    UNANSWERED,
    WRITTEN_BY,
    AgentAdapter,
    Message,
    table_of,
    text_of,
)


class CursorAdapter(AgentAdapter):
    title = "Cursor"
    programs = ("cursor", "cursor-agent", "/Applications/Cursor.app/Contents/MacOS/Cursor")
    # One name that it does not know voids the whole file, the user's own hooks too.
    events = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "after",
        "afterAgentResponse": "reply",
        "stop": "stop",
        "sessionEnd": "end",
    }
    writing_tools = {"Write": "write", "Shell": "shell"}
    reading_tools = (
        *("Read", "Grep", "Glob", "List", "ReadLints", "SemanticSearch", "WebFetch", "WebSearch"),
        *("Task", "TodoWrite", "AskQuestion"),
    )
    hooks_file = "hooks.json"
    required_settings = {"version": 1}
    takes_notes_at = "after"
    shows_notices_at = ()

    def folder(self) -> str:
        return os.path.expanduser("~/.cursor")

    def hook_entry(self, kind: str, command: str) -> Message:
        return {"command": command, "timeout": HOOK_TIMEOUT}

    def command_file(self) -> tuple[str, str]:
        return "commands/oxide.md", f"{UNANSWERED}\n\n<!-- {WRITTEN_BY} -->\n"

    def has_sent(self, message: Message) -> bool:
        return "cursor_version" in message

    def translate(self, message: Message) -> Message:
        message, roots = super().translate(message), message.get("workspace_roots")
        if roots == []:  # a window with no folder open
            return {"kind": None}
        given, cwd = table_of(message.get("tool_input")), text_of(message, "cwd")
        workdir = text_of(given, "working_directory", "cwd") or cwd
        was_stopped = message["kind"] == "stop" and message.get("status") in ("aborted", "error")
        return message | {
            "kind": "abort" if was_stopped else message["kind"],
            "session_id": text_of(message, "conversation_id", "session_id"),
            "cwd": roots[0] if isinstance(roots, list) else cwd,
            "tool_input": given | {"workdir": workdir},
            "duration_ms": message.get("duration"),
            "failed": message["hook_event_name"] == "postToolUseFailure",
            "denied": message.get("failure_type") == "permission_denied",
            "last_assistant_message": text_of(message, "text"),
        }

    def answer(self, note: str, notice: str) -> str:
        return json.dumps({"additional_context": note}) if note else ""

    def answer_in_chat(self, text: str) -> Message:
        return {"continue": False, "user_message": text}

    def ask_the_user(self, reason: str) -> None:
        """It accepts that answer, and does not ask."""

    def usage_files(self) -> str:
        return f"{self.folder()}/projects/*/agent-transcripts/*"


ADAPTER = CursorAdapter()
