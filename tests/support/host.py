"""A small `Host` on real folders, with no journal, that records what an agent tells and asks it."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from oxide_tui.agent.events import FileSeen, MessageAdded, Spent
from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import TextDelta


@dataclass
class FolderWatch:
    call: str
    sandboxed: bool
    git_folders: list
    changed: list = field(default_factory=list)
    unkept: str = ""


class FolderHost:
    """Says no, unless `answers` maps the kind of approval to an answer or a coroutine function."""

    def __init__(self, root, workspace=None, settings=None):
        self.root = root.resolve()
        self.workspace = (workspace or root).resolve()
        self.settings = settings or Settings()
        self.answers = {"command": ApprovalAnswer("once")}
        self.git_folders_behind = []
        self.events, self.asked, self.written, self.watches = [], [], [], []
        self._recorded = {}
        self._depth = 0

    def emit(self, event):
        self.events.append(event)

    async def approve(self, approval):
        self.asked.append(approval)
        answer = self.answers.get(approval.kind, ApprovalAnswer("no"))
        return await answer() if callable(answer) else answer

    async def write(self, call, path, content, expected):
        if (path.read_bytes() if path.exists() else None) != expected:
            raise OxideError(f"{path.name} changed just now.")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        self._recorded[path] = content
        self.written.append((call, path))

    @asynccontextmanager
    async def watch(self, call, *, sandboxed, **work):
        watch = FolderWatch(call, sandboxed, [*self.root.rglob(".git"), *self.git_folders_behind])
        if not self._depth:
            self._recorded = self._contents()
        self._depth += 1
        try:
            yield watch
        finally:
            self._depth -= 1
            before, self._recorded = self._recorded, self._contents()
            watch.changed = [
                path for path in before | self._recorded if before.get(path) != self._recorded.get(path)
            ]
            self.watches.append(watch)

    async def list_files(self):
        return sorted(str(path.relative_to(self.workspace)) for path in self._files(self.workspace))

    def _files(self, folder):
        return [path for path in folder.rglob("*") if ".git" not in path.parts and not path.is_dir()]

    def _contents(self):
        return {path: path.read_bytes() for path in self._files(self.root) if path.is_file()}

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    async def wait_for(self, kind, text=""):
        while not any(text in repr(event) for event in self.of(kind)):
            await asyncio.sleep(0.01)

    @property
    def cost(self):
        return sum(event.usage.cost for event in self.of(Spent))

    @property
    def said(self):
        return "".join(event.text for event in self.of(TextDelta))

    @property
    def messages(self):
        return [event.message for event in self.of(MessageAdded)]

    @property
    def seen(self):
        return {event.path: event for event in self.of(FileSeen)}
