"""Hosting a scripted agent, with no journal behind it."""

import asyncio
import json
import shlex

import pytest

from oxide_tui.agent.events import (
    AgentSessionOpened,
    Notice,
    PlanUpdated,
    Spent,
    ToolFinished,
    ToolOutput,
    ToolStarted,
)
from oxide_tui.agent.hosted.agent import HostedAgent
from oxide_tui.agent.protocol import ApprovalAnswer, TurnRequest
from oxide_tui.config.table import LimitSettings, Settings
from oxide_tui.errors import OxideError
from oxide_tui.llm.model import TextDelta, ThoughtDelta
from tests.agent.processes import DAEMON, is_held, until
from tests.support.acp_agent import heard, scripted_agent
from tests.support.programs import needs


class Hosting:
    def __init__(self, host, folder):
        self.host, self.folder = host, folder
        self.agent = None

    def script(self, *turns, name="scripted", **options):
        self.agent = HostedAgent(name, scripted_agent(self.folder, *turns, **options))

    async def turn(self, **request):
        sessions = [event.id for event in self.host.of(AgentSessionOpened)]
        request.setdefault("agent_session", sessions[-1] if sessions else "")
        await self.agent.run(TurnRequest("go", **request), self.host)

    async def interrupt(self, ready):
        task = asyncio.create_task(self.turn())
        await ready
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    def heard(self, kind):
        return heard(self.folder, kind)

    @property
    def summaries(self):
        return [event.summary for event in self.host.of(ToolFinished)]


@pytest.fixture
async def hosting(host, tmp_path, capfd):
    hosting = Hosting(host, tmp_path)
    yield hosting
    await hosting.agent.close()
    assert capfd.readouterr() == ("", "")


async def test_text_thoughts_plans_and_costs_stream_from_one_process(hosting, host):
    unknown = {"jsonrpc": "2.0", "method": "session/update", "params": {"update": {"sessionUpdate": "novel"}}}
    hosting.script(
        [["think", "Hm."], ["plan", "a", "b"], ["say", "Hel"], ["say", "lo"], ["spend", 10, 100, 0.25]],
        [["print", json.dumps(unknown)], ["spend", 30, 100, 0.75], ["count", 7, 3]],
    )
    await hosting.turn()
    await hosting.turn(notes=["Turn 1 was undone."])
    assert (
        host.of(TextDelta) == [TextDelta("Hel"), TextDelta("lo")] and host.of(ThoughtDelta)[0].text == "Hm."
    )
    assert [step.text for step in host.of(PlanUpdated)[0].steps] == ["a", "b"]
    spent = [(each.context_used, each.usage.cost, each.usage.output_tokens) for each in host.of(Spent)]
    assert spent == [(10, 0.25, 0), (30, 0.5, 0), (30, 0, 3)]
    assert host.messages[:2] == [{"role": "user", "content": "go"}, {"role": "assistant", "content": "Hello"}]
    assert "Turn 1 was undone." in hosting.heard("prompt")[1]
    assert len(hosting.heard("started")) == len(hosting.heard("new")) == 1
    await hosting.turn(agent_session="")
    assert len(hosting.heard("new")) == 2


async def test_files_are_served_under_guard_and_direct_writes_are_recorded(hosting, host, repo):
    repo.write("win.txt", b"\xef\xbb\xbfone\r\ntwo\r\n")
    hosting.script(
        [["read", "poem.txt", 2, 2], ["write", "win.txt", "one\n2\n"]],
        # In a turn of its own: the agent does not wait for us, so an earlier call's watch could see it.
        [["direct", "util.py", "size = 2\n"]],
        [["shell", "touch unannounced"]],
        [
            ["read", "missing"],
            ["read", "../home/.gitconfig"],
            ["write", "../out", "x"],
            ["write", ".git/x", "x"],
        ],
    )
    await hosting.turn()
    await hosting.turn()
    read, served, direct = host.of(ToolStarted)
    assert (read.verb, read.subject, direct.kind, direct.subject) == ("Read", "poem.txt", "edit", "util.py")
    assert hosting.heard("completed")[0] == "verse 02\nverse 03\n"
    assert (
        host.written == [(served.call, repo.path / "win.txt")]
        and repo.read("win.txt") == "\ufeffone\r\n2\r\n"
    )
    seen = [(watch.call, watch.changed) for watch in host.watches if watch.changed]
    assert seen == [(direct.call, [repo.path / "util.py"])]
    await hosting.turn()
    assert host.watches[-1].changed == [repo.path / "unannounced"] and not host.watches[-1].sandboxed
    await hosting.turn()
    causes = [cause[:100] for cause in hosting.heard("failed")]
    assert [summary[:100] for summary in hosting.summaries] == ["done"] * 3 + causes
    assert len(causes) == 4 and len(host.written) == 1 and hosting.heard("offered")[0]["fs"]["readTextFile"]
    assert len(host.of(Notice)) == 2


async def test_permission_is_the_users_and_a_reason_goes_with_the_next_prompt(hosting, host, repo):
    hosting.script(*[[["direct", "new.txt", "fresh\n", True]]] * 2)
    host.answers["action"] = ApprovalAnswer("no", "Not that file.")
    await hosting.turn()
    assert not repo.exists("new.txt")
    host.answers["action"] = ApprovalAnswer("session")
    await hosting.turn()
    assert repo.exists("new.txt") and hosting.summaries == ["denied", "done"]
    assert hosting.heard("permission") == ["reject_once", "allow_once"]
    assert host.asked[0].subject == "Edit new.txt" and "+fresh" in host.asked[0].detail
    assert "Not that file." in hosting.heard("prompt")[1]


@needs("bwrap")
async def test_terminals_run_in_the_sandbox_and_are_asked_for_once(hosting, host, repo):
    repo.write("sub/file", "")
    options = {
        "args": ["-c", "echo $A ${PWD##*/}"],
        "env": [{"name": "A", "value": "x y"}],
        "cwd": str(repo.path / "sub"),
    }
    hosting.script(
        [["run", "touch made .git/made 2>/dev/null; echo ran", True]],
        [["run", "echo another", "echo this"], ["run", "sh", False, options]],
        [
            ["run", "echo aééé", False, {"output_byte_limit": 5}],
            ["run", "echo up; sleep 600", False, {"kill": True}],
        ],
        [["run_unannounced", "exit 4"], ["run", "true", False, {"cwd": str(repo.path.parent)}]],
        [["run", "touch denied"]],
    )
    host.answers["action"] = ApprovalAnswer("once")
    await hosting.turn()
    assert repo.exists("made") and not repo.exists(".git/made")
    assert [each.kind for each in host.asked] == ["action"]
    assert host.of(ToolOutput) == [ToolOutput(host.of(ToolStarted)[0].call, "ran\n")]
    await hosting.turn()
    assert [each.kind for each in host.asked[1:]] == ["action", "command", "command"]
    await hosting.turn()
    assert hosting.heard("completed")[2:] == [
        ["x y sub", False, 0],
        ["éé", True, 0],
        ["up", False, "SIGKILL"],
    ]
    await hosting.turn()
    host.answers["command"] = ApprovalAnswer("no", "Too risky.")
    await hosting.turn()
    exited, refused, denied = hosting.summaries[-3:]
    assert (exited, denied) == ("exit 4", "denied")
    assert "leads outside the workspace" in hosting.heard("failed")[0]
    assert refused and hosting.heard("failed")[0].startswith(refused.removesuffix("…"))  # a long path cuts it
    assert not repo.exists("denied")
    assert "Too risky." in hosting.heard("failed")[-1]


@needs("bwrap", "flock", "setsid")
async def test_cancelling_stops_the_agent_its_question_and_its_command(hosting, host, repo):
    hosting.script(
        [["say", "So far"], ["wait"]], [["direct", "a", "x", True]], [["run", f"{DAEMON}; sleep 600"]]
    )
    host.answers["action"] = asyncio.Event().wait
    await hosting.interrupt(host.wait_for(TextDelta))
    assert host.messages[-1]["content"] == "So far"
    await hosting.interrupt(until(lambda: host.asked))
    assert hosting.heard("permission") == ["cancelled"]
    await hosting.interrupt(host.wait_for(ToolOutput, "started"))
    assert not is_held(repo.path / "lock")
    assert len(hosting.heard("cancelled")) == 3 and len(hosting.summaries) == 2


@needs("flock", "setsid")
@pytest.mark.parametrize("then", ["hang", "wait"])
async def test_an_agent_or_its_command_that_outlasts_a_cancel_is_killed(hosting, host, repo, then):
    command = ["call", "c", {"title": "serve", "kind": "execute", "status": "in_progress"}]
    hosting.script([*[command] * (then == "wait"), ["shell", DAEMON], ["say", "Busy"], [then]])
    await hosting.interrupt(host.wait_for(TextDelta))
    assert not is_held(repo.path / "lock")


@needs("flock", "setsid")
async def test_closing_leaves_nothing_running(hosting, repo):
    hosting.script([["shell", DAEMON]])
    await hosting.turn()
    assert is_held(repo.path / "lock")
    await hosting.agent.close()
    assert not is_held(repo.path / "lock")


async def test_a_crash_is_explained_and_the_next_turn_resumes_or_says_it_cannot(
    hosting, host, repo, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "placeholder-key")
    turns = [[["shell", "echo more >> made"], ["crash", "bad placeholder-key"]]] * 3
    hosting.script(*turns)
    for resume in (None, "resume", "load"):
        scripted_agent(hosting.folder, *turns, resume=resume)
        with pytest.raises(OxideError, match=r"scripted stopped with exit status 3.*bad \[provider key]"):
            await hosting.turn()
        assert host.watches[-1].changed == [repo.path / "made"]
    assert hosting.heard("resumed") == hosting.heard("new") * 2 and not host.of(Notice)
    scripted_agent(hosting.folder, resume=None)
    await hosting.turn()
    assert host.said == "Done." and "cannot resume" in host.of(Notice)[0].text


async def test_errors_early_ends_and_a_forgotten_session_are_told(hosting, host):
    hosting.script([["fail", "Quota used up"]], [["stop", "max_tokens"]], [["print", "Welcome!"], ["wait"]])
    with pytest.raises(OxideError, match="Quota used up"):
        await hosting.turn(agent_session="forgotten")
    assert "starts afresh" in host.of(Notice)[0].text
    with pytest.raises(OxideError, match="output limit"):
        await hosting.turn()
    with pytest.raises(OxideError, match="not the Agent Client Protocol: “Welcome!”"):
        await hosting.turn()
    assert len(hosting.heard("started")) == 1


async def test_silence_is_a_hang_unless_it_is_the_users(hosting, host):
    hosting.script([], [["direct", "a", "x", True], ["say", "Thanks"], ["hang"]])
    await hosting.turn()
    host.settings = Settings(limits=LimitSettings(reply_timeout=0.7))
    await asyncio.sleep(0.8)
    host.answers["action"] = lambda: asyncio.sleep(0.8, ApprovalAnswer("once"))
    with pytest.raises(OxideError, match=r"said nothing for 0\.7 s"):
        await hosting.turn()
    assert host.said == "Thanks"


async def test_a_quiet_command_is_not_a_hang(hosting, host):
    command = {"title": "make", "kind": "execute", "status": "in_progress"}
    hosting.script([], [["call", "build", command], ["shell", "sleep 0.8"], ["say", "Built"]])
    await hosting.turn()
    host.settings = Settings(limits=LimitSettings(reply_timeout=0.4))
    await hosting.turn()
    assert host.said == "Built"


async def test_files_that_we_read_and_write_for_it_keep_their_secrets(hosting, host, repo):
    repo.write(".env", "PASSWORD=heron-4471\n")
    hosting.script([["read", ".env"], ["write", ".env", "PASSWORD=[hidden: PASSWORD]\nB=1\n"]])
    await hosting.turn()
    assert "PASSWORD=[hidden: PASSWORD]" in str(host.events) and "heron" not in str(host.events)
    assert repo.read(".env") == "PASSWORD=heron-4471\nB=1\n"


async def test_sign_in_needs_are_shown_and_notes_wait_for_a_prompt_that_is_sent(hosting):
    hosting.script(signed_in=False)
    with pytest.raises(OxideError, match=r"sign in.*Run `scripted login`"):
        await hosting.turn(notes=["Turn 1 was undone."])
    scripted_agent(hosting.folder)
    await hosting.turn()
    assert "Turn 1 was undone." in hosting.heard("prompt")[0]


async def test_gemini_reads_files_itself_knows_it_is_hosted_and_keeps_its_other_sign_in(
    hosting, host, repo, monkeypatch
):
    monkeypatch.setenv("GEMINI_API_KEY", "placeholder-key")
    host.answers["action"] = ApprovalAnswer("once")
    hosting.script([["shell", "echo $OXIDE_TURN $NO_BROWSER > told"]], name="gemini")
    await hosting.turn()
    assert repo.read("told") == "1 1\n" and not hosting.heard("offered")[0]["fs"]["readTextFile"]
    scripted_agent(hosting.folder, signed_in=False)
    with pytest.raises(OxideError, match="Run `gemini` in a terminal"):
        await hosting.turn(agent_session="")
    assert not host.asked and not hosting.heard("signed in")
    hosting.agent = HostedAgent(
        "gemini", ["sh", "-c", "echo Visit this URL to authorize the application:; cat"]
    )
    with pytest.raises(OxideError, match="Run `gemini` in a terminal"):
        await hosting.turn()


async def test_codex_signs_in_by_consent_streams_its_own_commands_and_may_stop_at_a_no(
    hosting, host, monkeypatch
):
    def output(text):
        return ["call", "c", {"_meta": {"terminal_output_delta": {"data": text}}}]

    command = {"title": "make", "kind": "execute", "status": "in_progress", "rawInput": {"command": "make"}}
    ending = {"status": "failed", "_meta": {"terminal_exit": {"exit_code": 2}}}
    turns = (
        [["call", "c", command], output("one\n"), output("two\n"), ["call", "c", ending]],
        [["direct", "a", "x", True], ["stop", "cancelled"]],
    )
    monkeypatch.setenv("CODEX_API_KEY", "placeholder-key")
    hosting.script(*turns, name="codex", signed_in=False)
    with pytest.raises(OxideError, match="codex-acp cli login"):
        await hosting.turn()
    assert host.asked[0].subject == "Sign codex in with CODEX_API_KEY" and not hosting.heard("signed in")
    host.answers["action"] = ApprovalAnswer("once")
    await hosting.turn()
    assert hosting.heard("signed in") == ["api-key"]
    assert hosting.heard("offered")[0]["_meta"] == {"terminal_output_delta": True}
    assert [each.text for each in host.of(ToolOutput)] == ["one\n", "two\n"]
    assert host.of(ToolFinished) == [ToolFinished("c", False, "exit 2", "one\ntwo\n")]
    host.answers["action"] = ApprovalAnswer("no")
    await hosting.turn()
    assert "ended its turn at that denial" in host.of(Notice)[-1].text


async def test_a_read_only_turn_refuses_what_it_can_and_reports_the_rest(hosting, host, repo):
    attempts = [["write", "a", "x"], ["direct", "b", "x", True], ["run", "touch c"], ["direct", "d", "x"]]
    hosting.script(attempts, modes="option")
    await hosting.turn(read_only=True)
    assert repo.status() == "?? d" and not host.asked and "read-only" in hosting.heard("prompt")[0]
    assert "although the turn was read-only" in host.of(Notice)[-1].text
    scripted_agent(hosting.folder, modes="method")
    await hosting.turn(read_only=True, agent_session="")
    assert hosting.heard("mode") == ["plan", "build"] * 2


def answering(result):
    return [
        "sh",
        "-c",
        f"read _; echo {shlex.quote(json.dumps({'jsonrpc': '2.0', 'id': 0} | result))}; cat >/dev/null",
    ]


@pytest.mark.parametrize(
    ("command", "told"),
    [
        (["no-such-program"], "Cannot start no-such-program"),
        (["true"], "exit status 0"),
        (["sh", "-c", "echo '[1]'; cat"], "not the Agent Client Protocol"),
        (answering({"result": "hello"}), "does not allow"),
        (answering({"result": {"protocolVersion": 99}}), "version 99"),
    ],
)
async def test_a_program_that_is_no_agent_is_explained(hosting, command, told):
    hosting.agent = HostedAgent("other", command)
    with pytest.raises(OxideError, match=told):
        await hosting.turn()
