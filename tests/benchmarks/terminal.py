"""A program on a pseudo-terminal, watched by its raw output. Polling tmux would cost too much."""

import contextlib
import os
import pty
import signal
import subprocess
import termios
import threading
import time
from pathlib import Path

_SIZE = (42, 140)
_PATIENCE = 120
_LOCAL_FLAGS = 3


class Program:
    def __init__(self, command, folder):
        self._terminal, other_end = pty.openpty()
        termios.tcsetwinsize(other_end, _SIZE)
        modes = termios.tcgetattr(other_end)
        modes[_LOCAL_FLAGS] &= ~termios.ECHO  # only the program may show what is typed
        termios.tcsetattr(other_end, termios.TCSANOW, modes)
        self._output = bytearray()
        self._arrived = threading.Condition()
        self.began = time.perf_counter()
        self._process = subprocess.Popen(
            command, cwd=folder, stdin=other_end, stdout=other_end, stderr=other_end, start_new_session=True
        )
        os.close(other_end)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGTERM)
        self._process.wait()
        self._reader.join()
        os.close(self._terminal)

    def type(self, keys):
        """What was shown before is forgotten."""
        with self._arrived:
            self._output.clear()
        os.write(self._terminal, keys.encode())

    def send(self, prompt):
        """Returns when Enter was pressed."""
        self.type(f"\x1b[200~{prompt}\x1b[201~")
        self.see(prompt[-8:])
        self.type("\r")
        return time.perf_counter()

    def shows(self, text, within):
        with self._arrived:
            return self._arrived.wait_for(lambda: text.encode() in self._output, within)

    def see(self, text):
        """Returns when it showed."""
        assert self.shows(text, _PATIENCE), f"Waited in vain for {text!r}: {bytes(self._output[-3000:])}"
        return time.perf_counter()

    def seconds_to_first_character(self):
        while not self.shows("Ж", 0.01):
            assert self._process.poll() is None, self._output.decode(errors="replace")
            if not termios.tcgetattr(self._terminal)[_LOCAL_FLAGS] & termios.ICANON:
                os.write(self._terminal, "Ж".encode())
        return time.perf_counter() - self.began

    def processes(self):
        """The folder in /proc of the program, and then of each of its children."""
        own = Path(f"/proc/{self._process.pid}")
        children = " ".join(file.read_text() for file in own.glob("task/*/children"))
        return [own, *(own.with_name(child) for child in children.split())]

    def cpu_seconds(self):
        """Children included, ended ones too."""
        ticks = 0
        for process in self.processes():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                ticks += sum(map(int, (process / "stat").read_text().rpartition(")")[2].split()[11:15]))
        return ticks / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        """Resident, of the program and of its children together."""
        pages = [int((process / "statm").read_text().split()[1]) for process in self.processes()]
        return [each * os.sysconf("SC_PAGE_SIZE") / 1e6 for each in (pages[0], sum(pages[1:]))]

    def _read(self):
        with contextlib.suppress(OSError):  # how a pseudo-terminal says that the program has ended
            while data := os.read(self._terminal, 1 << 16):
                with self._arrived:
                    self._output += data
                    self._arrived.notify_all()
