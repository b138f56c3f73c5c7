import stat

import pytest

from oxide_tui.errors import OxideError, Refused
from oxide_tui.llm.model import TextDelta
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.events import FilesChanged, TurnEnded
from oxide_tui.session.storage.transcript import SessionTranscript
from tests.support.repository import Repository
from tests.support.session import UTIL, said_to, writing


async def test_nothing_is_stored_before_the_first_turn(chat):
    chat.session.rename("Early")
    assert chat.session.catalog.list() == []
    await chat.turn()
    assert [(info.title, info.turns, info.in_use) for info in chat.session.catalog.list()] == [
        ("Early", 1, True)
    ]


async def test_a_killed_turn_comes_back_with_its_diffs(chat, open_chat):
    file, so_far = chat.session.transcript.file, {}

    def remember():
        so_far.update({each: each.read_bytes() for each in (file, file.with_suffix(".json"))})

    ended = await chat.turn(UTIL, remember, prompt="heron")
    await chat.close()
    for each, content in so_far.items():
        each.write_bytes(content)
    file.write_bytes(so_far[file] + b'{"type":"TextDe')
    later = open_chat(chat.session.info.id)
    events = later.session.transcript.events(ended.turn)
    assert events[-1].ending == "killed" and later.session.info.turns == 1
    assert "+size = 2" in next(each for each in events if isinstance(each, FilesChanged)).diff.text()
    await later.turn()
    assert "heron" in said_to(later.models.main)
    stored = later.session.catalog.transcript(later.session.info.id)
    assert isinstance(stored.events(ended.turn)[-1], TurnEnded)


async def test_damage_costs_only_the_damaged_lines(chat, open_chat):
    first = await chat.turn(ScriptedAnswer("A walrus."), prompt="heron")
    await chat.turn()
    await chat.close()
    file = chat.session.transcript.file
    junk = b'"prompt":\xff\n' + b"[" * 5000 + b'\n{"type":"Spent"}\n7\n'
    file.write_bytes(file.read_bytes().replace(b'"prompt":', junk, 1))
    file.with_suffix(".json").write_text("{")
    later = open_chat(chat.session.info.id)
    catalog = later.session.catalog
    assert len(catalog.list(text="WALRUS")) == 1 and "5 damaged lines" in catalog.export(file.stem)
    await later.turn()
    assert "5 damaged lines" in later.notices and "walrus" in said_to(later.models.main)
    assert await later.do("rewind_chat", first.turn) == ""


async def test_a_newer_format_is_refused(chat, open_chat):
    await chat.turn()
    await chat.close()
    chat.session.transcript.file.write_text('{"version":2}\n')
    with pytest.raises(OxideError, match="Upgrade oxide"):
        open_chat(chat.session.info.id)


async def test_a_huge_diff_is_stored_shortened(chat):
    ended = await chat.turn(writing("big.txt", "x" * 300_000 + "\n" + "line\n" * 5000))
    events = chat.session.catalog.transcript(chat.session.info.id).events(ended.turn)
    diff = next(each for each in events if isinstance(each, FilesChanged)).diff
    assert len(diff.text()) < 5000 and diff.note


async def test_no_key_is_stored_and_only_the_owner_can_read(repo, chat, tmp_path, monkeypatch):
    plain, shaped = "shapeless0123456789", "sk-" + "Ab1" * 14
    monkeypatch.setenv("MISTRAL_API_KEY", plain)
    repo.write("keys.txt", f"{plain}\n{shaped}\n")
    reading = ScriptedAnswer(calls=[("read_file", {"path": "keys.txt"})])
    pieces = map(TextDelta, "word " * 38 + shaped + " " + plain)
    await chat.turn(*pieces, reading, UTIL, prompt=f"Use {plain} or {shaped}")
    chat.session.rename(plain)
    stored = [file for file in (tmp_path / "oxide-home").rglob("*") if file.is_file()]
    everything = b"".join(file.read_bytes() for file in stored).decode("latin-1") + repo.show("%B")
    everything += chat.session.catalog.export(chat.session.info.id)
    assert "keys.txt" in everything and plain not in everything and shaped not in everything
    assert stat.S_IMODE(chat.session.transcript.file.stat().st_mode) == 0o600


async def test_a_transcript_that_cannot_be_written_is_said_once_and_costs_no_commit(chat):
    chat.session.transcript.file.mkdir(parents=True)
    assert (await chat.turn(UTIL)).outcome.status == "committed"
    assert chat.notices.count("Cannot store the conversation") == 1


async def test_an_event_after_text_that_cannot_be_stored_stays_in_memory(chat, tmp_path):
    ended = await chat.turn()
    transcript = SessionTranscript(tmp_path / "no-folder" / "session.jsonl")
    with pytest.raises(OxideError):
        transcript.append(chat.session.transcript.start_of(ended.turn))
    transcript.append(TextDelta("A walrus."))
    with pytest.raises(OxideError):
        transcript.append(ended)
    assert transcript.events(ended.turn)[1:] == [TextDelta("A walrus."), ended]


@pytest.mark.parametrize("text", ["", "heron"])
async def test_a_session_that_is_deleted_while_they_are_listed_is_left_out(chat, monkeypatch, text):
    await chat.turn(prompt="heron")
    catalog, kept = chat.session.catalog, chat.session.info.id
    fork, newest_first = catalog.fork(kept), catalog._newest_first

    def then_delete(everywhere):
        files = newest_first(everywhere)
        catalog.delete(fork.id)
        return files

    monkeypatch.setattr(catalog, "_newest_first", then_delete)
    assert [info.id for info in catalog.list(text=text)] == [kept]


async def test_a_session_has_one_writer_and_one_repository(chat, open_chat, tmp_path):
    await chat.turn()
    session, catalog = chat.session.info.id, chat.session.catalog
    for attempt in (open_chat, catalog.delete):
        with pytest.raises(Refused, match="open in another oxide"):
            attempt(session)
    await chat.close()
    with pytest.raises(Refused, match="Start oxide there"):
        open_chat(session, Repository.create(tmp_path / "other").path)
    assert open_chat(session[:5]).session.info.id == session


async def test_a_fork_stops_at_its_turn_and_goes_its_own_way(chat, open_chat):
    first = await chat.turn(UTIL, prompt="heron")
    await chat.turn(prompt="walrus")
    catalog = chat.session.catalog
    info = catalog.fork(chat.session.info.id, first.turn)
    assert (info.title, info.turns, info.commits) == ("heron (fork)", 1, 1)
    fork = open_chat(info.id)
    await fork.turn(prompt="otter")
    assert "heron" in said_to(fork.models.main) and "walrus" not in said_to(fork.models.main)
    assert [each.id for each in catalog.list(text="otter")] == [info.id]
    await chat.do("rewind_chat", first.turn)
    with pytest.raises(Refused, match="no turn left"):
        catalog.fork(chat.session.info.id)


@pytest.mark.parametrize("part", ["role", "tool_call_id", "function"])
async def test_a_message_that_lacks_a_part_counts_as_damage(chat, open_chat, part):
    await chat.turn(UTIL, prompt="heron")
    await chat.close()
    file = chat.session.transcript.file
    file.write_text(file.read_text().replace(f'"{part}":', '"lost":', 1))
    later = open_chat(chat.session.info.id)
    assert (await later.turn()).ending == "finished" and "1 damaged line" in later.notices


async def test_sessions_can_be_read_where_no_lock_can_be_taken(chat):
    await chat.turn(prompt="heron")
    await chat.close()
    lock = chat.session.transcript.file.with_suffix(".lock")
    lock.unlink(missing_ok=True)
    lock.mkdir()
    assert "> heron" in chat.session.catalog.export(chat.session.catalog.list()[0].id)
