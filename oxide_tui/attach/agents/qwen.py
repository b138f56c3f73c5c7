"""Qwen Code."""

from oxide_tui.attach.adapter import (
    COMMAND_SUMMARY,
    COMMON_EVENTS,
    WRITTEN_BY,
    AgentAdapter,
    Message,
    named_folder,
    table_of,
    text_of,
)


class QwenAdapter(AgentAdapter):
    title = "Qwen Code"
    events = COMMON_EVENTS | {"PostToolUseFailure": "after", "PostToolBatch": "batch", "StopFailure": "abort"}
    writing_tools = {"write_file": "write", "edit": "edit", "run_shell_command": "shell", "monitor": "shell"}
    reading_tools = (
        *("read_file", "list_directory", "glob", "grep_search", "lsp", "web_fetch", "web_search", "skill"),
        *("tool_search", "todo_write", "ask_user_question", "enter_plan_mode", "exit_plan_mode"),
        *("agent", "list_agents", "send_message", "task_stop", "get_goal", "update_goal"),
        *("cron_create", "cron_list", "cron_delete"),
    )
    allows_comments = True
    shows_notices_at = ("stop",)

    def folder(self) -> str:
        return named_folder("QWEN_HOME", "~/.qwen")

    def command_file(self) -> tuple[str, str]:
        header = f"# {WRITTEN_BY}\ndescription: {COMMAND_SUMMARY}\ndisable-model-invocation: true"
        return "commands/oxide.md", f"---\n{header}\n---\n/oxide {{{{args}}}}\n"

    def translate(self, message: Message) -> Message:
        message = super().translate(message)
        if message["kind"] == "prompt":
            # The event also comes with each tool's result, and then has no text of the user's.
            prompt = text_of(message, "submitted_prompt", "prompt").rpartition("</system-reminder>")[2]
            return message | {"prompt": prompt.strip()} if prompt.strip() else {"kind": None}
        calls = message.get("tool_calls")
        return _with_models_id(message) | {
            "tool_calls": [_with_models_id(table_of(call)) for call in calls]
            if isinstance(calls, list)
            else [],
            "lingers": message.get("tool_name") == "monitor",
            "background_tasks": None,  # it lists no commands
        }

    def usage_files(self) -> str:
        return f"{self.folder()}/projects/*/chats/*.jsonl"


def _with_models_id(call: Message) -> Message:
    """Name a call by the model's id for it, since a batch knows no other."""
    return call | {"tool_use_id": text_of(call, "tool_call_id", "tool_use_id")}


ADAPTER = QwenAdapter()
