"""Each agent's names for its events and tools. A tool that is not named here may write anywhere."""

_SHARED = {
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PostToolUse": "after",
    "Stop": "stop",
    "SessionEnd": "abort",
}
FAILURES = ("PostToolUseFailure", "PermissionDenied")
EVENTS = {
    "claude": _SHARED | dict.fromkeys(FAILURES, "after") | {"StopFailure": "abort"},
    "codex": _SHARED | {"Interrupt": "abort"},
    "gemini": {
        "BeforeAgent": "prompt",
        "BeforeTool": "before",
        "AfterTool": "after",
        "AfterAgent": "stop",
        "SessionEnd": "abort",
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

# These write nothing themselves. Some wait for the user or for a subagent, whose own calls have hooks: a
# bracket around them would take in hand edits.
READING = {
    "claude": (
        *("Read", "Glob", "Grep", "LS", "LSP", "NotebookRead", "WebFetch", "WebSearch", "ToolSearch"),
        *("ListMcpResourcesTool", "ReadMcpResourceTool", "Skill", "AskUserQuestion", "ReportFindings"),
        *("Agent", "Task", "Workflow", "ListAgents", "SendMessage", "TaskOutput", "TaskStop"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "EnterPlanMode", "ExitPlanMode"),
        *("EnterWorktree", "ExitWorktree", "ScheduleWakeup", "CronCreate", "CronDelete", "CronList"),
    ),
    "codex": (
        *("view_image", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"),
        *("update_plan", "request_user_input", "request_permissions", "tool_search", "list_agent_models"),
        *("spawn_agent", "wait_agent", "send_input", "send_message", "followup_task", "resume_agent"),
        *("close_agent", "interrupt_agent", "list_agents", "get_goal", "create_goal", "update_goal"),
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
