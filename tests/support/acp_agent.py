"""A small scripted agent. It speaks the protocol's JSON itself, since the library takes a second to load.

    command = scripted_agent(tmp_path, [["say", "Hello"], ["direct", "a.txt", "new\n"]], [["crash"]])
    oxide("run", "-c", f"agents.scripted={shlex.join(command)}", "--agent", "scripted", "any prompt")

Each prompt plays the script's next turn, across restarts too, and "Done." follows the last. A step is the
name of a `do_` method and its arguments. `heard(tmp_path)` is what the agent was sent and told, in order.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
import uuid
from itertools import count
from pathlib import Path
from types import SimpleNamespace


def scripted_agent(folder, *turns, resume="resume", signed_in=True, modes=None):
    """The agent's command line. `resume` is "resume", "load" or None; `modes` "option", "method" or None."""
    script = {"turns": turns, "resume": resume, "signed_in": signed_in, "modes": modes}
    (folder / "acp-script.json").write_text(json.dumps(script))
    return [sys.executable, "-S", __file__, str(folder)]


def heard(folder, kind=None):
    """Pairs of a kind and a value, or the values of one kind."""
    log = folder / "acp-log.jsonl"
    entries = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    return [value for each, value in entries if each == kind] if kind else entries


class RequestError(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def snake_case(fields):
    return {re.sub("[A-Z]", lambda big: f"_{big[0].lower()}", name): value for name, value in fields.items()}


class Client:
    """JSON-RPC with the program that started this one."""

    def __init__(self):
        self.numbers, self.waiting, self.tasks = count(), {}, []

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)

    async def ask(self, method, **fields):
        self.waiting[number := next(self.numbers)] = answer = asyncio.Future()
        camel = {re.sub("_(.)", lambda small: small[1].upper(), name): each for name, each in fields.items()}
        self.send(id=number, method=method, params=camel)
        if error := (await answer).get("error"):
            raise RequestError(error["code"], error["message"])
        return SimpleNamespace(**snake_case(answer.result()["result"] or {}))

    async def serve(self, agent):
        lines = asyncio.StreamReader(limit=1 << 26)
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(lines), sys.stdin
        )
        async for line in lines:
            if "method" in (message := json.loads(line)):
                self.tasks.append(asyncio.create_task(self.answer(agent, message)))
            else:
                self.waiting.pop(message["id"]).set_result(message)

    async def answer(self, agent, message):
        handler = getattr(agent, message["method"].removeprefix("session/"))
        try:
            reply = {"result": await handler(**snake_case(message["params"]))}
        except Exception as error:
            reply = {"error": {"code": getattr(error, "code", -32603), "message": str(error)}}
        if "id" in message:
            self.send(id=message["id"], **reply)


class ScriptedAgent:
    def __init__(self, folder):
        self.folder, self.client, self.terminals = folder, Client(), {}

    def ask(self, method, **fields):
        return self.client.ask(method, session_id=self.session, **fields)

    @property
    def script(self):
        return json.loads((self.folder / "acp-script.json").read_text())

    def log(self, kind, value):
        with (self.folder / "acp-log.jsonl").open("a") as log:
            print(json.dumps([kind, value]), file=log)

    async def initialize(self, protocol_version, client_capabilities, **_):
        self.log("started", os.getpid())
        self.log("offered", client_capabilities | {"fs": {"readTextFile": False} | client_capabilities["fs"]})
        resume = self.script["resume"]
        able = {
            "loadSession": resume == "load",
            "sessionCapabilities": {"resume": {}} if resume == "resume" else {},
        }
        ways = [{"id": "login", "name": "Log in", "description": "Run `scripted login`"}]
        ways += [{"id": key, "name": "Key"} for key in ("api-key", "gemini-api-key")]
        return {"protocolVersion": protocol_version, "agentCapabilities": able, "authMethods": ways}

    async def authenticate(self, method_id, **_):
        self.log("signed in", method_id)
        return {}

    async def new(self, mcp_servers=(), **_):
        if mcp_servers:
            self.log("servers", mcp_servers)
        if not self.script["signed_in"] and not heard(self.folder, "signed in"):
            raise RequestError(-32000, "Authentication required")
        self.session = uuid.uuid4().hex
        self.log("new", self.session)
        opened = {"sessionId": self.session}
        if self.script["modes"] == "method":
            offered = [{"id": mode, "name": mode} for mode in ("build", "plan")]
            opened["modes"] = {"currentModeId": "build", "availableModes": offered}
        if self.script["modes"] == "option":
            offered = [{"value": mode, "name": mode} for mode in ("build", "plan")]
            option = {
                "id": "m",
                "name": "Mode",
                "category": "mode",
                "type": "select",
                "currentValue": "build",
            }
            opened["configOptions"] = [option | {"options": offered}]
        return opened

    async def resume(self, session_id, **_):
        if session_id not in heard(self.folder, "new"):
            raise RequestError(-32002, "Resource not found")
        self.session = session_id
        self.log("resumed", session_id)
        return {}

    async def load(self, session_id, **_):
        await self.resume(session_id)
        await self.do_say("A replay of the past.")
        return {}

    async def set_mode(self, mode_id, **_):
        self.log("mode", mode_id)
        return {}

    async def set_config_option(self, value, **_):
        self.log("mode", value)
        return {"configOptions": []}

    async def cancel(self, **_):
        self.log("cancelled", self.session)
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        self.cancelled, self.usage = asyncio.Event(), None
        remaining = self.script["turns"][len(heard(self.folder, "prompt")) :]
        self.log("prompt", "".join(block["text"] for block in prompt))
        for name, *arguments in remaining[0] if remaining else [["say", "Done."]]:
            if reason := await getattr(self, f"do_{name}")(*arguments):
                return {"stopReason": reason}
            if self.cancelled.is_set():
                return {"stopReason": "cancelled"}
        return {"stopReason": "end_turn", "usage": self.usage}

    async def update(self, kind, /, **fields):
        update = {"sessionUpdate": kind, **fields}
        self.client.send(method="session/update", params={"sessionId": self.session, "update": update})

    async def tool(self, kind, particulars, work, ask):
        """One tool call, announced before its arguments are known, as real agents do."""
        call = {"toolCallId": uuid.uuid4().hex}
        await self.update("tool_call", **call, title=kind, kind=kind, status="pending")
        try:
            if ask and not await self.allowed(call | particulars):
                raise RequestError(1, "Not allowed.")
            await self.update("tool_call_update", **call, **particulars, status="in_progress")
            status, result = "completed", await work()
        except RequestError as error:
            status, result = "failed", str(error)
        self.log(status, result)
        content = [{"type": "content", "content": {"type": "text", "text": str(result)}}]
        await self.update("tool_call_update", **call, status=status, content=content)

    async def allowed(self, call):
        kinds = ("allow_always", "allow_once", "reject_once")
        options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
        answer = await self.ask("session/request_permission", tool_call=call, options=options)
        choice = answer.outcome.get("optionId", "cancelled")
        self.log("permission", choice)
        return choice.startswith("allow")

    async def edit(self, path, text, work, ask):
        path = str(Path(path).absolute())
        particulars = {
            "locations": [{"path": path}],
            "content": [{"type": "diff", "path": path, "newText": text}],
        }
        await self.tool("edit", particulars, lambda: work(path), ask)

    async def do_call(self, name, fields):
        """Announce a tool call, or change it, with the protocol's own fields."""
        if "title" in fields:
            await self.update("tool_call", toolCallId=name, **fields)
        else:
            await self.update("tool_call_update", toolCallId=name, **fields)

    async def do_say(self, text):
        await self.update("agent_message_chunk", content={"type": "text", "text": text})

    async def do_think(self, text):
        await self.update("agent_thought_chunk", content={"type": "text", "text": text})

    async def do_plan(self, *steps):
        await self.update(
            "plan", entries=[{"content": each, "priority": "low", "status": "pending"} for each in steps]
        )

    async def do_count(self, taken, given):
        self.usage = {"inputTokens": taken, "outputTokens": given, "totalTokens": taken + given}

    async def do_spend(self, used, size, total_cost):
        await self.update(
            "usage_update", used=used, size=size, cost={"amount": total_cost, "currency": "USD"}
        )

    async def do_read(self, path, line=None, limit=None):
        path = str(Path(path).absolute())

        async def work():
            return (await self.ask("fs/read_text_file", path=path, line=line, limit=limit)).content

        await self.tool("read", {"locations": [{"path": path}]}, work, ask=False)

    async def do_write(self, path, text, ask=False):
        """Write through the client."""

        async def work(path):
            await self.ask("fs/write_text_file", path=path, content=text)

        await self.edit(path, text, work, ask)

    async def do_direct(self, path, text, ask=False):
        """Write straight to the disk."""

        async def work(path):
            Path(path).write_text(text)

        await self.edit(path, text, work, ask)

    async def do_run(self, command, ask=False, options=None):
        """Run a command in the client's terminal. `ask` may be another command, to ask leave for instead."""
        asked = ask if isinstance(ask, str) else command
        await self.tool(
            "execute", {"rawInput": {"command": asked}}, lambda: self.run(command, **options or {}), ask
        )

    async def do_run_unannounced(self, command):
        await self.run(command)

    async def run(self, command, kill=False, **options):
        made = await self.ask("terminal/create", command=command, **options)
        terminal = {"terminal_id": made.terminal_id}
        if kill:
            while not (await self.ask("terminal/output", **terminal)).output:
                await asyncio.sleep(0.01)
            await self.ask("terminal/kill", **terminal)
        ending = await self.ask("terminal/wait_for_exit", **terminal)
        output = await self.ask("terminal/output", **terminal)
        await self.ask("terminal/release", **terminal)
        return [output.output, output.truncated, getattr(ending, "signal", None) or ending.exit_code]

    async def do_start(self, name, command):
        """Start a command in a terminal that stays open."""
        self.terminals[name] = (await self.ask("terminal/create", command=command)).terminal_id

    async def do_join(self, name):
        ending = await self.ask("terminal/wait_for_exit", terminal_id=self.terminals[name])
        self.log("exited", [name, ending.exit_code])

    async def do_shell(self, command):
        """Run a command itself, with the user's rights and no tool call."""
        subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)

    async def do_wait(self):
        await self.cancelled.wait()

    async def do_hang(self):
        time.sleep(3600)

    async def do_print(self, line):
        os.write(1, f"{line}\n".encode())

    async def do_crash(self, words="out of cheese"):
        print(words, file=sys.stderr, flush=True)
        os._exit(3)

    async def do_fail(self, message):
        raise RequestError(-32603, message)

    async def do_stop(self, reason):
        return reason


if __name__ == "__main__":
    agent = ScriptedAgent(Path(sys.argv[1]))
    asyncio.run(agent.client.serve(agent))
