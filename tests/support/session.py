"""A `OpenWorkspace` on scripted models, with a view that records what it is told and answers from lists."""

import asyncio

from oxide_tui.agent.events import Notice
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel, ScriptedModels
from oxide_tui.session.control.updates import PendingQuestion
from oxide_tui.session.workspace import OpenWorkspace

MODEL = "scripted/main"
SUBJECT = "feat: make the change"


def editing(path, old, new):
    change = {"path": path, "old_string": old, "new_string": new}
    return ScriptedAnswer(calls=[("read_file", {"path": path}), ("edit_file", change)])


def writing(path, content="new\n"):
    return ScriptedAnswer(calls=[("write_file", {"path": path, "content": content})])


def running(command):
    return ScriptedAnswer(calls=[("run_command", {"command": command})])


EARLY = editing("poem.txt", "verse 03", "an early line")
LATE = editing("poem.txt", "verse 38", "a late line")
UTIL = editing("util.py", "size = 1", "size = 2")


class Scripts(ScriptedModels):
    def __init__(self):
        self.main = ScriptedModel(MODEL, [])
        self.weak = ScriptedModel("scripted/weak", lambda _: ScriptedAnswer(SUBJECT))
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
        flags = {"model": MODEL} | {key.replace("__", "."): value for key, value in settings.items()}
        self.models = Scripts()
        self.workspace = OpenWorkspace(folder, flags, self.models)
        self.git, self.config, self.jobs = self.workspace.git, self.workspace.config, self.workspace.jobs
        self.events, self.asked, self.answers, self._answering = [], [], [], []
        self.workspace.updates.add(self._take)
        self.session = self.workspace.open(resume)

    def _take(self, update):
        self.events.append(update)
        if isinstance(update, PendingQuestion):
            self.asked.append(update.subject)
            self._answering.append(asyncio.create_task(self._answer(update, self.answers.pop(0))))

    async def _answer(self, question, answer):
        """An answer may be a coroutine function of what is asked."""
        question.answer.set_result(await answer(question.subject) if callable(answer) else answer)

    async def do(self, job, *arguments, **options):
        """Run the session's method of that name as the workspace's job."""
        return await self.jobs.run(lambda stop: getattr(self.session, job)(stop, *arguments, **options))

    async def turn(self, *steps, prompt="Make the change", **options):
        self.models.main.script = list(steps)
        return await self.do("run_turn", prompt, **options)

    async def stall(self, *_):
        """A step or an answer in which the user interrupts."""
        self.jobs.interrupt()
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
        await self.workspace.aclose()
        for task in self._answering:
            task.cancel()
