import asyncio
import threading
from contextlib import nullcontext

import pytest

from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.ui.messages import LinesCommented
from oxide_tui.ui.panes.chat.completion import matching_files
from oxide_tui.ui.terminal_input import InputParser
from tests.support.app import opened, writes


def last_prompt(ui):
    return ui.model.requests[-1][0][-1]["content"]


async def test_several_lines_and_earlier_prompts(repo):
    async with opened(repo.path) as ui:
        await ui.type("one")
        await ui.press("ctrl+j")
        await ui.turn("two")
        assert last_prompt(ui).endswith("one\ntwo")
        await ui.type("draft")
        await ui.press("up")
        assert ui.typed == "one\ntwo"
        await ui.press("down")
        assert ui.typed == "draft"
        await ui.press("ctrl+c")
        assert ui.typed == ""


async def test_files_and_commands_complete(repo):
    async with opened(repo.path) as ui:
        await ui.type("Read @po")
        await ui.read("❯ poem.txt")
        await ui.press("tab")
        assert ui.typed == "Read @poem.txt "
        await ui.press("ctrl+c")
        await ui.type("/re")
        await ui.read("/redo", "/revert [TURN]")
        await ui.press("down", "tab")
        assert ui.typed == "/restore "
        await ui.press("ctrl+c")
        await ui.send("/hel")
        await ui.see("Everywhere", "Preview undoing the newest turn")


def test_file_names_rank_ahead_of_paths_and_scattered_letters():
    paths = ["m/a/i/n.py", "domain/x.py", "src/deep/Main.py", "other.py"]
    assert [each.label for each in matching_files("@main", paths)] == [
        "src/deep/Main.py",
        "domain/x.py",
        "m/a/i/n.py",
    ]
    assert matching_files("@]^\\", paths) == []


async def test_a_long_paste_and_a_comment_fold_and_are_sent_whole(repo):
    pasted = "!not a command\n" + "\n".join(f"line {number}" for number in range(99))
    async with opened(repo.path) as ui:
        await ui.paste(pasted)
        assert ui.typed == "[Pasted #1: 100 lines]"
        ui.main.panes.diff.post_message(LinesCommented("util.py:1\nToo small."))
        await ui.read("[Comment #2: util.py:1]")
        await ui.turn("Mend it")
        assert pasted in last_prompt(ui)
        assert "util.py:1\nToo small." in last_prompt(ui)


async def test_messages_queue_behind_a_turn(repo):
    go_on = asyncio.Event()
    async with opened(repo.path, go_on.wait, ScriptedAnswer("One."), ScriptedAnswer("Two.")) as ui:
        await ui.send("first")
        await ui.send("/ask second")
        await ui.read("queued /ask second")
        go_on.set()
        await ui.read("❯ /ask second Two.")


async def test_escape_stops_the_turn_and_hands_the_queue_back(repo):
    async with opened(repo.path, writes("a.txt")[0], asyncio.Event().wait) as ui:
        await ui.send("first")
        await ui.until(lambda: len(ui.model.requests) == 2)
        await ui.send("/undo")
        await ui.read("A turn is running.")
        await ui.send("second")
        await ui.send("!touch mine")
        await ui.type("third")
        await ui.press("escape")
        await ui.read("This was not run: !touch mine.", "The turn was interrupted.")
        assert ui.typed == "second\nthird"
        assert repo.status() == "?? a.txt"


async def test_wrong_commands_get_a_plain_answer(repo):
    async with opened(repo.path) as ui:
        for typed, answer in {
            "/undoo": "There is no command /undoo. Did you mean /undo?",
            "/xyzzy": "There is no command /xyzzy. /help lists them all.",
            "/new york": "/new takes nothing after it.",
            "/ask ": "Put a question after /ask.",
            "/theme blue": "must be one of dark, light",
            "/compact": "nothing to compact",
            "/fix": "No hook has stopped a commit",
            "/commit": "nothing to commit",
            "!": "Put a command after the !",
        }.items():
            await ui.send(typed)
            await ui.read(answer)
        await ui.turn("/usr/bin/env is missing")
        assert last_prompt(ui).endswith("/usr/bin/env is missing")


async def test_the_event_loop_goes_on_under_a_command_of_the_users(repo, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def run(recording, command, folder):
        started.set()
        return 0 if released.wait(20) else 1

    monkeypatch.setattr("oxide_tui.ui.commands.terminal.TerminalRecording.run", run)
    async with opened(repo.path) as ui:
        monkeypatch.setattr(ui.app, "suspend", nullcontext)
        await ui.send("!make")
        await ui.until(started.is_set)
        released.set()
        await ui.read("$ make exit 0")


@pytest.mark.parametrize("piece", [1, 4, 4096])
def test_escape_characters_do_not_break_a_paste_into_keys(piece):
    parser, rest = InputParser(), "\x1b[31mred\x1b[0m\r!touch mine\r\x1b\x1b[201~b"
    reads = ["a\x1b[200~", *(rest[at : at + piece] for at in range(0, len(rest), piece))]
    before, paste, after = (event for read in reads for event in parser.feed(read))
    assert (before.key, paste.text, after.key) == ("a", "␛[31mred␛[0m\n!touch mine\n␛", "b")


async def test_undo_in_the_input_takes_back_more_lines_than_it_shows(repo):
    async with opened(repo.path) as ui:
        for _ in range(2):
            await ui.paste("line\n" * 7)
        await ui.until(lambda: ui.main.chat.input.show_vertical_scrollbar)
        await ui.press("ctrl+z")
        assert ui.typed == "line\n" * 7


async def test_a_plan_is_edited_started_and_steered(repo, tmp_path):
    (shot := tmp_path / "a shot.gif").write_bytes(b"GIF89a")
    go_on = asyncio.Event()
    ticking = ScriptedAnswer(
        calls=[("update_plan", {"plan": [{"step": "Grow it", "status": "in_progress"}]})]
    )
    async with opened(
        repo.path, ScriptedAnswer("1. Grow."), ticking, go_on.wait, ticking, ScriptedAnswer("Grown.")
    ) as ui:
        await ui.turn(f'/plan Make it big, like @"{shot}"')
        await ui.read("Ctrl+X s starts this plan", "Planning")
        await ui.press("f5")
        await ui.see("Edit the plan")
        await ui.press("!", "ctrl+s")
        await ui.see("● Grow it", within=ui.main.chat.activity)
        assert ui.model.requests[1][0][-1]["content"].endswith("!1. Grow.") and not ui.shows("Planning")
        await ui.paste(f"'{shot}'")
        await ui.press("enter", "z", "ctrl+n")
        await ui.read("next step @", "queued z")
        go_on.set()
        await ui.read("❯ z Done.")
        assert ui.model.requests[3][0][-1]["images"] == ["data:image/gif;base64,R0lGODlh"]


async def test_a_command_file_completes_runs_and_is_listed(repo):
    repo.write(".claude/commands/greet.md", "---\ndescription: Be [b]kind\n---\nSay hello to $1")
    repo.write(".claude/commands/context.md", "Not the built-in one")
    async with opened(repo.path) as ui:
        await ui.type("/gr")
        await ui.read("❯ /greet Be [b]kind")
        await ui.press("tab")
        await ui.turn("Pat")
        assert last_prompt(ui) == "Say hello to Pat"
        await ui.send("/context")
        await ui.see("/project:context", ".claude/commands/greet.md")
