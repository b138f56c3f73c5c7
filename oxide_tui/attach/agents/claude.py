"""Claude Code."""

import json
import os
import re

from oxide_tui.attach.adapter import (
    COMMON_EVENTS,
    AgentAdapter,
    Message,
    named_folder,
    text_of,
    unanswered_command,
)


class ClaudeAdapter(AgentAdapter):
    title = "Claude Code"
    events = COMMON_EVENTS | {
        "PostToolUseFailure": "after",
        "PermissionDenied": "after",
        "PostToolBatch": "batch",
        "StopFailure": "abort",
    }
    writing_tools = {
        "Write": "write",
        "Edit": "edit",
        "MultiEdit": "edit",
        "NotebookEdit": "notebook",
        "Bash": "shell",
        "PowerShell": "shell",
        "Monitor": "shell",
    }
    reading_tools = (
        *("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch"),
        *("ListMcpResourcesTool", "ReadMcpResourceTool", "AskUserQuestion", "ReportFindings"),
        *("Agent", "Task", "Workflow", "ListAgents", "SendMessage", "TaskOutput", "TaskStop"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode"),
        *("EnterWorktree", "CronDelete", "CronList"),
    )
    scheduling_tools = ("CronCreate", "ScheduleWakeup")
    has_status_line = True
    lends_hooks = True

    def folder(self) -> str:
        return named_folder("CLAUDE_CONFIG_DIR", "~/.claude")

    def command_file(self) -> tuple[str, str]:
        return "commands/oxide.md", unanswered_command(
            "argument-hint: undo | redo | log | diff | why | restore | tidy"
        )

    def usage_files(self) -> str:
        return f"{self.folder()}/projects/*/*.jsonl"

    def has_sent(self, message: Message) -> bool:
        return os.environ.get("CLAUDE_CODE_SESSION_ID", "") == message.get("session_id")

    def translate(self, message: Message) -> Message:
        message, prompt = super().translate(message), text_of(message, "prompt")
        if message["kind"] == "prompt" and prompt.startswith("<task-notification>"):
            task, call = _tagged(prompt, "task-id"), _tagged(prompt, "tool-use-id")
            return message | {"kind": "resume", "task_id": task, "tool_use_id": call}
        if message["kind"] == "prompt" and "/oxide" in prompt:
            return message | {"is_typed": not _is_scheduled(prompt, text_of(message, "cwd"))}
        return message | {"lingers": message.get("tool_name") == "Monitor"}


def _is_scheduled(prompt: str, folder: str) -> bool:
    """Say whether a prompt is among the project's scheduled ones, which a clone or a file tool can bring."""
    project = os.environ.get("CLAUDE_PROJECT_DIR") or folder
    try:
        with open(f"{project}/.claude/scheduled_tasks.json", "rb") as file:
            return any(str(task["prompt"]).split() == prompt.split() for task in json.load(file)["tasks"])
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _tagged(text: str, tag: str) -> str:
    return found[1] if (found := re.search(f"<{tag}>([^<]*)</{tag}>", text)) else ""


ADAPTER = ClaudeAdapter()
