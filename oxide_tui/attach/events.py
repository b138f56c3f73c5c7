"""Each agent's hook messages as one kind of event, and what a hook prints in return."""

import json
import os
import re
import time

from oxide_tui.attach.tools import EVENTS, FAILURES, NAMESPACES, READING, WRITING
from oxide_tui.calls import requests

Message = dict[str, object]

_BACKGROUNDED = r"(?<![&|<>])&(?![&>])|\b(?:setsid|disown)\b"


class Event:
    """What one hook was told. The kinds:

    start, end: of the session. prompt: the user's. resume: the agent hears that a background task ended.
    before, asked, after: a call, and its permission dialog. batch: the agent's hooks for some calls have run.
    subagent: one has been started. stop: the answer is finished. abort: it never will be.
    """

    model = ""
    prompt = ""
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


def parse(agent: str, message: object) -> Event | None:
    """None for what we ignore, and ValueError for what is no event."""
    if agent not in EVENTS or not isinstance(message, dict):
        raise ValueError("the input is not an event")
    name = _needed(message, "hook_event_name")
    if (kind := EVENTS[agent].get(name)) is None:
        return None
    folder = _needed(message, "cwd")
    if not os.path.isabs(folder) or "\0" in folder:
        raise ValueError("the event's cwd is not an absolute path")
    event = Event(kind, agent, _needed(message, "session_id"), os.path.normpath(folder))
    event.model, event.subagent = _text(message, "model"), _text(message, "agent_id")
    event.prompt_id, event.transcript = (
        _text(message, "prompt_id", "turn_id"),
        _text(message, "transcript_path"),
    )
    if name == "Notification":
        return _gemini_dialog(event, message)
    if kind in ("before", "asked", "after"):
        return _call(event, message)
    if kind == "batch":
        return _batch(event, message)
    if event.subagent and kind != "subagent":  # a subagent's prompt or stop lies within the user's turn
        return None
    event.prompt = _text(message, "prompt") if kind == "prompt" else ""
    if agent == "claude" and event.prompt.startswith("<task-notification>"):
        event.task, event.call = (_tagged(event.prompt, tag) for tag in ("task-id", "tool-use-id"))
        event.kind, event.prompt = "resume", ""
    if isinstance(tasks := message.get("background_tasks"), list):
        event.running_tasks = [_text(_table(task), "id") for task in tasks]
    return event


def answer(agent: str, event: Event | None, context: str) -> str:
    """Word a note for the agent. All four take silence for consent, and a note only with a prompt."""
    if event is None or event.kind != "prompt" or not context:
        return ""
    name = next(name for name, kind in EVENTS[agent].items() if kind == "prompt")
    return json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})


def ask_the_user(agent: str, event: Event | None, reason: str) -> str:
    """Word the answer that has the user approve a command which undo could not take back.

    Codex and OpenCode have no such answer.
    """
    if event is None or (event.kind, event.verb) != ("before", "Run"):
        return ""
    reason = f"oxide may not be able to undo this command: {reason.rstrip('.')}."
    if agent == "gemini":
        return json.dumps({"decision": "ask", "systemMessage": reason})
    decision = {
        "hookEventName": "PreToolUse",
        "permissionDecision": "ask",
        "permissionDecisionReason": reason,
    }
    return json.dumps({"hookSpecificOutput": decision}) if agent == "claude" else ""


def _tagged(text: str, tag: str) -> str:
    return found[1] if (found := re.search(f"<{tag}>([^<]*)</{tag}>", text)) else ""


def _gemini_dialog(event: Event, message: Message) -> Event | None:
    if message.get("notification_type") != "ToolPermission":
        return None
    if command := _text(_table(message.get("details")), "command"):
        event.verb, event.subject = "Run", command
    return event


def _batch(event: Event, message: Message) -> Event | None:
    listed = message.get("tool_calls")
    calls = [
        call
        for each in (listed if isinstance(listed, list) else [])
        if (call := _call(Event("after", event.agent, event.session, event.folder), _table(each)))
    ]
    event.calls = tuple(call.call for call in calls)
    event.paths = tuple(path for call in calls for path in call.paths or ())
    return event if calls else None


def _call(event: Event, message: Message) -> Event | None:
    tool = _needed(message, "tool_name")
    names = tool, *(tool.removeprefix(namespace) for namespace in NAMESPACES)
    if any(name in READING[event.agent] for name in names) or message.get("tool_target_is_remote"):
        return None
    given = _table(message.get("tool_input"))
    event.call = _text(message, "tool_use_id") or requests.digest(json.dumps([tool, given], sort_keys=True))
    event.verb, event.subject = "Use", tool
    response = _table(message.get("tool_response"))
    event.failed = message.get("hook_event_name") in FAILURES or bool(response.get("error"))
    event.denied = message.get("hook_event_name") == "PermissionDenied"
    if isinstance(took := message.get("duration_ms"), int | float) and 0 <= took < 1e12:
        event.seconds = took / 1000
    role = WRITING[event.agent].get(tool)
    if role == "patch" and (command := _text(message, "parent_tool_use_id")):
        # Codex applies a command's `apply_patch` itself, and then never closes the command.
        event.call, event.verb = command, "Run"
        return event if event.kind == "after" else None
    if role == "shell":
        _command(event, tool, given, response)
    elif role:
        _files(event, role, given)
    return event


def _command(event: Event, tool: str, given: Message, response: Message) -> None:
    event.verb, event.subject = "Run", _text(given, "command") or tool
    event.workdir = _absolute(event, _text(given, "dir_path", "workdir"))
    report = _text(response, "llmContent")  # Gemini CLI tells only the model
    event.failed |= bool(response.get("exit") or re.search(r"(?m)^Exit Code: [1-9]", report))
    event.task = _text(response, "backgroundTaskId")
    event.lingers = bool(
        tool == "Monitor"
        or given.get("run_in_background")
        or given.get("is_background")
        or response.get("backgroundTaskId")
        or "Command moved to background" in report
        or "\nBackground PIDs: " in report
        or re.search(_BACKGROUNDED, re.sub(r"""'[^']*'|"[^"]*"|\\.""", "", event.subject))
    )


def _files(event: Event, role: str, given: Message) -> None:
    """Where the input does not say for sure which files are meant, `paths` stays None."""
    if role == "patch":
        request = requests.patch(_text(given, "command", "patchText"), event.workdir)
    else:
        name = _text(given, "file_path", "filePath", "notebook_path")
        path = _absolute(event, name)
        if not name or (event.agent == "gemini" and _is_guessed(name, path, given)):
            return
        request = {path: _wish(role, given)}
    if request and not any("\0" in path for path in request):
        event.paths, event.request = tuple(request), request
        event.verb = "Write" if role == "write" else "Edit"
        event.subject = ", ".join(path.removeprefix(event.folder + "/") for path in request)


def _is_guessed(name: str, path: str, given: Message) -> bool:
    """Gemini CLI may drop a leading @, and searches other folders for a file to edit that is not there."""
    searched = not os.path.isabs(name) and given.get("old_string") and not os.path.exists(path)
    return name.startswith("@") or bool(searched)


def _wish(role: str, given: Message) -> requests.Wish:
    if role == "write":
        return requests.write(_text(given, "content"))
    if role == "notebook":
        return requests.cell(_text(given, "edit_mode"), _text(given, "cell_id"), _text(given, "new_source"))
    edits = given.get("edits")
    return requests.edit(
        [
            (
                _text(each, "old_string", "oldString"),
                _text(each, "new_string", "newString"),
                any(each.get(key) for key in ("replace_all", "replaceAll", "allow_multiple")),
            )
            for each in map(_table, edits if isinstance(edits, list) else [given])
        ]
    )


def _absolute(event: Event, name: str) -> str:
    return os.path.normpath(os.path.join(event.folder, name))


def _table(value: object) -> Message:
    return value if isinstance(value, dict) else {}


def _text(message: Message, *keys: str) -> str:
    """The first of these fields that is text. Half a surrogate pair, which JSON allows, cannot be stored."""
    found = next((value for key in keys if isinstance(value := message.get(key), str)), "")
    return found.encode(errors="replace").decode()


def _needed(message: Message, key: str) -> str:
    if not (found := _text(message, key)):
        raise ValueError(f"the event has no {key}")
    return found
