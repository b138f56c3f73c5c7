"""Turns made straight on a `GitContext`, with no agent."""

import subprocess

from oxide_tui.config import LayeredConfig
from oxide_tui.git import GitContext
from oxide_tui.git.attribution.message import ai_message
from oxide_tui.git.opening import open_folder
from oxide_tui.git.types.rewrites import CommitOutline, TidyScope
from oxide_tui.git.types.views import CommitStopped, NothingToTidy, PlanRefused

SUBJECT = "feat: make the change"


def edit(path, old, new):
    async def step(turn, folder):
        content = (folder / path).read_bytes()
        assert old.encode() in content
        await turn.write(folder / path, content.replace(old.encode(), new.encode(), 1), content)

    return step


def write(path, content):
    async def step(turn, folder):
        file = folder / path
        data = content.encode() if isinstance(content, str) else content
        await turn.write(file, data, file.read_bytes() if file.exists() else None)

    return step


def command(script):
    async def step(turn, folder):
        async with turn.watch():
            subprocess.run(["sh", "-c", script], cwd=folder, check=True)

    return step


def meanwhile(action):
    """What the user does while the model thinks."""

    async def step(turn, folder):
        action()

    return step


EARLY = edit("poem.txt", "verse 03", "an early line by the AI")
LATE = edit("poem.txt", "verse 38", "a late line by the AI")
UTIL = edit("util.py", "size = 1", "size = 2")


class Workspace:
    def __init__(self, folder, **settings):
        location = open_folder(folder)
        flags = {key.replace("__", "."): value for key, value in settings.items()}
        self.config = LayeredConfig(location.root, location.repository, flags)
        self.git = GitContext(location, self.config)
        self.draft = self.committed = None

    def set(self, key, value):
        self.config.set_for_session(key, value)

    async def turn(self, *steps, commit=True, prompt="Make the change", branch="", session="session1"):
        turn = await self.git.snapshot(prompt, model="test/model", session=session)
        try:
            for step in steps:
                await step(turn, self.git.location.workspace)
        finally:
            info = await turn.finish()
        if commit and info.files:
            await self.commit(info.id, branch=branch)
        return info

    async def commit(self, turn=None, paths=None, branch=""):
        self.committed = None
        if turn is None:
            return await self.commit_all()
        self.draft = draft = await self.git.prepare_commit(turn, paths)
        if draft.files:
            message = ai_message(
                self.config, self.git.location, SUBJECT, draft.turns, draft.files, draft.branch
            )
            self.committed = await self.git.ai_commit(draft, message, branch=branch)
        return self.committed

    async def commit_all(self):
        """As `auto-commit now`."""
        try:
            return (await self.tidy(as_automatic=True)).step
        except NothingToTidy:
            return None
        except PlanRefused as refusal:
            raise CommitStopped(str(refusal)) from refusal

    async def tidy(self, *outlines, **scope):
        """Make the proposed commits, or else these: each a message and the names of its changes."""
        scope = TidyScope(**scope)
        outlines = [CommitOutline(message, tuple(names)) for message, *names in outlines]
        plan = await self.git.plan_tidy(scope, outlines or (await self.git.propose_tidy(scope)).outlines)
        if plan.step:
            await self.git.apply(plan)
        return plan

    async def revert(self, name=None, pick=None):
        await self.git.apply(await self.git.plan_revert(await self.git.resolve(name), pick))

    async def rewind(self, name):
        await self.git.apply(await self.git.plan_rewind(name))

    async def squash(self, name, message=""):
        await self.git.apply(await self.git.plan_squash(name), message)
