"""The scripted agent, with steps that keep several terminals open at once."""

import asyncio
import sys
from pathlib import Path

import acp

sys.path.insert(0, str(Path(__file__).parents[2]))
from tests.support import acp_agent


class OverlappingAgent(acp_agent.ScriptedAgent):
    def __init__(self, folder):
        super().__init__(folder)
        self.terminals = {}

    async def do_start(self, name, command):
        made = await self.client.create_terminal(session_id=self.session, command=command)
        self.terminals[name] = made.terminal_id

    async def do_join(self, name):
        terminal = {"session_id": self.session, "terminal_id": self.terminals[name]}
        self.log("exited", [name, (await self.client.wait_for_terminal_exit(**terminal)).exit_code])


acp_agent.acp = acp  # it loads the library only when it is itself the program
asyncio.run(acp.run_agent(OverlappingAgent(Path(sys.argv[1])), use_unstable_protocol=True))
