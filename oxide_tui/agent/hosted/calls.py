"""A hosted agent's tool calls, which arrive as patches, turned into our events."""

import difflib
import json
import re
import shlex
import time
from pathlib import Path
from typing import Any

from acp import schema
from msgspec import Struct, field

from oxide_tui.agent.events import Notice, ToolFinished, ToolKind, ToolOutput, ToolStarted
from oxide_tui.agent.hosted.idle_time import IdleTracker
from oxide_tui.agent.output_limits import MAX_BYTES, cut_line, lines_that_fit
from oxide_tui.agent.protocol import AgentHost, WatchedWork
from oxide_tui.base.text import one_line
from oxide_tui.errors import OxideError

Patch = schema.ToolCallStart | schema.ToolCallUpdate

READ_ONLY_KINDS = ("read", "search", "think", "fetch")
_SHOWN_AS: dict[str, tuple[ToolKind, str]] = {
    "read": ("read", "Read"),
    "edit": ("edit", "Edit"),
    "delete": ("edit", "Delete"),
    "move": ("edit", "Move"),
    "search": ("search", "Search"),
    "execute": ("command", "Run"),
    "think": ("other", "Think"),
    "fetch": ("other", "Fetch"),
}
# How long after a call's first write its announcement may reach us: usually, and at most.
_USUAL_DELAY, LONGEST_DELAY = 0.4, 1.0
_FILE_KINDS = ("read", "edit", "delete", "move")
_LONGEST_DIFFED = 200_000  # characters; difflib is slow, and the host shows the real diff anyway
_WRAPPED = re.compile(r"(`{3,})\w*\n(?:<tool_use_error>)?(.*?)(?:</tool_use_error>)?\n\1\n?", re.DOTALL)


def text_of(block: object) -> str:
    """Return a content block's text, or the name of its type if it has none."""
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.ResourceContentBlock():
            return f"[{block.name}]({block.uri})"
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as resource):
            return resource.text
    return f"[{getattr(block, 'type', 'content')}]"


def _unwrapped(text: str) -> str:
    """Remove the code fence that some agents put around a result, for clients that show Markdown."""
    found = _WRAPPED.fullmatch(text)
    return found[2] if found else text


def _at(value: object, *keys: str) -> object:
    """Look up nested keys in data whose shape is up to each agent. Return None if one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _live_output(patch: Patch) -> str:
    """Return the new output of a command that the agent runs itself, as Codex and Claude Code send it."""
    data = _at(patch.field_meta, "terminal_output_delta", "data")
    return data if isinstance(data, str) else ""


def cap_output(text: str) -> str:
    lines = text[: MAX_BYTES * 2].split("\n")
    shown = lines_that_fit(map(cut_line, lines))
    return "\n".join(shown if len(shown) == len(lines) else [*shown, "[…]"])


class HostedCall(Struct):
    """All that a hosted agent has said so far about one tool call."""

    id: str
    workspace: Path
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    content: list[Any] = field(default_factory=list)
    locations: list[schema.ToolCallLocation] = field(default_factory=list)
    raw_input: Any = None
    raw_output: Any = None
    exit_status: int | None = None
    streamed: str = ""  # the output that has been shown live
    terminal_output: str = ""
    has_our_terminal: bool = False  # which shows its output itself
    commands: int = 0  # those that run in our terminals now
    was_announced: bool = False  # announced by the agent before it was done
    is_asking: bool = False
    started: bool = False
    finished: bool = False
    denied: bool = False
    may_run_from: float = field(default_factory=time.time)  # when it was described, or else allowed

    def first_write(self) -> float:
        """Return the earliest moment at which the call may have written anything.

        A file tool writes only the files that it names, so their times show whether it was announced late.
        """
        if not (self.kind in _FILE_KINDS and self.paths):
            return self.may_run_from - _USUAL_DELAY
        earliest, times = self.may_run_from - LONGEST_DELAY, [self.may_run_from]
        for path in self.paths if self.kind != "read" else ():
            try:
                times.append((self.workspace / path).stat().st_ctime)
            except (OSError, ValueError):
                times += [earliest] * (self.kind != "edit")  # it may just have been removed
        return min(moment for moment in times if moment >= earliest)

    def as_work(self) -> WatchedWork:
        """Describe a command that has just run, for the host to judge. Any other call owns all its time."""
        if self.kind != "execute" or not self.was_announced:
            return {}
        line = self.raw_input.get("command") if isinstance(self.raw_input, dict) else None
        return {"command": line if isinstance(line, str) else self.title, "since": self.may_run_from}

    def apply(self, patch: Patch) -> None:
        for name in ("title", "kind", "status", "locations", "raw_input", "raw_output"):
            if value := getattr(patch, name):
                setattr(self, name, value)
        if patch.content or (patch.content is not None and patch.status == "completed"):
            self.content = list(patch.content)
        if len(self.terminal_output) <= MAX_BYTES * 2:
            self.terminal_output += _live_output(patch)
        for status in (
            _at(patch.field_meta, "terminal_exit", "exit_code"),
            _at(patch.raw_output, "metadata", "exit"),  # OpenCode, whose failing commands are "completed"
        ):
            if isinstance(status, int):
                self.exit_status = status

    @property
    def command(self) -> str:
        given = _at(self.raw_input, "command")
        if self.kind != "execute" or not given:
            return ""
        return shlex.join(map(str, given)) if isinstance(given, list) else str(given)

    @property
    def may_be_writing(self) -> bool:
        in_background = any(_at(self.raw_input, key) for key in ("run_in_background", "is_background"))
        if self.commands or (in_background and not self.denied):
            return True
        return not (self.finished or self.is_asking)

    @property
    def is_described(self) -> bool:
        """Whether enough is known to show the call.

        Agents announce a call before they know its arguments, and a shown line cannot be reworded.
        """
        known = self.command if self.kind == "execute" else self.paths or self.raw_input
        return self.status != "pending" or bool(known)

    @property
    def shown_as(self) -> tuple[ToolKind, str]:
        return _SHOWN_AS.get(self.kind, ("other", "Use"))

    @property
    def paths(self) -> list[str]:
        named = self.locations or self._edits
        return list(dict.fromkeys(each.path for each in named))

    @property
    def subject(self) -> str:
        kind, verb = self.shown_as
        if kind in ("read", "edit") and self.paths:
            return ", ".join(map(self._name, self.paths))
        pattern = _at(self.raw_input, "pattern") if kind == "search" else ""
        return self.command or str(pattern or "") or self.title.removeprefix(f"{verb} ")

    @property
    def text(self) -> str:
        blocks = [each.content for each in self.content if isinstance(each, schema.ContentToolCallContent)]
        return "\n".join(_unwrapped(text_of(block)) for block in blocks)

    @property
    def output(self) -> str:
        raw = self.raw_output if isinstance(self.raw_output, str) and not self._edits else ""
        return self.terminal_output or self.text or raw

    @property
    def summary(self) -> str:
        """How the call ended. A failure gives its cause, since `oxide run` shows no more than this."""
        if self.denied:
            return "denied"
        if self.exit_status:
            return f"exit {self.exit_status}"
        if self.status == "completed":
            return "done"
        return one_line(self.output.strip().partition("\n")[0], 200) or "failed"

    @property
    def diffs(self) -> str:
        return "\n".join(map(self._diff, self._edits))

    @property
    def particulars(self) -> str:
        """What the user needs to judge the call, beyond its subject."""
        given = json.dumps(self.raw_input, indent=2, ensure_ascii=False) if self.raw_input else ""
        return cap_output(self.diffs or self.text or ("" if self.command else given))

    @property
    def _edits(self) -> list[schema.FileEditToolCallContent]:
        return [each for each in self.content if isinstance(each, schema.FileEditToolCallContent)]

    def _name(self, path: str) -> str:
        return path.removeprefix(f"{self.workspace}/")

    def _diff(self, edit: schema.FileEditToolCallContent) -> str:
        old, new, name = edit.old_text or "", edit.new_text, self._name(edit.path)
        if len(old) + len(new) > _LONGEST_DIFFED:
            return f"{name}: {len(old):,} characters become {len(new):,}"
        return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm=""))


class HostedCallTracker:
    """Follows one turn's tool calls, shows them, and has their changes recorded."""

    def __init__(self, host: AgentHost) -> None:
        self._host = host
        self._calls: dict[str, HostedCall] = {}
        self.changed_files = False
        self.pauses = IdleTracker(host)

    async def update(self, patch: Patch, arrived: float | None = None, *, asks: bool = False) -> HostedCall:
        """Apply a patch to its tool call, and emit the events that follow from it.

        `arrived` is when the agent's message came. It is None for a call that we make up.
        `asks` says that the message asks permission, so the agent has not acted yet.
        """
        is_new = patch.tool_call_id not in self._calls
        call = self._calls.setdefault(
            patch.tool_call_id, HostedCall(patch.tool_call_id, self._host.workspace)
        )
        if call.finished:
            return call
        call.apply(patch)
        is_over = call.status in ("completed", "failed")
        if is_new:
            call.was_announced = arrived is not None and not is_over
            if is_over:
                self.pauses.forget()
        if arrived and (is_new or not (call.started or is_over)):
            call.may_run_from = arrived
        if asks or call.is_described:  # until then, the model is still writing the call's arguments
            self.start(call)
            await self.end_pause(arrived if asks else call.first_write())
        if call.kind == "execute" and not call.denied:
            self._stream(call, patch)
        if is_over:
            await self._record_changes(call)
            self.finish(call, call.summary)
            self.pause_after(call)
        return call

    async def end_pause(self, moment: float | None = None) -> None:
        """End any pause at `moment` or now, or earlier if a call that was never described may have run."""
        vague = (call.first_write() for call in self.running() if not call.started)
        await self.pauses.end(min([moment or time.time(), *vague]))

    def pause_after(self, call: HostedCall) -> None:
        """Begin a pause after `call` if nothing else may be writing.

        Only an agent that announces its calls in advance is assumed idle when it announces none.
        """
        if call.was_announced and not self._others_at_work(call) and not call.may_be_writing:
            self.pauses.begin()

    def _others_at_work(self, call: HostedCall) -> bool:
        return any(each.may_be_writing for each in self._calls.values() if each is not call)

    def start(self, call: HostedCall) -> None:
        if not call.started:
            call.started = True
            self._host.emit(ToolStarted(call.id, *call.shown_as, call.subject))

    def finish(self, call: HostedCall, summary: str) -> None:
        self.start(call)
        call.finished = True
        output = cap_output("\n".join(filter(None, (call.output, call.diffs))))
        self._host.emit(ToolFinished(call.id, summary == "done", summary, output))

    def running(self, kind: ToolKind | None = None) -> list[HostedCall]:
        """The unfinished calls, oldest first."""
        return [
            call for call in self._calls.values() if not call.finished and kind in (None, call.shown_as[0])
        ]

    @property
    def any_denied(self) -> bool:
        return any(call.denied for call in self._calls.values())

    def _stream(self, call: HostedCall, patch: Patch) -> None:
        """Emit a call's new output, which may come piece by piece or whole each time.

        Until a call runs, its text only describes it.
        """
        more = _live_output(patch)
        if call.status in ("in_progress", "completed") and patch.content and not call.has_our_terminal:
            text = call.text[:MAX_BYTES]
            if text.startswith(call.streamed):
                more, call.streamed = text[len(call.streamed) :], text
        if more:
            self.start(call)
            self._host.emit(ToolOutput(call.id, more))

    async def _record_changes(self, call: HostedCall) -> None:
        """Have the host show, under this call, what the agent has written to the disk itself."""
        # Codex calls `find -delete` a search, so a call's kind alone is not trusted to begin a pause.
        if call.kind in READ_ONLY_KINDS and self._others_at_work(call):
            return
        try:
            async with self._host.watch(call.id, sandboxed=False, **call.as_work()) as watch:
                pass
        except OxideError as error:
            self._host.emit(Notice(str(error), "warning"))
        else:
            self.changed_files |= bool(watch.changed)
