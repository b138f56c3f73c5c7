"""GitHub Copilot, as its CLI and in VS Code. Both read the same file of hooks, and name their tools apart."""

import json
import os
import re

from oxide_tui.attach.adapter import (
    COMMON_EVENTS,
    UNNAMED_TOOL,
    AgentAdapter,
    Message,
    named_folder,
    table_of,
    text_of,
    unanswered_command,
)

# The CLI expands `/oxide WORDS` before its hook sees the prompt.
_INVOKED = r'(?s)The user explicitly invoked the "/oxide" skill\..*?(?:\nARGUMENTS: (.*))?\n</skill-context>'


class CopilotAdapter(AgentAdapter):
    title = "Copilot"
    programs = ("copilot", "code")
    # Its PermissionRequest comes with no dialog too. Its SessionStart comes only with the first prompt, and
    # would race that prompt's hook.
    events = {name: kind for name, kind in COMMON_EVENTS.items() if kind not in ("asked", "start")} | {
        "Notification": "asked",
        "PostToolUseFailure": "after",
    }
    writing_tools = {
        "Write": "write",
        "Edit": "edit",
        "Bash": "shell",
        "apply_patch": "patch",
        "create_file": "write",
        "replace_string_in_file": "edit",
        "run_in_terminal": "shell",
        "runTerminalCommand": "shell",
    }
    reading_tools = (
        *("Read", "Grep", "Glob", "WebFetch", "WebSearch", "AskUserQuestion", "TodoWrite", "Agent", "skill"),
        *("read_bash", "list_bash", "stop_bash", "read_agent", "list_agents", "write_agent", "sql"),
        *("session_store_sql", "fetch_copilot_cli_documentation", "report_intent", "exit_plan_mode"),
        *("read_file", "list_dir", "file_search", "grep_search", "semantic_search", "get_errors"),
        *("get_terminal_output", "manage_todo_list", "runSubagent", "fetch_webpage", "vscode_askQuestions"),
    )
    scheduling_tools = ("manage_schedule",)
    shows_notices_at = ("prompt", "before", "after", "stop")
    hooks_file = "hooks/oxide.json"
    required_settings = {"version": 1}

    def folder(self) -> str:
        return named_folder("COPILOT_HOME", "~/.copilot")

    def hook_entry(self, kind: str, command: str) -> Message:
        return self.hook(kind, command)  # with no matcher, which VS Code ignores

    def command_file(self) -> tuple[str, str]:
        return "skills/oxide/SKILL.md", unanswered_command("name: oxide")

    def has_sent(self, message: Message) -> bool:
        return "timestamp" in message and "cursor_version" not in message

    def translate(self, message: Message) -> Message:
        name = text_of(message, "hook_event_name", "hookEventName")
        is_subagent_start = not name and "agentName" in message
        message = message | {
            "hook_event_name": "SubagentStart" if is_subagent_start else name,
            "session_id": text_of(message, "parent_agent_id", "session_id", "sessionId"),
        }
        message = super().translate(message)
        if message["kind"] == "asked":
            is_dialog = message.get("notification_type") == "permission_prompt"
            return message | {"tool_name": UNNAMED_TOOL} if is_dialog else {"kind": None}
        if message["kind"] == "prompt" and (typed := re.match(_INVOKED, text_of(message, "prompt"))):
            return message | {"prompt": f"/oxide {typed[1] or ''}"}
        if message["kind"] == "stop":
            return message | {"last_assistant_message": self._reply(text_of(message, "transcript_path"))}
        return message | self._call(message) if "tool_name" in message else message

    def _call(self, message: Message) -> Message:
        given = message.get("tool_input")
        patch = given if isinstance(given, str) else text_of(table_of(given), "input", "patch")
        if message["tool_name"] in ("Edit", "apply_patch") and patch:
            return {"tool_name": "apply_patch", "tool_input": {"command": patch}}
        given, report = table_of(given), text_of(table_of(message.get("tool_result")), "text_result_for_llm")
        if message["tool_name"] == "Edit":  # which may be an editor with several commands
            return {"tool_name": {"view": "Read", "create": "Write"}.get(text_of(given, "command"), "Edit")}
        last_line = report.rpartition("\n")[2]
        is_async = given.get("mode") == "async" or given.get("isBackground")
        return {
            "failed": bool(re.search("exit code [1-9][0-9]*>$", last_line)),
            "lingers": bool(is_async or re.match("<.* is still running", last_line)),
        }

    def _reply(self, transcript: str) -> str:
        from oxide_tui.calls.transcripts import rows_with

        rows = map(table_of, rows_with(transcript, '"assistant.message"'))
        own = [row for row in rows if row.get("type") == "assistant.message" and "agentId" not in row]
        return text_of(table_of(own[-1].get("data")), "content") if own else ""

    def answer(self, note: str, notice: str) -> str:
        if not os.environ.get("COPILOT_CLI"):
            return super().answer(note, notice)
        lines = [{"type": "progress", "message": notice}] * bool(notice)
        return "\n".join(map(json.dumps, lines + [{"additionalContext": note}] * bool(note)))

    def answer_in_chat(self, text: str) -> Message:
        stop = {} if os.environ.get("COPILOT_CLI") else {"continue": False, "stopReason": text}
        return super().answer_in_chat(text) | stop

    def decide(self, decision: str, reason: str) -> Message:
        """The CLI reads these fields at the top, and VS Code where Claude Code does."""
        fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
        return super().decide(decision, reason) | fields

    def usage_files(self) -> str:
        return f"{self.folder()}/session-state/*/events.jsonl"


ADAPTER = CopilotAdapter()
