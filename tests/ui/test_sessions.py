from msgspec.structs import replace

from oxide_tui.llm.model import TextDelta
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.events import CommitOutcome, TurnEnded, TurnStarted
from oxide_tui.session.storage import catalog
from oxide_tui.session.storage.transcript import SessionTranscript
from oxide_tui.ui.dialogs.session_list import PAGE, SessionList
from tests.support.app import SMALL, opened


def store(folder, *prompts):
    """A stored session whose title is its first prompt."""
    sessions = catalog.SessionCatalog(folder)
    info = replace(sessions.new(folder), title=prompts[0], turns=len(prompts), branch="main")
    transcript = SessionTranscript(sessions.new_file(info.id))
    catalog.save(transcript.file, info)
    for number, prompt in enumerate(prompts):
        transcript.append(TurnStarted(f"turn{number}", prompt, "scripted/main", 0))
        transcript.append(TextDelta(f"On {prompt.lower()}."))
        transcript.append(
            TurnEnded(f"turn{number}", "finished", CommitOutcome("nothing", "No files changed."))
        )
    return info.id


async def test_search_preview_resume_and_new(repo):
    wanted = store(repo.path, "Apples", "Cider")
    store(repo.path, "Pears")
    async with opened(repo.path) as ui:
        await ui.press("ctrl+o")
        await ui.see("2 sessions in this repository", "main · 2 turns")
        await ui.press("/")
        await ui.send("cider")
        await ui.see("1 session in this repository", "On cider.")
        await ui.press("enter")
        await ui.back_in_main()
        await ui.read("❯ Apples On apples.")
        assert ui.main.session.info.id == ui.main.panes.history.session == wanted
        await ui.send("/new")
        await ui.read("Each turn becomes a commit")
        await ui.until(lambda: not ui.main.session.catalog.get(wanted).in_use)


async def test_rename_export_fork_and_delete(repo):
    first = store(repo.path, "Apples", "Cider")
    async with opened(repo.path, size=SMALL) as ui:
        await ui.send("/sessions")
        await ui.see("1 session")
        await ui.press("r")
        await ui.see("Enter Rename")
        await ui.send("Orchard")
        await ui.see("Orchard now")
        for answer in ("Wrote session-", "File exists"):
            await ui.press("e")
            await ui.see("Export as Markdown")
            await ui.press("enter")
            await ui.see(answer)
        assert repo.read(f"session-{first}.md").startswith("# Orchard")
        await ui.press("f")
        await ui.see("Apples turn0")
        await ui.press("down", "enter")
        await ui.until(lambda: ui.main.session.transcript.turns == ["turn0"])
        await ui.press("ctrl+o")
        await ui.see("this one · Orchard (fork)")
        await ui.press("down", "d")
        await ui.see("No code is touched.")
        await ui.press("y")
        await ui.see("1 session in this repository")
        assert [each.title for each in ui.main.session.catalog.list()] == ["Orchard (fork)"]


async def test_a_session_that_is_open_elsewhere_or_another_repositorys_is_not_resumed(repo, tmp_path):
    store(tmp_path / "other", "Plums")
    lock = catalog.lock_session(catalog.SessionCatalog(repo.path).file_of(store(repo.path, "Apples")))
    async with opened(repo.path) as ui:
        await ui.press("ctrl+o")
        await ui.see("open elsewhere · Apples")
        await ui.press("enter")
        await ui.see("open in another oxide")
        await ui.press("a")
        await ui.see("2 sessions in every repository")
        await ui.press("/")
        await ui.send("plums")
        await ui.see("1 session in every repository")
        await ui.press("enter")
        await ui.see("That session belongs to")
    lock.release()


async def test_the_list_is_read_a_page_at_a_time(repo):
    for number in range(3 * PAGE):
        store(repo.path, f"Topic {number}")
    async with opened(repo.path) as ui:
        await ui.press("ctrl+o")
        await ui.see(f"{PAGE}+ sessions")
        assert ui.app.screen.query_one(SessionList).option_count == PAGE
        await ui.press("end")
        await ui.see(f"{2 * PAGE}+ sessions")


async def test_compact_summarises_for_the_model_and_keeps_the_chat(repo):
    async with opened(repo.path, ScriptedAnswer("A long answer."), ScriptedAnswer("The gist.")) as ui:
        await ui.turn("Explain")
        await ui.send("/compact")
        await ui.read("The model now sees a summary", "A long answer.")
        assert "The gist." in ui.main.session.transcript.compaction.summary


async def test_a_damaged_transcript_shows_what_is_left_and_says_so(repo):
    session = store(repo.path, *(f"Topic {number}" for number in range(6)))
    file = catalog.SessionCatalog(repo.path).file_of(session)
    file.write_bytes(file.read_bytes().replace(b'"Topic 1"', b"\xff\0"))
    async with opened(repo.path, resume=session, size=(80, 50)) as ui:
        await ui.read("1 earlier turn", "On topic 1.", "❯ Topic 5", "1 damaged line of this chat")
