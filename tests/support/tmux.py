"""A program in a real terminal, on a tmux server of its own."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OXIDE = str(Path(sys.executable).with_name("oxide"))
_PATIENCE = 90  # the first request waits for litellm to load


class Terminal:
    """When the program ends, the terminal shows `[ended STATUS]` and stays."""

    def __init__(self, command, folder, environment=None, size=(140, 42)):
        # Not under the test's folder, whose path may be too long for a socket.
        self._folder = tempfile.TemporaryDirectory(prefix="oxide-tmux-")
        # These would override the terminal's own size.
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self._environment = inherited | {"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"} | (environment or {})
        script = f'trap : INT; {shlex.join(command)}; echo "[ended $?]"; exec cat'
        self.tmux("new-session", "-d", "-x", str(size[0]), "-y", str(size[1]), "-c", str(folder), script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", f"{self._folder.name}/socket", *arguments]
        return subprocess.run(
            command, env=self._environment, capture_output=True, text=True, check=True
        ).stdout

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def is_restored(self):
        """On the ordinary screen, with the cursor shown and the mouse given back."""
        return self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}") == "010\n"

    def paste(self, text):
        self.tmux("set-buffer", text, ";", "paste-buffer", "-p")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def send(self, text):
        self.tmux("send-keys", "-l", text)
        self.press("Enter")

    def until(self, condition, what=None):
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"Waited in vain for {what or condition}\n{self.screen()}"
            time.sleep(0.05)

    def see(self, *texts):
        for text in texts:
            self.until(lambda text=text: text in self.screen(), repr(text))

    def lose(self, text):
        self.until(lambda: text not in self.screen(), f"{text!r} to go")
