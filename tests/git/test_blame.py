"""Who wrote each line, through the user's git habits, and in authorship notes."""

import hashlib
import json
import re
import struct
import sys
import zlib

import pytest
from msgspec.structs import replace

from oxide_tui.errors import Refused
from tests.support.repository import NAME, POEM
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

FUNCTION = "def {}():\n    if done:\n        return None\n\n    return value\n\n\n"


async def prompts(work, path="poem.txt"):
    """Of the AI's lines, by number."""
    sources = (await work.git.blame(path)).sources
    return {line: each.prompt for line, each in enumerate(sources, 1) if each.by_ai}


@pytest.mark.parametrize("how", ["ours", "reset", "rebase"])
async def test_a_squash_with_the_users_work_keeps_each_lines_writer(repo, work, how):
    first = await work.turn(EARLY, edit("poem.txt", "verse 10", "a draft"), prompt="First")
    repo.commit({"poem.txt": repo.read("poem.txt").replace("a draft", "a draft, mended")})
    await work.turn(LATE, prompt="Second")
    if how == "ours":
        await work.git.apply(await work.git.plan_squash(first.id, include_mine=True))
    elif how == "reset":
        repo.git("reset", "-q", "--soft", "HEAD~3")
        repo.git("commit", "-qm", "All")
    else:
        editors = "-c", "sequence.editor=sed -i.old '2,$s/^pick/squash/'", "-c", "core.editor=true"
        repo.git(*editors, "rebase", "-qi", "HEAD~3")
    assert len(repo.subjects()) == 2
    assert await prompts(work) == {3: "First", 38: "Second"}
    assert await work.git.why("poem.txt", 38) == (await work.git.blame("poem.txt")).origin(37)


async def test_a_turn_that_is_committed_in_parts(repo, work):
    await work.turn(EARLY, LATE, prompt="Both", commit=False)
    repo.replace("poem.txt", "verse 20", "mine")
    repo.git("add", "-p", input=b"y\ny\nn\n")
    repo.git("commit", "-qm", "A part")
    assert await prompts(work) == {3: "Both", 38: "Both"}
    assert (await work.git.why("poem.txt", 38)).commit is None
    await work.turn(edit("poem.txt", "verse 30", "more"), prompt="Next")
    assert await prompts(work) == {3: "Both", 30: "Next", 38: "Both"}


@pytest.mark.parametrize("commit", [False, True])
async def test_a_file_that_a_turn_moves_over_another_keeps_its_writers(repo, work, commit):
    await work.turn(EARLY, prompt="First")
    await work.turn(command("mv poem.txt util.py; echo more >> util.py"), prompt="Move", commit=commit)
    assert await prompts(work, "util.py") == {3: "First", 41: "Move"}
    await work.tidy()
    assert await prompts(work, "util.py") == {3: "First", 41: "Move"}


async def test_common_lines_go_to_whoever_wrote_them_there(repo, work):
    repo.commit({"code.py": FUNCTION.format("old")})
    await work.turn(write("code.py", repo.read("code.py") + FUNCTION.format("new")), commit=False)
    repo.commit({"code.py": repo.read("code.py") + FUNCTION.format("mine")})
    assert list(await prompts(work, "code.py")) == list(range(8, 15))


async def test_lines_outlive_the_worktree_that_they_were_written_in(repo, work, open_workspace):
    folder = repo.path.with_name("linked")
    for step, prompt in (EARLY, "First"), (LATE, "Second"):
        repo.git("worktree", "add", "-qB", "side", str(folder))
        linked = open_workspace(folder)
        await linked.turn(step, prompt=prompt, commit=False)
        repo.git("-C", str(folder), "commit", "-qam", "By hand")
        await linked.git.close()
        repo.git("worktree", "remove", str(folder))
        repo.git("merge", "-q", "--squash", "side")
        repo.git("commit", "-qm", "Landed")
    assert await prompts(work) == {3: "First", 38: "Second"}


async def test_a_copy_of_a_turn_that_was_then_undone(repo, work):
    repo.git("branch", "side")
    await work.turn(EARLY, prompt="First")
    made = repo.head()
    await work.git.undo()
    repo.git("checkout", "-q", "side")
    repo.git("cherry-pick", "-x", made)
    assert await prompts(work) == {3: "First"}


async def test_files_as_people_save_them(repo, work):
    name = 'a "quoted" nåme.txt'
    repo.commit({".gitattributes": "*.txt text eol=crlf\n", name: "\ufeffone\r\ntwo\r\nthree"})
    await work.turn(edit(name, "two", "zwei"), edit(name, "three", "三"), prompt="Translate", commit=False)
    repo.git("commit", "-qam", "Mine")
    assert (await work.git.blame(name)).texts == ["one", "zwei", "三"]
    assert await prompts(work, name) == {2: "Translate", 3: "Translate"}
    repo.write("a.bin", b"\0")
    for path, cause in ("a.bin", "binary"), ("absent", "no file"), ("", "no file"):
        with pytest.raises(Refused, match=cause):
            await work.git.blame(path)


@pytest.mark.parametrize("commit", [False, True])
async def test_a_change_of_spacing_alone_keeps_the_author(repo, work, commit):
    await work.turn(edit("poem.txt", "verse 03", "by  the AI"), prompt="Write", commit=commit)
    repo.replace("poem.txt", "by  the AI", "\tby the AI ")
    await work.turn(edit("poem.txt", "verse 20", "  verse  20"), LATE, prompt="Space", commit=commit)
    assert await prompts(work) == {3: "Write", 38: "Space"}
    repo.git("commit", "-qam", "Mine", "--allow-empty")
    assert await prompts(work) == {3: "Write", 38: "Space"}


async def test_an_uncertain_line_is_nobodys_for_sure(repo, work):
    turn = await work.turn(EARLY, LATE, prompt="Both", commit=False)
    journal = work.git._worktree.journal
    journal.save(journal[turn.id].changing([1], uncertain=True))
    for step in (lambda: None), (lambda: repo.git("commit", "-qam", "Mine")):
        step()
        origin = await work.git.why("poem.txt", 38)
        assert (origin.uncertain, origin.by_ai, origin.turn, origin.sign) == (True, False, turn.id, "?")
        assert "uncertain" in origin.verdict and await prompts(work) == {3: "Both"}
    await work.git.sync_notes()
    assert note(repo)[0].endswith(" 3\n")


async def test_exact_checksums_that_were_stored_for_a_pruned_turn(repo, work):
    turn = await work.turn(edit("poem.txt", "verse 03", "by the AI"), prompt="Old", commit=False)
    worktree = work.git._worktree
    blobs = worktree.journal[turn.id].writes[0].blobs()
    sums = [1, *(zlib.crc32(line.encode()) for line in repo.read("poem.txt").splitlines()[:11])]
    packed = struct.pack("<12I", *sums) + bytes(at == 3 for at in range(12))
    worktree.repository.keep_sketches({" ".join(blobs): packed})
    worktree.journal.save(replace(worktree.journal[turn.id], pruned=True))
    for blob in blobs:
        worktree.store.remove(blob)
    assert await prompts(work) == {3: "Old"}
    repo.git("commit", "-qam", "Mine")
    assert await prompts(work) == {3: "Old"}


def note(repo, commit="HEAD"):
    files, _, metadata = repo.git("notes", "--ref=ai", "show", commit).partition("---\n")
    return files, json.loads(metadata)


async def test_notes_are_written_when_wanted_and_read_in_a_clone(tmp_path, repo, work, open_workspace):
    remote = repo.add_remote()
    await work.turn(UTIL)
    assert not repo.git("for-each-ref", "refs/notes")
    work.set("attribution.notes", True)
    await work.turn(EARLY, write("new file", "a\nb\n"), prompt="Private")
    key = "s_" + hashlib.sha256(b"openoxide:session1").hexdigest()[:14]
    files, metadata = note(repo)
    assert re.fullmatch(f'"new file"\n  ({key}::t_[0-9a-f]{{14}}) 1-2\npoem.txt\n  \\1 3\n', files)
    assert metadata == {
        "schema_version": "authorship/3.0.0",
        "base_commit_sha": repo.head(),
        "prompts": {},
        "sessions": {key: {"agent_id": {"tool": "openoxide", "id": "session1", "model": "test/model"}}},
    }

    work.set("attribution.note_prompts", True)
    await work.turn(LATE, prompt="Shared", commit=False)
    repo.commit({"poem.txt": repo.read("poem.txt").replace("verse 20", "mine")})
    assert [await work.git.sync_notes(), await work.git.sync_notes()] == [2, 0]
    assert "messages" not in repo.git("notes", "--ref=ai", "show")
    await work.git.push()
    assert not remote.git("for-each-ref", "refs/notes")

    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    repo.git("-C", str(tmp_path / "clone"), "fetch", "-q", "origin", "refs/notes/ai:refs/notes/ai")
    clone = open_workspace(tmp_path / "clone")
    assert await prompts(clone) == {3: "Private", 38: "Shared"}  # the first by its commit's message
    assert "claim in the commit's note" in (await clone.git.why("poem.txt", 38)).caveat


async def test_a_squash_and_the_users_own_commit_get_notes(repo, work):
    first = await work.turn(EARLY)
    await work.turn(LATE)
    work.set("attribution.notes", True)
    await work.squash(first.id)
    assert [line.split()[1] for line in note(repo)[0].splitlines()[1:]] == ["3", "38"]
    await work.turn(UTIL, commit=False)
    repo.write(".git/refs/notes/ai.lock", "")
    assert "no authorship note" in (await work.git.dirty_commit("Mine", ["util.py"])).notes[0]


async def test_another_tools_notes_are_claims_and_broken_ones_are_passed_over(repo, work):
    record = {"agent_id": {"tool": "cursor", "id": "7", "model": "some"}, "messages": [{"type": "user"}, 1]}
    metadata = json.dumps({"schema_version": "authorship/3.0.0", "prompts": {"abc1234": record}})
    entries = "other\n  abc1234 9\npoem.txt\n  abc1234 2,39-999999999,x\n  unknown 5\n"
    for text, lines in (
        (f"{entries}---\n{metadata}", [2, 39, 40]),
        (f"{entries}---\n{metadata.replace('3.0', '2.0')}", []),
        (f"{entries}---\n[", []),
    ):
        repo.git("notes", "--ref=ai", "add", "-fF-", input=text.encode())
        repo.write("poem.txt", f"a title\n{POEM}")
        sources = (await work.git.blame("poem.txt")).sources
        assert [line for line, each in enumerate(sources) if each.by_ai] == lines
        assert {(each.agent, each.from_note, each.author) for each in sources if each.by_ai} <= {
            ("cursor", True, NAME)
        }


@pytest.mark.parametrize(
    ("table", "key"), [("prompts", "0123456789abcdef"), ("sessions", "s_0123456789abcd")]
)
async def test_a_key_that_another_note_defines(repo, work, table, key):
    def add_note(entries, records):
        metadata = json.dumps({"schema_version": "authorship/3.0.0", "prompts": {}} | records)
        repo.git("notes", "--ref=ai", "add", "-F-", input=f"{entries}---\n{metadata}".encode())

    add_note("", {table: {key: {"agent_id": {"tool": "cursor", "id": "7", "model": "some"}}}})
    repo.commit({"new.txt": "a\nb\nc\n"})
    used = f"{key}::t_{'1' * 14}" if table == "sessions" else key
    add_note(f"new.txt\n  {used} 1\n  h_{'2' * 14} 2\n  {'3' * 16} 3\n", {})
    assert [each.agent for each in (await work.git.blame("new.txt")).sources] == ["cursor", "", ""]


@pytest.mark.skipif(sys.platform == "darwin", reason="its file systems take only UTF-8 names")
async def test_a_name_that_is_not_utf_8_gets_its_note_and_its_blame(repo, work):
    name = "caf\udce9.txt"
    work.set("attribution.notes", True)
    await work.turn(write(name, POEM), prompt="First")
    assert name in repo.git("notes", "--ref=ai", "show")
    await work.turn(edit(name, "verse 03", "later"), prompt="Second", commit=False)
    repo.commit({name: repo.read(name)})
    assert (await prompts(work, name))[3] == "Second"
