"""Stands in for Claude Code: it changes files itself, and hands its events to our hook."""

import json
import subprocess
from itertools import count

from oxide_tui.attach.hook import HookDelivery

_ids = count()


class Agent:
    def __init__(self, repo, session="one"):
        self.repo, self.session = repo, session

    def send(self, name, **fields):
        message = {"session_id": self.session, "cwd": str(self.repo.path), "hook_event_name": name, **fields}
        return HookDelivery("claude").handle(json.dumps(message).encode())

    def prompt(self, text="Change it"):
        return self.send("UserPromptSubmit", prompt=text)

    def stop(self, reply=""):
        self.send("Stop", last_assistant_message=reply)

    def begin(self, tool="Bash", **given):
        call = {"tool_name": tool, "tool_input": given, "tool_use_id": f"call{next(_ids)}"}
        self.send("PreToolUse", **call)
        return call

    def end(self, call):
        self.send("PostToolUse", **call)

    def write(self, path, content, *, ends=True):
        call = self.begin("Write", file_path=str(self.repo.path / path), content=content)
        self.repo.write(path, content)
        return self.end(call) if ends else call

    def run(self, script, *, ends=True):
        call = self.begin(command=script)
        subprocess.run(["sh", "-c", script], cwd=self.repo.path, check=True)
        return self.end(call) if ends else call
