import pytest

from oxide_tui.agent.built_in.loop import LoopAgent
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel
from tests.support.host import FolderHost


@pytest.fixture
def host(repo):
    return FolderHost(repo.path)


@pytest.fixture
def use(host):
    """Make one call in a turn of its own, and return what the model is told."""

    async def use(tool, host=host, **arguments):
        model = ScriptedModel("scripted", [ScriptedAnswer(calls=[(tool, arguments)])])
        await LoopAgent(model, ToolRegistry()).run(TurnRequest("go", seen=host.seen), host)
        return model.requests[-1][0][-1]["content"]

    return use


@pytest.fixture
def run(use):
    return lambda command, **arguments: use("run_command", command=command, **arguments)
