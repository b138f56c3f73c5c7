import subprocess
import sys

import pytest

from oxide_tui.agent.hosted.known_agents import KNOWN_AGENTS, command_for
from oxide_tui.config import Settings
from oxide_tui.errors import OxideError, UsageError


def test_the_users_entry_wins_and_is_split_like_a_shell_line(home):
    settings = Settings(agents={"opencode": "sh ~/agent 'two words'"})
    assert command_for("opencode", settings) == ["sh", f"{home}/agent", "two words"]


@pytest.mark.parametrize("agent", KNOWN_AGENTS, ids=lambda agent: agent.name)
def test_a_known_agent_is_found_or_gets_its_install_hint(agent, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(OxideError, match=agent.install):
        command_for(agent.name, Settings())
    (home / agent.command[0]).touch(mode=0o755)
    assert command_for(agent.name, Settings()) == list(agent.command)


@pytest.mark.parametrize(
    ("name", "told"), [("other", "opencode, .*open, empty"), ("open", "quotes"), ("empty", "empty")]
)
def test_a_wrong_name_or_line_is_a_usage_error(name, told):
    with pytest.raises(UsageError, match=told):
        command_for(name, Settings(agents={"open": "sh 'x", "empty": " "}))


def test_the_protocol_library_loads_only_when_a_hosted_agent_runs():
    code = "import sys; from oxide_tui.agent.hosted import agent, known_agents; print('acp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
