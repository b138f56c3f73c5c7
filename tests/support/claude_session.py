"""The hook events and transcript rows of a Claude Code session, as version 2.1.358 sends and writes them."""

import json
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from uuid import uuid4

from tests.support.attached import Agent

_REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class ClaudeSession:
    """It only tells of its calls. The caller changes the files, inside `running`."""

    def __init__(self, repo, name):
        self._agent, self._transcript = Agent(repo, name), repo.path.with_name(f"{name}.jsonl")
        self._prompt_id, self._background = "", {}
        self._transcript.touch()
        self.send("SessionStart", source="startup", model="test/model")

    def send(self, event, **fields):
        prompt = {"prompt_id": self._prompt_id} if self._prompt_id else {}
        self._agent.send(event, transcript_path=str(self._transcript), **prompt, **fields)

    def prompt(self, text):
        self._prompt_id = str(uuid4())
        self.send("UserPromptSubmit", prompt=text)

    def add_to_prompt(self, text):
        """A message that is sent while the agent works has the running prompt's id."""
        self.send("UserPromptSubmit", prompt=text)

    def stop(self):
        self.send("Stop", last_assistant_message="Done.", background_tasks=list(self._background.values()))

    def begin(self, tool, given, subagent=""):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"toolu_{uuid4().hex}"}
        call |= {"agent_id": subagent, "agent_type": "general-purpose"} if subagent else {}
        self.send("PreToolUse", **call)
        return call

    def open_dialog(self, call):
        self.send("PermissionRequest", **{key: call[key] for key in call.keys() - {"tool_use_id"}})

    @contextmanager
    def running(self, call, **response):
        """The time for which a call runs. Its closing events follow."""
        began = time.time()
        yield
        milliseconds = round((time.time() - began) * 1000)
        self.send("PostToolUse", **call, tool_response=response, duration_ms=milliseconds)
        self._end_batch(call, "Done.")

    def deny(self, call, *, with_comment):
        """With a comment the turn goes on. Without one it ends, and no event says so."""
        self._note_rejection(call, toolDenialBeforeRun=True, toolDenialByPerson=True)
        if with_comment:
            self._end_batch(call, _REJECTED)
            self.stop()

    def interrupt(self, call):
        """Esc kills the command, and sends no event."""
        self._note_rejection(call, toolCallEnded="stopped_during_run")

    def start_background_command(self, command):
        call = self.begin("Bash", {"command": command, "run_in_background": True})
        task = self._add_task(call, type="shell", command=command)
        with self.running(call, backgroundTaskId=task):
            return task

    def start_subagent(self):
        call = self.begin("Agent", {"description": "Delegated work", "prompt": "Do it"})
        task = self._add_task(call, type="subagent")
        with self.running(call, isAsync=True, status="async_launched", agentId=task):
            self.send("SubagentStart", agent_id=task, agent_type="general-purpose")
        return task

    def end_task(self, task):
        """The agent hears of the end of a background command or subagent through a prompt of its own."""
        if self._background.pop(task)["type"] == "subagent":
            self.send("SubagentStop", agent_id=task, agent_type="general-purpose")
        ids = f"<task-id>{task}</task-id>\n<tool-use-id>toolu_{task}</tool-use-id>"
        self.prompt(f"<task-notification>\n{ids}\n<status>completed</status>\n</task-notification>")
        self.stop()

    def _add_task(self, call, **fields):
        task = call["tool_use_id"].removeprefix("toolu_")
        self._background[task] = {"id": task, "status": "running", **fields}
        return task

    def _end_batch(self, call, response):
        subagent = {key: value for key, value in call.items() if key.startswith("agent_")}
        listed = {key: value for key, value in call.items() if key not in subagent}
        self.send("PostToolBatch", tool_calls=[listed | {"tool_response": response}], **subagent)

    def _note_rejection(self, call, **fields):
        result = {"type": "tool_result", "content": _REJECTED, "is_error": True}
        row = {
            "type": "user",
            "promptId": self._prompt_id,
            "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "message": {"role": "user", "content": [result | {"tool_use_id": call["tool_use_id"]}]},
            "toolUseResult": "User rejected tool use",
            "toolDenialKind": "user-rejected",
        }
        with self._transcript.open("a") as transcript:
            print(json.dumps(row | fields, separators=(",", ":")), file=transcript)
