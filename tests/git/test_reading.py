"""History, diffs, why, and noticing what is done elsewhere."""

import asyncio

import pytest

from oxide_tui.errors import Refused
from oxide_tui.git.storage import audit
from oxide_tui.git.types.patch import OfCommit, OfSession, OfTurn, OfUncommitted
from oxide_tui.git.types.views import HistoryFilter
from tests.support.repository import NAME, Repository
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write


async def kinds(work, **only):
    return [row.kind for row in (await work.git.history(HistoryFilter(**only))).rows]


def added(diff):
    return [line[1:] for file in diff.files for hunk in file.hunks for line in hunk.lines if line[0] == "+"]


async def test_rows_and_filters(repo, work):
    repo.replace("poem.txt", "verse 20", "mine")
    await work.turn(EARLY, prompt="Reword the Héron")
    await work.turn(UTIL, commit=False, session="session2")
    assert await kinds(work) == ["turn", "ai", "dirty", "user"]
    repo.write("util.py", "size = 2\n\n\nmine = 1\n")
    assert await kinds(work) == ["changes", "turn", "ai", "dirty", "user"]
    assert await kinds(work, who="ai") == ["turn", "ai"]
    assert await kinds(work, who="user") == ["changes", "dirty", "user"]
    assert await kinds(work, session="session2") == ["turn"]
    assert await kinds(work, path="util.py") == ["changes", "turn", "user"]
    assert await kinds(work, text="HÉRON") == ["ai", "dirty"]
    repo.git("commit", "-qam", "Mine")
    assert await kinds(work) == ["user", "turn", "ai", "dirty", "user"]


async def test_pages_follow_on(repo, work):
    for number in range(4):
        repo.commit({"util.py": f"{number}\n"}, f"Step {number}")
    subjects, cursor = [], 0
    while cursor is not None:
        page = await work.git.history(cursor=cursor, limit=2)
        subjects, cursor = subjects + [row.subject for row in page.rows], page.next
    assert subjects == repo.subjects()


async def test_the_history_follows_a_graft_as_git_log_does(repo, work):
    repo.commit({"util.py": "second\n"})
    repo.git("replace", "--graft", "HEAD")
    assert [row.commit for row in (await work.git.history()).rows] == [repo.head()]


async def test_the_ranges_of_a_diff(repo, work):
    await work.turn(EARLY)
    await work.turn(LATE, commit=False)
    repo.replace("poem.txt", "verse 20", "mine")
    assert added(await work.git.diff(OfUncommitted())) == ["mine", "a late line by the AI"]
    assert added(await work.git.diff(OfUncommitted(mine=True))) == ["mine"]
    assert added(await work.git.diff(OfSession("session1"))) == [
        "an early line by the AI",
        "a late line by the AI",
    ]


async def test_what_hunks_cannot_show_gets_a_note(repo, work):
    script = "mv poem.txt song.txt; chmod +x util.py; printf '\\0' > a.bin; rm README.md; ln -s x README.md"
    turn = await work.turn(command(script), write("last.txt", "no newline"))
    for target in (OfTurn(turn.id), OfCommit(repo.head())):
        diff = await work.git.diff(target)
        assert {file.path: file.note for file in diff.files} == {
            "README.md": "Mode changed from 100644 to 120000 · Symbolic link",
            "a.bin": "Binary file",
            "last.txt": "",
            "song.txt": "Renamed from poem.txt",
            "util.py": "Mode changed from 100644 to 100755",
        }
        assert (added(diff), diff.removed) == (["x", "no newline"], 1)


async def test_a_file_that_looks_like_a_patch_is_only_text(work):
    lines = ["diff --git a/x b/x", "@@ -1 +1 @@", "Binary files a and b differ", ""]
    turn = await work.turn(write("a.patch", "\n".join(lines) + "\n"), UTIL, commit=False)
    assert added(await work.git.diff(OfTurn(turn.id))) == [*lines, "size = 2"]


async def test_why_follows_edits_renames_and_a_squash(repo, work):
    first = await work.turn(EARLY, prompt="First")
    repo.replace("poem.txt", "verse 20", "mine")
    await work.turn(LATE, prompt="Second")
    await work.squash(first.id)
    squashed = repo.head()
    repo.git("mv", "poem.txt", "sång.txt")
    repo.commit({"sång.txt": "A title\n" + repo.read("sång.txt")})
    await work.turn(edit("sång.txt", "verse 10\n", "one\ntwo\n"), prompt="Third", commit=False)
    repo.replace("sång.txt", "verse 30", "typed just now")
    origins = [await work.git.why("sång.txt", line) for line in (4, 40, 12, 22, 1, 32)]
    assert [origin.prompt for origin in origins] == ["First", "Second", "Third", "", "", ""]
    assert [origin.by_ai for origin in origins] == [True] * 3 + [False] * 3
    assert [origin.commit for origin in origins[:3]] == [squashed, squashed, None]
    assert (origins[0].model, origins[0].session, origins[3].author) == ("test/model", "session1", NAME)


async def test_why_knows_the_ais_lines_in_a_commit_by_hand(repo, work):
    await work.turn(EARLY, prompt="First", commit=False)
    repo.replace("poem.txt", "verse 20", "mine")
    repo.git("commit", "-qam", "Mine")
    assert [(await work.git.why("poem.txt", line)).by_ai for line in (3, 20)] == [True, False]


async def test_why_on_either_side_of_a_diff(work):
    await work.turn(EARLY, prompt="First")
    second = await work.turn(edit("poem.txt", "an early line", "another line"), prompt="Second")
    sides = [await work.git.why("poem.txt", 3, OfTurn(second.id), old_side) for old_side in (True, False)]
    assert [origin.prompt for origin in sides] == ["First", "Second"]


async def test_why_in_a_fresh_clone_reads_the_message(tmp_path, repo, work, open_workspace):
    await work.turn(EARLY, prompt="First")
    repo.git("clone", "-q", ".", str(tmp_path / "clone"))
    clone = open_workspace(tmp_path / "clone")
    origin = await clone.git.why("poem.txt", 3)
    assert (origin.by_ai, origin.from_message, origin.prompt, origin.model) == (
        True,
        True,
        "First",
        "test/model",
    )
    assert await kinds(clone) == ["ai", "user"]
    with pytest.raises(Refused, match="has 40 lines"):
        await clone.git.why("poem.txt", 41)


async def test_the_users_own_commit_credits_the_ais_staged_lines(repo, work):
    staged = await work.turn(EARLY, commit=False)
    unstaged = await work.turn(UTIL, commit=False)
    repo.git("add", "poem.txt")
    await work.git.dirty_commit("fix: my own")
    assert repo.show("%an|%s") == f"{NAME}|fix: my own"
    assert staged.id in repo.show("%(trailers)") and unstaged.id not in repo.show("%B")
    assert await kinds(work) == ["turn", "user", "turn", "user"]


async def test_files_are_listed_from_the_workspace(repo, open_workspace):
    repo.commit({"web/a.js": "", "web/gone.js": "", ".gitignore": "*.log\n"})
    (repo.path / "web/gone.js").unlink()
    for name in ("web/new.js", "web/x.log", "web/node_modules/m.js", "web/env/pyvenv.cfg"):
        repo.write(name, "")
    assert await open_workspace(repo.path / "web").git.list_files() == ["a.js", "new.js"]


async def test_changes_made_elsewhere_are_published(repo, work):
    repo.add_remote()
    changed = asyncio.Event()
    work.git.subscribe(changed.set)
    following = asyncio.create_task(work.git.follow())
    await changed.wait()
    for arguments in ("commit -q --allow-empty -m Elsewhere", "push -q", "checkout -qb side/branch"):
        changed.clear()
        Repository(repo.path).git(*arguments.split())
        await changed.wait()
    following.cancel()
    assert (await work.git.status()).branch == "side/branch"


async def test_the_audit_log_records_and_rotates(tmp_path, work, monkeypatch):
    monkeypatch.setattr(audit, "ROTATE_AT", 200)
    turn = await work.turn(EARLY)
    await work.git.undo()
    with pytest.raises(Refused):
        await work.git.undo()
    entries = await work.git.audit_log()
    assert [entry.event for entry in entries] == ["commit", "undo", "refusal"]
    assert (entries[1].turn, entries[1].files) == (turn.id, ("poem.txt",))
    assert len(list((tmp_path / "oxide-home").rglob("audit*.jsonl"))) == 2


@pytest.mark.parametrize("commit", [True, False])
@pytest.mark.parametrize("rename", ["git mv", "mv", "a turn"])
async def test_why_follows_a_rename_that_is_not_committed(repo, work, commit, rename):
    first = await work.turn(EARLY, commit=commit)
    if rename == "a turn":
        await work.turn(command("mv poem.txt ode.txt; echo more >> ode.txt"), commit=False)
    elif rename == "git mv":
        repo.git("mv", "poem.txt", "ode.txt")
    else:
        (repo.path / "poem.txt").rename(repo.path / "ode.txt")
    assert (await work.git.why("ode.txt", 3)).turn == first.id
    other = await work.git.why("ode.txt", 4)
    assert (other.by_ai, other.subject) == (False, "Start")


async def test_why_knows_the_ais_lines_that_were_committed_by_hand_later(repo, work):
    info = await work.turn(EARLY, commit=False)
    repo.commit({"README.md": "first\n"})
    repo.git("commit", "-qam", "Then the poem")
    assert (await work.git.why("poem.txt", 3)).turn == info.id


async def test_why_does_not_credit_a_turn_that_was_thrown_away(repo, work):
    block = "".join(f"step {number}\n" for number in range(6))
    await work.turn(edit("poem.txt", "verse 03\n", f"verse 03\n{block}"), commit=False)
    repo.git("checkout", "poem.txt")
    repo.replace("poem.txt", "verse 06\n", f"verse 06\n{block}")
    repo.git("commit", "-qam", "Mine")
    origin = await work.git.why("poem.txt", 8)
    assert (origin.text, origin.by_ai, origin.author) == ("step 1", False, NAME)


async def test_the_filter_finds_names_authors_and_changed_lines(repo, work):
    await work.turn(write("src/Deep[1].py", "needle (one)\n"), prompt="First")
    await work.turn(edit("poem.txt", "verse 03", "x"), prompt="Second")
    await work.turn(edit("poem.txt", "verse 38", "Needle (two)"), prompt="Third", commit=False)
    for text, found in (
        *(("deep[1].py", ["ai"]), ("needle (", ["turn", "ai"]), ("VERSE 03", ["ai", "user"])),
        *(("verse 38", ["turn", "user"]), ("poem.txt", ["turn", "ai", "user"]), ("absent", [])),
    ):
        assert await kinds(work, text=text) == found, text
    assert await kinds(work, path="Deep[1].py", name="Deep[1].py") == ["ai"]
    assert await kinds(work, author="test/model") == ["turn", "ai", "ai"]
    assert await kinds(work, author="pat") == await kinds(work, text="pat ex") == ["ai", "ai", "user"]
