import codecs
import errno

import pytest

from oxide_tui.agent.built_in.loop import LoopAgent
from oxide_tui.agent.protocol import TurnRequest
from oxide_tui.agent.tools.registry import ToolRegistry
from oxide_tui.git.storage.disk import WorkingFiles
from oxide_tui.llm.scripted import ScriptedAnswer, ScriptedModel
from tests.support.host import FolderHost
from tests.support.session import editing, said_to, writing

ADD = "*** Add File: deep/new.py\n+new = 1\n"
UPDATE = "*** Update File: util.py\n@@\n-size = 1\n+size = 2\n"


def patching(*sections):
    return ScriptedAnswer(
        calls=[("apply_patch", {"patch": f"*** Begin Patch\n{''.join(sections)}*** End Patch\n"})]
    )


async def test_a_patch_adds_edits_moves_and_deletes_and_is_undone_exactly(repo, open_chat):
    repo.write("run.sh", "one\r\ntwo\r\nthree")
    (repo.path / "run.sh").chmod(0o755)
    repo.commit({"gone.txt": "gone\n"})
    before, chat = repo.state(), open_chat(commit__auto=True)
    move = "*** Update File: run.sh\n*** Move to: bin/run.sh\n@@ one\n two\n-three\n+3\n+4\n\n"
    await chat.turn(patching(ADD, UPDATE, move, "*** Delete File: gone.txt\n"))
    moved = repo.path / "bin/run.sh"
    assert moved.read_bytes() == b"one\r\ntwo\r\n3\r\n4" and moved.stat().st_mode & 0o777 == 0o755
    assert repo.changed_in() >= {"deep/new.py", "util.py", "gone.txt", "bin/run.sh"}
    assert not repo.exists("gone.txt") and not repo.exists("run.sh")
    await chat.git.undo()
    assert repo.state() == before


async def test_a_patch_with_one_bad_section_changes_nothing(repo, open_chat):
    chat = open_chat(permissions__deny=["write(kept/**)"])
    (repo.path / "link").symlink_to("util.py")
    before = repo.state()
    bad = {
        "*** Update File: util.py\n@@\n-size = 7\n+size = 2\n": "nearest text",
        "*** Update File: util.py\n@@ no such line\n-size = 1\n": "no such line",
        "*** Update File: util.py\n@@\nsize = 1\n": "must start with",
        "*** Update File: util.py\n@@ size = 1\n+more\n": "line of context",
        "*** Update File: util.py\n*** Move to: poem.txt\n": "exists already",
        "*** Add File: util.py\n+x\n": "exists already",
        "*** Add File: ../outside\n+x\n": "outside the workspace",
        "*** Add File: deep/new.py/below\n+x\n": "is a file",
        "*** Update File: util.py\n*** Move to: kept/util.py\n": "forbids",
        "*** Delete File: missing\n": "does not exist",
        "*** Delete File: link\n": "symlink",
        "*** End Patch\n*** Begin Patch\n" + UPDATE: "between one",
    }
    ended = await chat.turn(*(patching(ADD, section) for section in bad))
    told = [message["content"] for message in chat.models.main.requests[-1][0] if message["role"] == "tool"]
    assert [words for words, text in zip(bad.values(), told, strict=True) if words not in text] == []
    assert not ended.files and repo.state() == before and not repo.exists("deep")


async def test_a_patch_whose_last_write_fails_is_taken_back(repo, chat, monkeypatch):
    def write(disk, path, state, real=WorkingFiles.write):
        if path == "poem.txt":
            raise OSError(errno.ENOSPC, "No space left on device")
        real(disk, path, state)

    monkeypatch.setattr(WorkingFiles, "write", write)
    before = repo.state()
    ended = await chat.turn(patching(ADD, UPDATE, "*** Delete File: poem.txt\n"))
    assert "No space" in said_to(chat.models.main)
    assert not ended.files and repo.state() == before and not repo.exists("deep")


@pytest.mark.parametrize(("name", "tool"), [("openai/gpt-5", "apply_patch"), ("claude-opus", "edit_file")])
async def test_a_model_is_offered_the_one_edit_format_that_it_knows(tmp_path, name, tool):
    model = ScriptedModel(name, [])
    await LoopAgent(model, ToolRegistry()).run(TurnRequest("go"), FolderHost(tmp_path))
    assert {each["name"] for each in model.requests[0][1]} & {"apply_patch", "edit_file"} == {tool}


async def test_utf16_is_searched_edited_patched_and_rewritten_as_utf16(repo, chat):
    def big(text):
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")

    (repo.path / "a.ps1").write_bytes("é = 1\r\nb = 1\r\n".encode("utf-16"))
    (repo.path / "b.ps1").write_bytes(big("old\r\n"))
    await chat.turn(
        editing("a.ps1", "é = 1", "é = '😀'"),
        patching("*** Update File: a.ps1\n-b = 1\n+b = 2\n"),
        editing("b.ps1", "old", "older"),
        writing("b.ps1", "新\n"),
        ScriptedAnswer(calls=[("search", {"pattern": "新"})]),
    )
    assert (repo.path / "a.ps1").read_bytes() == "é = '😀'\r\nb = 2\r\n".encode("utf-16")
    assert (repo.path / "b.ps1").read_bytes() == big("新\r\n") and "b.ps1:1:新" in said_to(chat.models.main)
