"""Each agent's hook messages as one kind of event."""

import json
import os
import re
import time

from oxide_tui.attach.adapter import AgentAdapter, Message, needed_text, table_of, text_of
from oxide_tui.attach.agents import adapter_of
from oxide_tui.calls import requests

_LONGEST_DELAY = 30  # seconds; more is taken for a clock or a time zone that differs
_LONGEST_REPLY = 50_000
_FAILURES = ("PostToolUseFailure", "PermissionDenied")
_BACKGROUNDED = r"(?<![&|<>])&(?![&>])|\b(?:setsid|disown)\b"


class HookEvent:
    """What one hook was told. The kinds:

    start, end: of the session. prompt: the user's. resume: the agent hears that a background task ended.
    before, asked, after: a call, and its permission dialog. batch: the agent's hooks for some calls have run.
    subagent: one has been started. stop: the answer is finished. abort: it never will be.
    reply: the agent's closing words, where they come apart from the stop.
    """

    model = ""
    prompt = ""
    command: str | None = None  # what follows `/oxide`, in a typed prompt or one that a call schedules
    reply = ""
    prompt_id = ""  # the agent's own
    subagent = ""
    transcript = ""
    call = ""  # equal for a call's before and after
    calls: tuple[str, ...] = ()  # of a batch
    verb = ""
    subject = ""
    paths: tuple[str, ...] | None = None  # absolute; None where the call may write anywhere
    request: requests.Request | None = None
    seconds: float | None = None  # for which the call ran, without any dialog
    failed = False
    denied = False
    lingers = False  # a command may still be running after this event
    task = ""  # the agent's id for a background command or subagent
    running_tasks: list[str] | None = None  # at a stop, where the agent lists them

    def __init__(self, kind: str, agent: str, session: str, folder: str) -> None:
        self.kind, self.agent, self.session = kind, agent, session
        self.folder = folder  # the agent's; Claude Code's follows a command's `cd`
        self.time, self.tick = time.time(), time.monotonic()
        self.hook_parent = os.getppid()
        self.workdir = folder  # the call's own

    def __repr__(self) -> str:
        return f"Event({vars(self)})"


def parse(agent: str, message: object) -> HookEvent | None:
    """None for what we ignore, and ValueError for what is no event."""
    if not isinstance(message, dict):
        raise ValueError("the input is not an event")
    adapter = adapter_of(agent)
    message = adapter.translate(message)
    if not (kind := text_of(message, "kind")):
        return None
    folder = needed_text(message, "cwd")
    if not os.path.isabs(folder) or "\0" in folder:
        raise ValueError("the event's cwd is not an absolute path")
    event = HookEvent(kind, agent, needed_text(message, "session_id"), os.path.normpath(folder))
    event.model, event.subagent = text_of(message, "model"), text_of(message, "agent_id")
    event.prompt_id, event.transcript = (
        text_of(message, "prompt_id", "turn_id"),
        text_of(message, "transcript_path"),
    )
    if kind == "after" and (delay := _delay(text_of(message, "timestamp"), event.time)):
        event.time, event.tick = event.time - delay, event.tick - delay
    if kind in ("before", "asked", "after"):
        return _call(adapter, event, message)
    if kind == "batch":
        return _batch(adapter, event, message)
    if event.subagent and kind != "subagent":  # a subagent's prompt or stop lies within the user's turn
        return None
    event.prompt = text_of(message, "prompt") if kind == "prompt" else ""
    if message.get("is_typed", True):
        event.command = _command_in(adapter, event.prompt)
    if kind in ("stop", "abort", "reply"):
        event.reply = text_of(message, "last_assistant_message").strip()[:_LONGEST_REPLY]
    if kind == "resume":
        event.task, event.call = text_of(message, "task_id"), text_of(message, "tool_use_id")
    if isinstance(tasks := message.get("background_tasks"), list):
        event.running_tasks = [text_of(table_of(task), "id") for task in tasks]
    return event


def ask_the_user(agent: str, event: HookEvent | None, reason: str) -> str:
    """Word the answer that has the user approve a command which undo could not take back."""
    if event is None or (event.kind, event.verb) != ("before", "Run"):
        return ""
    reason = f"oxide may not be able to undo this command: {reason.rstrip('.')}."
    answer = adapter_of(agent).ask_the_user(reason)
    return json.dumps(answer) if answer else ""


def _delay(timestamp: str, now: float) -> float:
    """Work out how long the hook took to start. On a busy machine that would blur when a call ended."""
    if not timestamp:
        return 0
    from datetime import datetime

    try:
        delay = now - datetime.fromisoformat(timestamp).timestamp()
    except ValueError:
        return 0
    return delay if 0 < delay < _LONGEST_DELAY else 0


def _command_in(adapter: AgentAdapter, prompt: str) -> str | None:
    start = re.match(rf"\s*(?:/oxide|{re.escape(adapter.typed_as)})(?:\s+|$)", prompt)
    return prompt[start.end() :] if start else None


def _batch(adapter: AgentAdapter, event: HookEvent, message: Message) -> HookEvent | None:
    listed = message.get("tool_calls")
    calls = [
        call
        for each in (listed if isinstance(listed, list) else [])
        if (
            call := _call(
                adapter, HookEvent("after", event.agent, event.session, event.folder), table_of(each)
            )
        )
    ]
    event.calls = tuple(call.call for call in calls)
    event.paths = tuple(path for call in calls for path in call.paths or ())
    return event if calls else None


def _call(adapter: AgentAdapter, event: HookEvent, message: Message) -> HookEvent | None:
    tool = needed_text(message, "tool_name")
    if adapter.is_reading(tool) or message.get("tool_target_is_remote"):
        return None
    given = table_of(message.get("tool_input"))
    if tool in adapter.scheduling_tools:
        event.command = _command_in(adapter, text_of(given, "prompt"))
        return event if event.kind == "before" and event.command is not None else None
    event.call = text_of(message, "tool_use_id") or requests.digest(json.dumps([tool, given], sort_keys=True))
    event.verb, event.subject = "Use", tool
    response = table_of(message.get("tool_response"))
    event.failed = message.get("hook_event_name") in _FAILURES or bool(
        response.get("error") or message.get("failed")
    )
    event.denied = message.get("hook_event_name") == "PermissionDenied" or bool(message.get("denied"))
    if isinstance(took := message.get("duration_ms"), int | float) and 0 <= took < 1e12:
        event.seconds = took / 1000
    role = adapter.writing_tools.get(tool)
    if role == "patch" and (command := text_of(message, "parent_tool_use_id")):
        # Codex applies a command's `apply_patch` itself, and then never closes the command.
        event.call, event.verb = command, "Run"
        return event if event.kind == "after" else None
    if role == "shell":
        _command(event, tool, given, response)
        event.lingers |= bool(message.get("lingers"))
    elif role:
        _files(adapter, event, role, given)
    return event


def _command(event: HookEvent, tool: str, given: Message, response: Message) -> None:
    event.verb, event.subject = "Run", text_of(given, "command") or tool
    event.workdir = _absolute(event, text_of(given, "dir_path", "workdir", "directory"))
    event.failed |= bool(response.get("exit"))
    event.task = text_of(response, "backgroundTaskId")
    event.lingers = bool(
        given.get("run_in_background")
        or given.get("is_background")
        or response.get("backgroundTaskId")
        or re.search(_BACKGROUNDED, re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", event.subject))
    )


def _files(adapter: AgentAdapter, event: HookEvent, role: str, given: Message) -> None:
    """Where the input does not say for sure which files are meant, `paths` stays None."""
    if role == "patch":
        request = requests.patch(text_of(given, "command", "patchText"), event.workdir)
    else:
        name = text_of(given, "file_path", "filePath", "notebook_path", "path")
        path = _absolute(event, name)
        if not name or not adapter.is_sure_of_path(name, path, given):
            return
        request = {path: _wish(role, given)}
    if request and not any("\0" in path for path in request):
        event.paths, event.request = tuple(request), request
        event.verb = "Write" if role == "write" else "Edit"
        event.subject = ", ".join(path.removeprefix(event.folder + "/") for path in request)


def _wish(role: str, given: Message) -> requests.Wish:
    if role == "write":
        return requests.write(text_of(given, "content", "file_text"))
    if role == "notebook":
        return requests.cell(
            text_of(given, "edit_mode"), text_of(given, "cell_id"), text_of(given, "new_source")
        )
    edits = given.get("edits")
    return requests.edit(
        [
            (
                text_of(each, "old_string", "oldString", "old_str", "oldText"),
                text_of(each, "new_string", "newString", "new_str", "newText"),
                any(each.get(key) for key in ("replace_all", "replaceAll", "allow_multiple")),
            )
            for each in map(table_of, edits if isinstance(edits, list) else [given])
        ]
    )


def _absolute(event: HookEvent, name: str) -> str:
    return os.path.normpath(os.path.join(event.folder, name))
