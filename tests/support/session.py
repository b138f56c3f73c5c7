"""A `Session` on scripted models, with a front end that records what it is shown and answers from lists."""

import asyncio

from oxide_tui.agent.events import Notice
from oxide_tui.config import Config
from oxide_tui.git import GitContext
from oxide_tui.git.program.location import locate
from oxide_tui.llm.scripted import Say, ScriptedModel, ScriptedModels
from oxide_tui.session.session import Session

MODEL = "scripted/main"
SUBJECT = "feat: make the change"


def editing(path, old, new):
    change = {"path": path, "old_string": old, "new_string": new}
    return Say(calls=[("read_file", {"path": path}), ("edit_file", change)])


def writing(path, content="new\n"):
    return Say(calls=[("write_file", {"path": path, "content": content})])


def running(command):
    return Say(calls=[("run_command", {"command": command})])


EARLY = editing("poem.txt", "verse 03", "an early line")
LATE = editing("poem.txt", "verse 38", "a late line")
UTIL = editing("util.py", "size = 1", "size = 2")


class Scripts(ScriptedModels):
    def __init__(self):
        self.main = ScriptedModel(MODEL, [])
        self.weak = ScriptedModel("scripted/weak", lambda _: Say(SUBJECT))
        super().__init__(self.main, weak=self.weak)


def said_to(model, request=-1):
    """The text of one request."""
    return "\n".join(str(message["content"]) for message in model.requests[request][0])


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


class Chat:
    """Settings are keywords, with `__` for the dot."""

    def __init__(self, folder, resume=None, **settings):
        location = locate(folder)
        flags = {"model": MODEL} | {key.replace("__", "."): value for key, value in settings.items()}
        self.git = GitContext(location, Config(location.root, location.repository, flags))
        self.models = Scripts()
        self.events, self.asked, self.answers = [], [], []
        self.session = Session(self.git, self.models, self, resume)

    def show(self, event):
        self.events.append(event)

    async def approve(self, question):
        """An answer may be a coroutine function of the question."""
        self.asked.append(question)
        answer = self.answers.pop(0)
        return await answer(question) if callable(answer) else answer

    review = approve

    async def turn(self, *steps, prompt="Make the change", **options):
        self.models.main.script = list(steps)
        return await self.session.run_turn(prompt, **options)

    async def stall(self, *_):
        """A step or an answer in which the user interrupts."""
        self.session.interrupt()
        await asyncio.Event().wait()

    def shown(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def notices(self):
        return " ".join(notice.text for notice in self.shown(Notice))

    @property
    def last_prompt(self):
        """The newest prompt as the model got it, with any notes."""
        messages = self.models.main.requests[-1][0]
        return [message["content"] for message in messages if message["role"] == "user"][-1]

    async def close(self):
        await self.session.close()
        await self.git.close()
