import asyncio
import gc
import weakref

from textual import events

from oxide_tui.agent.events import PlanStep, PlanUpdated
from oxide_tui.llm.model import ModelError, Retrying, TextDelta
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.control.stop import StopSignal
from oxide_tui.session.events import OwnCommand
from oxide_tui.ui.panes.chat import log
from oxide_tui.ui.panes.chat.turn import TurnView
from oxide_tui.ui.widgets.prose import StreamingText
from tests.support.app import SMALL, WIDE, edits, opened, writes
from tests.ui.pane_harness import confirm


async def test_a_turn_shows_its_reply_calls_diff_and_commit(repo):
    steps = edits("util.py", "size = 1", "size = 2", said="It is **two** now.")
    async with opened(repo.path, *steps, size=WIDE) as ui:
        await ui.read("Ask for a change.")
        await ui.turn("Double the size")
        await ui.read("❯ Double the size", "Read util.py", "line ▸ Edit util.py +1 −1 It is two now.")
        await ui.read(f"✓ {repo.head()[:7]} Double the size")
        await ui.see("size = 2", within=ui.main.panes.diff)
        await ui.see("project · main", "tokens", "% context", within=ui.main.status)
        await ui.until(lambda: ui.main.panes.history.selected.commit == repo.head())


async def test_calls_and_thoughts_unfold_by_key_and_by_click(repo):
    looking = ScriptedAnswer(
        thought="First thought.\nSecond thought.", calls=[("read_file", {"path": "README.md"})]
    )
    async with opened(repo.path, looking) as ui:
        await ui.turn("Look")
        await ui.read("▸ Thought Second thought.", "No files changed.")
        assert not ui.shows("# Project", ui.main.chat)
        await ui.press("ctrl+r")
        await ui.read("First thought.", "# Project")
        await ui.click("Read README.md")
        await ui.lose("# Project", ui.main.chat)


async def test_a_retry_counts_down_and_voids_the_text_before_it(repo):
    first, second = asyncio.Event(), asyncio.Event()
    steps = (
        TextDelta("A false start"),
        first.wait,
        Retrying(50, 1, "Rate limit."),
        second.wait,
        ScriptedAnswer("Whole."),
    )
    async with opened(repo.path, *steps) as ui:
        await ui.send("Go")
        await ui.read("A false start", "Writing")
        first.set()
        await ui.read("Trying again in 4", "Rate limit.")
        second.set()
        await ui.read("Whole.")
        assert not ui.shows("A false start")
        ui.workspace.updates.tell(
            PlanUpdated((PlanStep("Look", "completed"), PlanStep("Mend", "in_progress")))
        )
        await ui.read("✓ Look ● Mend")


async def test_outside_text_is_never_markup_and_links_never_open(repo, monkeypatch):
    said = "[/b] [red]x \x1b[2J List<T> &#x202e; [the docs](https://example.com/a)"
    async with opened(repo.path, ScriptedAnswer(said), ModelError("No [/key] \x07")) as ui:
        visited = []
        monkeypatch.setattr(ui.app, "open_url", visited.append)
        await ui.turn("[/bold] first")
        await ui.read("[/bold] first", "[/b] [red]x ␛[2J List<T> �", "the docs (https://example.com/a)")
        await ui.click("the docs")
        await ui.turn("second")
        await ui.read("✗ No [/key] ␇")
        assert not visited
        assert "".join(ui.lines()).count("No files changed.") == 1  # and not under the error too


async def test_a_megabyte_line_is_shown_to_its_end(repo):
    async with opened(repo.path, ScriptedAnswer("x" * 1_000_000 + "\n\nThe **end**."), size=SMALL) as ui:
        await ui.turn("Say a lot")
        await ui.read("The end.")


async def test_undo_marks_the_turn_and_offers_its_prompt_but_never_over_what_is_typed(repo):
    async with opened(repo.path, *writes("a.txt"), size=WIDE) as ui:
        await ui.turn("Add a")
        await ui.send("/undo")
        await confirm(ui, "Undo turn")
        await ui.read("↶ Undone")
        await ui.until(lambda: ui.typed == "Add a")
        await ui.press("ctrl+g", "U")
        await confirm(ui, "Redo turn")
        await ui.lose("↶ Undone", ui.main.chat)
        await ui.until(lambda: ui.typed == "")
        ui.main.chat.input.insert("half a thought")
        await ui.press("ctrl+g", "u")
        await confirm(ui, "Undo turn")
        await ui.read("What you typed stays in the input.")
        assert ui.typed == "half a thought"


async def test_a_resumed_chat_mounts_recent_turns_and_loads_the_rest_on_demand(repo, monkeypatch):
    monkeypatch.setattr(log, "PAGE", 2)
    monkeypatch.setattr(log, "MOST_MOUNTED", 4)
    prompts = [f"p{number}" for number in range(6)]
    async with opened(repo.path, *writes("a.txt", "the first edit\n"), after=prompts, size=WIDE) as ui:
        session = ui.main.session.info.id
        await ui.read("4 earlier turns", "❯ p4", "❯ p5")
        await ui.press("pageup")
        await ui.read("2 earlier turns", "❯ p2")
        await ui.press("ctrl+g")
        await ui.read("❯ p0", "a.txt +1")
        assert len(ui.main.query(TurnView)) == 4
        await ui.press("escape")
        await ui.turn("p6")
        await ui.read("❯ p4", "❯ p5", "❯ p6")
        assert len(ui.main.query(TurnView)) == 4
    async with opened(repo.path, resume=session) as ui:
        await ui.read("5 earlier turns")
        await ui.pilot._post_mouse_events([events.MouseScrollUp], ui.main.chat.turns, (5, 5))
        await ui.until(lambda: len(ui.main.query(TurnView)) == 4)


async def test_chat_and_history_select_each_others_turn(repo):
    async with opened(repo.path, *writes("a.txt"), *writes("b.txt"), after=["Add a", "Add b"]) as ui:
        first, second = ui.main.session.transcript.turns
        history = ui.main.panes.history
        await ui.until(lambda: history.selected and history.selected.turns == (second,))
        await ui.press("ctrl+up", "ctrl+up")
        await ui.until(lambda: history.selected.turns == (first,))
        await ui.press("shift+tab", "up")
        await ui.until(lambda: ui.main.chat.turns.selected == second)


async def test_a_rewound_chat_is_drawn_anew(repo):
    async with opened(
        repo.path, ScriptedAnswer("One."), ScriptedAnswer("Two."), after=["first", "second"]
    ) as ui:
        await ui.read("Two.")
        await ui.main.session.rewind_chat(StopSignal(), ui.main.session.transcript.turns[1])
        await ui.lose("Two.")
        await ui.read("❯ first One.")


async def test_the_bell_rings_only_out_of_focus(repo, monkeypatch):
    monkeypatch.setattr("oxide_tui.ui.presenter.LONG_TURN_SECONDS", 0)
    async with opened(repo.path, ScriptedAnswer("One."), lambda: setattr(ui.app, "app_focus", False)) as ui:
        rung = []
        monkeypatch.setattr(ui.app, "bell", lambda: rung.append(True))
        await ui.turn("watched")
        assert not rung
        await ui.turn("left alone")
        assert rung


async def test_quitting_with_a_draft_asks(repo):
    async with opened(repo.path) as ui:
        await ui.type("Half a thought")
        await ui.press("ctrl+q")
        await ui.see("What you have typed is not sent")
        await ui.press("n")
        await ui.back_in_main()
        assert (ui.typed, ui.app.return_code) == ("Half a thought", None)
        await ui.press("ctrl+c", "ctrl+q")
        await ui.until(lambda: ui.app.return_code == 0)


async def test_quitting_mid_turn_asks_and_keeps_the_edit_and_its_undo(repo):
    before = repo.state()
    async with opened(repo.path, writes("a.txt")[0], asyncio.Event().wait) as ui:
        await ui.send("Add a")
        await ui.until(lambda: len(ui.model.requests) == 2)
        session = ui.main.session.info.id
        await ui.press("ctrl+q")
        await ui.see("Quit?", "Work is under way.")
        await ui.press("escape")
        await ui.back_in_main()
        assert ui.workspace.jobs.busy
        await ui.type(["ctrl+q", "ctrl+q"])
        await ui.until(lambda: ui.app.return_code == 0)
    assert repo.exists("a.txt")
    async with opened(repo.path, resume=session) as ui:
        await ui.read("The turn was interrupted.")
        await ui.workspace.git.undo()
    assert repo.state() == before


async def test_a_reply_that_leaves_the_chat_is_freed(repo):
    async with opened(repo.path) as ui:
        replies = []
        for number in range(8):  # Textual's own caches hold the last few
            await ui.main.chat.turns.mount(reply := StreamingText(f"Reply {number}"))
            await ui.read(f"Reply {number}")
            await reply.remove()
            replies.append(weakref.ref(reply))
        gc.collect()
        assert replies[0]() is None


async def test_a_search_finds_words_in_an_old_turn_and_scrolls_to_them(repo):
    long = "\n\n".join(f"Part {number}." for number in range(40)) + "\n\nThe needle is here."
    replies = ScriptedAnswer(long), *(ScriptedAnswer(f"Reply {number}") for number in range(6))
    async with opened(repo.path, *replies, after=[f"p{number}" for number in range(7)]) as ui:
        await ui.read("Reply 5")
        await ui.send("/find NEEDLE")
        await ui.see("The needle is here.", "1 found")
        await ui.press("enter")
        await ui.back_in_main()
        await ui.read("The needle is here.")


async def test_a_commands_output_reaches_the_model_once_masked_and_outlasts_a_restart(repo):
    repo.write(".env", "API_TOKEN=placeholder-value-1234567\n")
    async with opened(repo.path) as ui:
        await ui.main.session.remember_command(OwnCommand("make", 2, "broke on placeholder-value-1234567"))
        await ui.turn("Why?")
        await ui.turn("And now?")
        session, sent = ui.main.session.info.id, str(ui.model.requests[-1][0])
        assert sent.count("$ make") == 1 and "broke on" in sent and "placeholder-value" not in sent
    async with opened(repo.path, resume=session) as ui:
        await ui.read("$ make ✗ exit 2", "broke on")
