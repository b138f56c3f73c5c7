import asyncio
import shlex

import pytest

from oxide_tui.agent.protocol import ApprovalAnswer, ApprovalRequest
from oxide_tui.ui.screens import approval
from tests.support.acp_agent import scripted_agent
from tests.support.app import SMALL, WIDE, opened, runs, writes
from tests.support.programs import needs

UNSANDBOXED = {"sandbox.enabled": False}


@pytest.fixture(autouse=True)
def short_pause(monkeypatch):
    monkeypatch.setattr(approval, "PAUSE_SECONDS", 0.01)


async def test_once_asks_again_and_for_the_session_does_not(repo):
    async with opened(repo.path, *runs("echo x >> count") * 3, settings=UNSANDBOXED) as ui:
        for key in "ya":
            await ui.send("Count")
            await ui.approval()
            await ui.see("Run it outside the sandbox?", "echo x >> count")
            await ui.press(key)
            await ui.idle()
        await ui.turn("Count")
        assert repo.read("count") == "x\nx\nx\n"


async def test_a_no_carries_its_reason_and_escape_stops_the_turn(repo):
    async with opened(repo.path, *runs("touch made") * 2, settings=UNSANDBOXED) as ui:
        await ui.send("Make it")
        await ui.approval()
        await ui.press("n")
        await ui.send("any way but that")
        await ui.read("✗ denied")
        await ui.idle()
        assert "any way but that" in ui.model.requests[-1][0][-1]["content"]
        await ui.send("Again")
        await ui.approval()
        await ui.press("escape")
        await ui.read("Interrupted.")
        assert not repo.exists("made")


async def test_output_streams_while_the_command_runs(repo):
    command = "echo $((6 * 7)) apples; sleep 100"
    async with opened(repo.path, *runs(command), settings=UNSANDBOXED | {"commands.allow": True}) as ui:
        await ui.send("Count")
        await ui.read("42 apples", "Running a command")
        await ui.press("escape")
        await ui.read("✗ interrupted")


async def test_keys_that_were_being_typed_do_not_answer(repo, monkeypatch):
    monkeypatch.setattr(approval, "PAUSE_WHILE_TYPING_SECONDS", 100)
    async with opened(repo.path) as ui:
        await ui.type("and then s")
        asking = ui.main.run_worker(ui.main.session.approvals.ask(ApprovalRequest("command", "make")))
        await ui.see("Run this command?")
        await ui.type("ay why")
        await ui.press("enter")
        assert (ui.dialog, ui.typed) == ("ApprovalScreen", "and then say why")
        asking.cancel()
        await ui.back_in_main()


async def test_a_long_command_can_be_read_to_its_end_and_given_the_network(repo):
    command = "\n".join(f"step {number}" for number in range(15)) + "\nthe last step"
    async with opened(repo.path, size=SMALL) as ui:
        asking = ui.main.run_worker(ui.main.session.approvals.ask(ApprovalRequest("command", command)))
        await ui.approval()
        await ui.see("PgDn shows more", "No, and say why")
        await ui.press("pagedown")
        await ui.see("the last step")
        await ui.press("w")
        assert await asking.wait() == ApprovalAnswer("once", network=True)


@needs("bwrap")
async def test_a_command_that_the_sandbox_stopped_is_offered_outside_it(repo):
    async with opened(repo.path, *runs("git tag mine"), size=SMALL) as ui:
        await ui.send("Tag it")
        await ui.see("Run this command?")
        await ui.approval()
        await ui.press("y")
        await ui.see("Run it outside the sandbox?", "The sandbox is the likely reason")
        await ui.approval()
        assert not repo.git("tag") and ui.app.focused.highlighted_option.id == "n"
        await ui.press("y")
        await ui.idle()
        assert repo.git("tag") == "mine"


@needs("bwrap")
async def test_git_mv_in_the_sandbox_gets_a_hint_and_no_offer_to_leave_it(repo):
    async with opened(repo.path, *runs("git mv util.py size.py"), settings={"commands.allow": True}) as ui:
        await ui.turn("Rename it")
        assert "Use plain `mv` or `rm`" in ui.model.requests[-1][0][-1]["content"]
        assert repo.exists("util.py") and not ui.shows("likely reason")


async def test_a_hosted_agent_shows_its_thoughts_and_plan_and_asks_here(repo, tmp_path, monkeypatch):
    steps = [["think", "Hm, a [/file]."], ["plan", "Look", "Write"], ["direct", "a.txt", "by it\n", True]]
    command = shlex.join(scripted_agent(tmp_path, [*steps, ["spend", 100, 1000, 0.25]]))
    async with opened(repo.path, settings={"agent": "own", "agents": {"own": command}}) as ui:
        rung = []
        monkeypatch.setattr(ui.app, "bell", lambda: rung.append(True))
        await ui.send("Add a")
        ui.app.app_focus = False
        await ui.see("Allow this?", "a.txt")
        assert rung
        ui.app.app_focus = True
        await ui.approval()
        await ui.press("y")
        await ui.idle()
        await ui.read("Thought Hm, a [/file].", "○ Look ○ Write", "a.txt +1", f"✓ {repo.head()[:7]}")
        await ui.see("own", "$0.25", "10%", within=ui.main.status)


async def test_each_approval_is_seen_though_it_arrives_while_another_is_on_screen(repo):
    async with opened(repo.path) as ui:
        ask = ui.main.session.approvals.ask
        withdrawn, *rest = (
            asyncio.create_task(ask(ApprovalRequest("network", f"curl {n}"))) for n in range(3)
        )
        await ui.see("curl 0")
        withdrawn.cancel()
        for number in (1, 2):
            await ui.see(f"curl {number}")
            await ui.approval()
            await ui.press("y")
        assert await asyncio.gather(*rest) == [ApprovalAnswer("once")] * 2
        await ui.back_in_main()


async def test_the_edits_stay_in_view_and_a_finished_command_keeps_its_last_lines(repo):
    rows = "".join(f"row {number}.\n" for number in range(12))
    steps = writes("a.txt", rows)[0], *runs("seq 101 120; exit 4")
    async with opened(repo.path, *steps, size=SMALL, settings=UNSANDBOXED) as ui:
        await ui.send("Write it")
        await ui.approval()
        await ui.see("here: run_command(seq *), run_command(exit *)")
        await ui.read("row 11.", "Run seq")
        await ui.press("pageup")
        await ui.read("row 0.")
        await ui.press("h")
        await ui.read("✗ exit 4 115 116 117 118 119 120 Done.")
        assert "run_command(seq *)" in ui.workspace.config.settings.permissions.allow
        await ui.pilot.resize_terminal(*WIDE)
        await ui.read("Write a.txt +12 ▸ Run")
        await ui.press("ctrl+x", "v")
        await ui.read("row 11.")
