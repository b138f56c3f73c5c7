"""What a review shows, and what accepting, rejecting and commenting do."""

import pytest
from msgspec.structs import replace

from oxide_tui.errors import Refused
from oxide_tui.git.attribution import lines
from oxide_tui.git.storage import disk
from tests.support.repository import POEM
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

OF_EARLY = ["-verse 03", "+an early line by the AI"]
OF_LATE = ["-verse 38", "+a late line by the AI"]


async def hunks(work, **options):
    return [hunk for file in await work.git.review.unread(**options) for hunk in file.hunks]


async def changes(work, **options):
    return [line for hunk in await hunks(work, **options) for line in hunk.hunk.lines if line[0] in "+-"]


async def accept(work):
    await work.git.review.accept({mark for hunk in await hunks(work) for mark in hunk.marks()})


async def test_each_hunk_is_one_turns_and_a_rewritten_line_shows_once(repo, work):
    await work.turn(edit("poem.txt", "verse 03", "draft\nkept"), prompt="First")
    await work.turn(edit("poem.txt", "draft", "final"), prompt="Second", commit=False)
    second, first = await hunks(work)
    assert (second.prompt, second.patch) == (
        "Second",
        "@@ -1,3 +1,3 @@\n verse 01\n verse 02\n-verse 03\n+final\n",
    )
    assert (first.prompt, first.hunk.lines[0]) == ("First", "+kept")
    assert [hunk.id for hunk in await hunks(work, context=100)] == [second.id, first.id]
    await work.turn(edit("poem.txt", "final\nkept", "verse 03"), commit=False)
    assert await hunks(work) == []


async def test_undo_and_revert_bring_back_what_was_there_read_or_not(repo, work):
    await work.turn(EARLY)
    await work.turn(edit("poem.txt", "an early", "a rewritten"))
    await accept(work)
    await work.git.undo()
    assert await changes(work) == ["+an early line by the AI"]
    await work.git.redo()
    await work.turn(LATE)
    await work.revert()
    assert await changes(work) == []


async def test_unread_lines_outlive_a_stash_a_move_a_formatter_and_a_rename(repo, work):
    await work.turn(edit("poem.txt", "verse 03\n", "verse 03\nfirst new\nsecond new\n"), commit=False)
    repo.git("stash", "-q")
    assert await changes(work) == []
    await work.turn(LATE)
    await accept(work)
    repo.git("stash", "pop", "-q")
    assert await changes(work) == ["+first new", "+second new"]
    repo.write(
        "poem.txt",
        repo.read("poem.txt").replace("first new\nsecond new\n", "") + "first new\n  second  new\n",
    )
    repo.git("mv", "poem.txt", "song.txt")
    for _ in range(2):
        assert await changes(work) == ["+first new", "+  second  new"]
        assert [hunk.path for hunk in await hunks(work)] == ["song.txt"]
        repo.git("commit", "-qam", "Mine", "--allow-empty")


async def test_the_users_lines_are_context_until_asked_for(repo, work):
    repo.replace("poem.txt", "verse 10", "mine before")
    await work.turn(EARLY, LATE, commit=False)
    repo.replace("poem.txt", "a late line by the AI", "mine instead")
    assert await changes(work) == OF_EARLY
    mine = [hunk for hunk in await hunks(work, with_users=True) if not hunk.turn]
    assert [line for hunk in mine for line in hunk.hunk.lines if line[0] != " "] == [
        *("-verse 10", "+mine before", "+mine instead")
    ]


async def test_another_branchs_work_shows_once_it_is_merged(repo, work):
    repo.git("checkout", "-qb", "feature")
    repo.commit({"only.txt": "a\nb\n"})
    await work.turn(edit("poem.txt", "verse 03\n", ""), command("rm only.txt"))
    repo.git("checkout", "-q", "main")
    assert await changes(work) == []
    repo.git("merge", "-q", "feature")
    assert await changes(work) == ["-a", "-b", "-verse 03"]


async def test_a_repeated_line_stays_unread_after_work_on_another_branch(repo, work):
    repo.commit({"list": "a\nb\nc\nd\n"})
    repo.git("checkout", "-qb", "feature")
    await work.turn(write("list", "a\nb\nc\nd\none\ntwo\nb\nc\nd\n"))
    repo.git("checkout", "-q", "main")
    await work.turn(write("list", "elsewhere\nb\nc\nd\n"))
    repo.git("checkout", "-q", "feature")
    repo.replace("list", "b\nc\nd\none", "b\nmine\nd\none")
    assert await changes(work) == ["+one", "+two", "+b", "+c", "+d"]


async def test_a_landed_task_keeps_its_prompts_and_its_marks(repo, work, open_workspace):
    task = open_workspace((await work.git.tasks.start("side")).path)
    await task.turn(UTIL, prompt="Read there")
    await accept(task)
    await task.turn(edit("poem.txt", "verse 03\n", ""), LATE, prompt="In the task")
    await work.turn(edit("poem.txt", "verse 20", "here"), prompt="At home")
    assert [hunk.prompt for hunk in await hunks(work)] == ["At home"]
    await work.git.apply(await work.git.tasks.plan_land("side"))
    await work.git.tasks.drop("side")
    assert [hunk.prompt for hunk in await hunks(work)] == ["In the task", "At home", "In the task"]


@pytest.mark.parametrize("commit", [False, True])
async def test_changes_of_whole_files_are_shown_and_rejected(repo, work, commit):
    repo.commit({"old.bin": b"\0old", "gone.txt": "gone\n", "crlf.txt": "\ufeffone\r\ntwo"})
    before = repo.state()
    script = (
        "mkdir -p new/deep; mv poem.txt new/deep/song.txt; echo more >> new/deep/song.txt; chmod +x util.py; "
        "printf '\\0new' > old.bin; rm gone.txt; touch empty; ln -s util.py link; echo fresh > fresh.txt"
    )
    await work.turn(command(script), edit("crlf.txt", "two", "zwei\r\n"), commit=commit)
    found = await hunks(work)
    assert [(hunk.path, hunk.note) for hunk in found] == [
        *(
            ("crlf.txt", ""),
            ("empty", "New empty file"),
            ("fresh.txt", "New file"),
            ("gone.txt", "Removed file"),
        ),
        *(("link", "New file: symbolic link to util.py"), ("new/deep/song.txt", "Renamed from poem.txt")),
        *(("new/deep/song.txt", ""), ("old.bin", "Binary or large file")),
        ("util.py", "Mode changed from 100644 to 100755"),
    ]
    after = repo.state()
    await work.git.review.reject(found)
    assert await hunks(work) == []
    unchanged = {name: value for name, value in before.items() if name not in ("<head>", "<refs>")}
    assert {
        name: value for name, value in repo.state().items() if name not in ("<head>", "<refs>")
    } == unchanged
    await work.git.undo()
    assert (repo.state(), await hunks(work)) == (after, found)
    await accept(work)
    assert await hunks(work) == []


async def test_rejecting_some_lines_a_staged_hunk_and_one_that_has_changed(repo, work, refused):
    await work.turn(edit("poem.txt", "verse 03", "good\nbad"), LATE, commit=False)
    repo.git("add", "poem.txt")
    early, late = await hunks(work)
    await work.git.review.reject([early], [early.hunk.lines.index("+bad")])
    await work.git.review.reject([late])
    assert (repo.read("poem.txt"), repo.status()) == (POEM.replace("verse 03", "good"), "M  poem.txt")
    assert await changes(work) == ["-verse 03", "+good"]
    await refused(work.git.review.reject([early]), "changed since")


async def test_a_rejection_never_commits_the_users_uncommitted_work(repo, work):
    repo.write("draft.txt", "mine\n")
    repo.replace("poem.txt", "verse 20\n", "verse 20\nmine\n")
    before = repo.state()
    await work.turn(command("rm draft.txt"), edit("poem.txt", "mine\n", ""), commit=False)
    await work.git.review.reject(await hunks(work))
    assert repo.state() == before


async def test_notes_are_handed_over_once_and_not_for_an_undone_rejection(repo, work):
    await work.turn(EARLY, LATE, UTIL)
    early, late, util = await hunks(work)
    await work.git.review.comment(late, "Rename it")
    await work.git.review.reject([early], reason="Too early")
    await work.git.review.reject([util], reason="A slip")
    await work.git.undo()
    told = await work.git.review.hand_over_notes()
    assert [(note.text, note.hunk.new_start, list(note.hunk.lines)) for note in told] == [
        *(("Rename it", 38, OF_LATE), ("Too early", 3, OF_EARLY))
    ]
    assert await work.git.review.hand_over_notes() == []


async def test_uncertain_and_pruned_turns_are_still_shown(repo, work):
    turn = await work.turn(EARLY, LATE, write("new.txt", "one\ntwo\n"), commit=False)
    worktree = work.git._worktree
    worktree.journal.save(worktree.journal[turn.id].changing([1], uncertain=True))
    new, early, late = await hunks(work)
    assert (early.uncertain, late.uncertain) == (False, True)
    await work.git.review.accept(early.marks())
    lines.store_sketches(worktree.repository, worktree.storage, [turn.id])
    worktree.journal.save(replace(op := worktree.journal[turn.id], pruned=True))
    for blob in op.blobs():
        worktree.store.remove(blob)
    assert await changes(work, context=1) == ["+one", "+two", OF_LATE[1]]
    await work.git.review.accept(new.marks())
    with pytest.raises(Refused, match="pruned"):
        await work.git.review.reject(await hunks(work, context=1))


async def test_lock_files_and_generated_files_are_known(repo, work):
    repo.commit({".gitattributes": "made.py linguist-generated\nread.lock -linguist-generated\n"})
    names = "made.py", "read.lock", "uv.lock", "plain.py"
    await work.turn(
        *(write(name, "x\n") for name in names), write("api.go", "// Code generated. DO NOT EDIT.\n")
    )
    files = await work.git.review.unread(mark_generated=True)
    assert [file.path for file in files if file.generated] == ["api.go", "made.py", "uv.lock"]


async def test_converted_line_ends_and_a_folder_in_a_files_place(repo, work):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"crlf.txt": "a\r\nb\r\nc\r\n"})
    await work.turn(edit("crlf.txt", "b", "B"))
    await work.turn(command("rm util.py; mkdir util.py; echo a > util.py/a"), commit=False)
    await work.git.review.reject(await hunks(work))
    assert (repo.read("crlf.txt"), repo.read("util.py"), repo.status()) == (
        "a\r\nb\r\nc\r\n",
        "size = 1\n",
        "",
    )


async def test_a_folder_with_no_repository(tmp_path, open_workspace):
    (folder := tmp_path / "plain").mkdir()
    (folder / "old").write_text("1\n2\n")
    work = open_workspace(folder)
    await work.turn(edit("old", "1", "x"), write("new", "n\n"), commit=False)
    (folder / "new").rename(folder / "renamed")
    assert [hunk.path for hunk in await hunks(work, mark_generated=True)] == ["old", "renamed"]
    await work.git.review.reject(await hunks(work))
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("old", "1\n2\n")]


async def test_the_cache_knows_when_a_file_or_its_marks_have_changed(repo, work, monkeypatch):
    monkeypatch.setattr(disk, "_SETTLED_NS", 0)
    await work.turn(EARLY, LATE, write("new", "n\n"), commit=False)
    new, early, late = await hunks(work)
    assert await hunks(work) == [new, early, late]
    await work.git.review.accept(early.marks())
    repo.write("new", "mine\nn\n")
    assert [(hunk.id, hunk.first_line) for hunk in await hunks(work)] == [(new.id, 2), (late.id, 38)]
