"""The interface behind which each attached agent's differences are kept.

Most agents copy Claude Code's hooks, so its forms are the defaults and an adapter states only what differs.
Every hook loads this module and one adapter, so they import nothing heavy at the top.
"""

import json
import os

from oxide_tui.calls.spool import HOOK_PATIENCE

Message = dict[str, object]

COMMON_EVENTS = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before",
    "PermissionRequest": "asked",
    "PostToolUse": "after",
    "SubagentStart": "subagent",
    "Stop": "stop",
    "SessionEnd": "end",
}
HOOK_TIMEOUT = int(HOOK_PATIENCE) + 15  # seconds; the hook gives up first, so that it can say why
WRITTEN_BY = "Written by `oxide attach`, and removed by `oxide detach`."  # it marks a file as ours
COMMAND_SUMMARY = "Undo, redo, log, diff, why, restore or tidy, with no model call"
UNANSWERED = "oxide's hook should have answered this, and did not. Do nothing, and suggest `oxide doctor`."
UNNAMED_TOOL = "?"  # in a dialog's event that does not say which call it is for


class AgentAdapter:
    """One agent: where its hooks are installed, how its events are read, and how they are answered."""

    title = ""
    programs: tuple[str, ...] = ()  # that show it to be installed; by default, its name
    events: dict[str, str] = COMMON_EVENTS  # its name for each event, and the kind of `events.HookEvent`
    # The role of each tool that writes: write, edit, notebook, patch or shell. A tool that is named neither
    # here nor in `reading_tools` may write anywhere, and is treated as a command is.
    writing_tools: dict[str, str]
    # Tools that write nothing themselves. Some wait for the user or for a subagent, whose own calls have
    # hooks, so the time that they take is never the agent's.
    reading_tools: tuple[str, ...] = ()
    scheduling_tools: tuple[
        str, ...
    ] = ()  # by which the model can submit a prompt later, as if it were typed
    hooks_file = "settings.json"  # in `folder()`
    allows_comments = False  # in that file
    required_settings: Message | None = None  # what that file must hold besides
    has_status_line = False  # as Claude Code's `statusLine`
    lends_hooks = False  # other programs run the hooks in its settings too
    hook_runs_in_its_folder = False  # so that the hook's working folder is better than the event's `cwd`
    typed_as = "/oxide"
    takes_notes_at = "prompt"  # the kind of event whose answer can add to what the model reads
    # The kinds whose answer can show the user a line. The first says that the session is recorded.
    shows_notices_at: tuple[str, ...] = ("start", "prompt", "before", "after", "stop")

    @property
    def name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    # Installing

    def folder(self) -> str:
        """Return the folder of the agent's user-level settings."""
        raise NotImplementedError

    def own_file(self, command: list[str]) -> str | None:
        """Return the whole text of `hooks_file` if it is ours alone, or None if it holds other settings."""
        return None

    def hook_entry(self, kind: str, command: str) -> Message:
        """Return what goes in the list of hooks for one kind of event."""
        matcher = {"matcher": self.matcher()} if kind in ("before", "after") else {}
        return {**matcher, "hooks": [self.hook(kind, command)]}

    def hook(self, kind: str, command: str) -> Message:
        return {"type": "command", "command": command, "timeout": HOOK_TIMEOUT}

    def matcher(self) -> str:
        """Return the pattern of the tools for which a hook is started."""
        return f"^(?!({'|'.join(self.reading_tools)})$)"

    def command_file(self) -> tuple[str, str] | None:
        """Return the name and text of the file without which the agent would refuse `/oxide`, if any."""
        return None

    def usage_files(self) -> str:
        """Return a glob of files that the agent writes whenever it is used, such as its transcripts."""
        raise NotImplementedError

    def missing_step(self, settings: Message, places: list[tuple[str, int, int]], heard: float | None) -> str:
        """Say what the user must still do before our hooks, which are at `places` in `settings`, can run."""
        if settings.get("disableAllHooks"):
            return f"Take `disableAllHooks` out of {self.folder()}/{self.hooks_file}."
        return ""

    # Reading events

    def has_sent(self, message: Message) -> bool:
        """Say whether a message that reached another agent's hook is really from this one."""
        return False

    def translate(self, message: Message) -> Message:
        """Put a message in Claude Code's fields, and add its `kind`, which is None for one that we ignore.

        It may add the switches `failed`, `denied` and `lingers` for a call, and `is_typed` for a prompt.
        """
        return message | {"kind": self.events.get(needed_text(message, "hook_event_name"))}

    def is_reading(self, tool: str) -> bool:
        return tool in self.reading_tools

    def is_sure_of_path(self, name: str, path: str, tool_input: Message) -> bool:
        """Say whether a file tool that was given `name` will write the absolute `path`, and no other."""
        return True

    # Answering. Every agent takes silence for consent.

    def answer(self, note: str, notice: str) -> str:
        """Word what a hook prints, with a note for the model, a notice for the user, both or neither."""
        name = next(name for name, kind in self.events.items() if kind == "prompt")
        fields: Message = {"systemMessage": notice} if notice else {}
        fields |= {"hookSpecificOutput": {"hookEventName": name, "additionalContext": note}} if note else {}
        return json.dumps(fields) if fields else ""

    def answer_in_chat(self, text: str) -> Message:
        """Word the answer to a prompt that keeps it from the model, and shows `text` to the user."""
        return {"decision": "block", "reason": text}

    def ask_the_user(self, reason: str) -> Message | None:
        """Word the answer that has the user approve a command."""
        return self.decide("ask", reason)

    def decide(self, decision: str, reason: str) -> Message:
        """Word the answer to a call that is about to run. `decision` is ask or deny."""
        fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **fields}}


def named_folder(variable: str, otherwise: str) -> str:
    """Return the folder that an environment variable names, or else a default, which may start with ~."""
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or otherwise))


def unanswered_command(header: str) -> str:
    """Return a Markdown command that only the user can start. A model reads it only if our hook failed."""
    fields = f"# {WRITTEN_BY}\n{header}\ndescription: {COMMAND_SUMMARY}\ndisable-model-invocation: true"
    return f"---\n{fields}\n---\n{UNANSWERED}\n"


def from_template(name: str, **values: object) -> str:
    """Return a plugin from beside the adapters, with each `__NAME__` replaced by a value as JSON."""
    text = f"// {WRITTEN_BY}\n// It tells oxide of each prompt and tool call, so that a turn can be undone.\n"
    for part in ("deliver.js", name):
        with open(f"{os.path.dirname(__file__)}/agents/{part}", encoding="utf-8") as file:
            text += f"\n{file.read()}"
    for key, value in values.items():
        text = text.replace(f"__{key.upper()}__", json.dumps(value))
    return text


def table_of(value: object) -> Message:
    return value if isinstance(value, dict) else {}


def text_of(message: Message, *keys: str) -> str:
    """Return the first of these fields that is text, less any half of a surrogate pair, which JSON allows."""
    found = next((value for key in keys if isinstance(value := message.get(key), str)), "")
    return found.encode(errors="replace").decode()


def needed_text(message: Message, key: str) -> str:
    if not (found := text_of(message, key)):
        raise ValueError(f"the event has no {key}")
    return found
