"""Each agent's names for its events and tools. A tool that is not named here may write anywhere."""

_SHARED = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PermissionRequest": "asked",
    "PostToolUse": "after",
    "SubagentStart": "subagent",
    "Stop": "stop",
    "SessionEnd": "end",
}
FAILURES = ("PostToolUseFailure", "PermissionDenied")
EVENTS = {
    "claude": _SHARED | dict.fromkeys(FAILURES, "after") | {"PostToolBatch": "batch", "StopFailure": "abort"},
    "codex": _SHARED | {"Interrupt": "abort"},
    "gemini": {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "Notification": "asked",
        "AfterTool": "after",
        "AfterAgent": "stop",
        "SessionEnd": "end",
    },
    # Our own plugin sends these.
    "opencode": _SHARED | {"PostToolUseFailure": "after", "Interrupt": "abort"},
}

WRITING = {
    "claude": {
        "Write": "write",
        "Edit": "edit",
        "MultiEdit": "edit",
        "NotebookEdit": "notebook",
        "Bash": "shell",
        "PowerShell": "shell",
        "Monitor": "shell",
    },
    "codex": {"apply_patch": "patch", "Bash": "shell"},
    "gemini": {"write_file": "write", "replace": "edit", "run_shell_command": "shell"},
    "opencode": {
        "write": "write",
        "edit": "edit",
        "multiedit": "edit",
        "apply_patch": "patch",
        "bash": "shell",
    },
}

# These write nothing themselves. Some wait for the user or for a subagent, whose own calls have hooks: the
# time that they take is never the agent's.
READING = {
    "claude": (
        *("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch"),
        *("ListMcpResourcesTool", "ReadMcpResourceTool", "AskUserQuestion", "ReportFindings"),
        *("Agent", "Task", "Workflow", "ListAgents", "SendMessage", "TaskOutput", "TaskStop"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode"),
        *("EnterWorktree", "ScheduleWakeup", "CronCreate", "CronDelete", "CronList"),
    ),
    "codex": (
        *("view_image", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
        *("update_plan", "request_user_input", "request_permissions", "tool_search", "list_agent_models"),
        *("spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "resume_agent"),
        *("close_agent", "interrupt_agent", "list_agents", "get_goal", "create_goal", "update_goal"),
        *("wait", "sleep", "curr_time", "request_user_input_async", "send_message_to_user_async"),
    ),
    "gemini": (
        *("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content"),
        *("web_fetch", "google_web_search", "list_mcp_resources", "read_mcp_resource", "get_internal_docs"),
        *("list_background_processes", "read_background_output", "ask_user", "activate_skill"),
        *("write_todos", "update_topic", "enter_plan_mode", "exit_plan_mode"),
        *("invoke_agent", "complete_task"),
    ),
    "opencode": (
        *("read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch", "skill", "question"),
        *("task", "todowrite", "todoread", "plan_enter", "plan_exit", "invalid"),
    ),
}
# Codex puts a tool's namespace straight in front of its name, as in `clocksleep`.
NAMESPACES = ("collaboration", "clock")
