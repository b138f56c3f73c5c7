"""The AI's work never goes into a commit under the user's plain name, whatever has happened to its turn."""

import pytest

from oxide_tui.git.types.rewrites import TidyScope
from tests.support.repository import NAME, POEM
from tests.support.workspace import EARLY, LATE, UTIL, command, edit, write

AI = f"{NAME} (openoxide)"
LEFT = ["+a late line by the AI", "-verse 30", "-verse 38"]


def changes_by(repo, author, since):
    """The lines that an author's commits added and removed."""
    commits = repo.git("rev-list", f"--author=^{author} <", "--basic-regexp", f"{since}..").split()
    lines = repo.git("show", "--format=", "-U0", "-M", *commits).splitlines() if commits else []
    return sorted(line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---"))


async def earlier_turn(work, commit=False):
    return await work.turn(LATE, edit("poem.txt", "verse 30\n", ""), UTIL, prompt="Earlier", commit=commit)


async def kept_out(repo, work):
    work.set("commit.exclude", ["poem.txt"])
    turn = await earlier_turn(work, commit=True)
    work.set("commit.exclude", [])
    return turn


async def committed_in_part(repo, work):
    turn = await work.turn(EARLY, LATE, edit("poem.txt", "verse 30\n", ""), prompt="Earlier", commit=False)
    repo.git("add", "-p", input=b"y\nn\nn\n")
    repo.git("commit", "-qm", "A part")
    return turn


async def renamed(repo, work):
    turn = await earlier_turn(work)
    repo.git("commit", "-qm", "A part", "util.py")
    repo.git("mv", "poem.txt", "song.txt")
    return turn


async def reset(repo, work):
    turn = await earlier_turn(work, commit=True)
    repo.git("reset", "-q", "HEAD~")
    repo.git("restore", "util.py")
    return turn


@pytest.mark.parametrize("how", ["turn", "tidy"])
@pytest.mark.parametrize("habit", [kept_out, committed_in_part, renamed, reset])
async def test_what_is_left_of_a_turn_is_committed_as_the_ais(repo, work, habit, how):
    earlier = await habit(repo, work)
    name, base = "song.txt" if habit is renamed else "poem.txt", repo.head()
    repo.replace(name, "verse 20", "mine")
    before = repo.state()
    await work.turn(edit(name, "verse 10", "next"), commit=how == "turn")
    if how == "tidy":
        await work.tidy(
            ("Mine", *await users_changes(work, base)),
            ("Theirs", earlier.id, (await work.git.turns(1))[0].id),
            base=base,
        )
    assert changes_by(repo, NAME, base) == ["+mine", "-verse 20"]
    assert changes_by(repo, AI, base) == sorted([*LEFT, "+next", "-verse 10"])
    assert earlier.id in repo.show("%(trailers)") and repo.status() == ""
    assert (await work.git.why(name, 37)).prompt == "Earlier"
    for _ in range(1 + (how == "tidy")):
        await work.git.undo()
    assert repo.state() == before


async def users_changes(work, base):
    return [change.id for change in (await work.git.read_work(TidyScope(base))).changes if change.by_hand]


async def test_a_new_file_that_the_user_renamed_is_still_the_ais(repo, work):
    await work.turn(write("draft.txt", POEM.upper()), prompt="Draft", commit=False)
    (repo.path / "draft.txt").rename(repo.path / "final.txt")
    await work.turn(edit("final.txt", "VERSE 10", "next"))
    assert repo.git("log", "--format=%an").splitlines() == [AI, NAME]
    assert (await work.git.why("final.txt", 1)).prompt == "Draft"


async def test_removals_modes_and_binaries_are_the_ais_too(repo, work):
    await work.turn(command("rm README.md; chmod +x util.py"), write("logo.bin", b"\0new"))
    repo.git("reset", "-q", "HEAD~")
    work.set("commit.dirty", "all")
    repo.write("notes.txt", "mine\n")
    await work.turn(EARLY)
    assert repo.changed_in("HEAD~") == {"notes.txt"}
    await work.commit_all()
    assert (repo.show("%an"), repo.changed_in()) == (AI, {"README.md", "util.py", "logo.bin"})


async def test_the_ais_changes_of_spacing_are_not_the_users(repo, work):
    repo.commit({"code.py": "first()\nsecond()\n\n\nlast()"})
    await work.turn(write("code.py", "if ready:\n    first()\nsecond()\n\n\nlast()\nmore()\n"))
    repo.git("reset", "-q", "HEAD~")
    repo.replace("code.py", "second()", "second( )")
    await work.turn(edit("code.py", "more()", "most()"))
    assert repo.git("show", "HEAD~:code.py") == "first()\nsecond( )\n\n\nlast()"
    assert repo.git("show", "--format=%an", "--numstat", "HEAD~") == f"{NAME}\n\n1\t1\tcode.py"


async def test_the_ais_lines_that_the_user_moves_or_retypes_are_the_users(repo, work):
    block = "first by the AI\nsecond by the AI\nthird by the AI\n"
    await work.turn(edit("poem.txt", "verse 03\n", block), commit=False)
    repo.git("commit", "-qam", "By hand")
    base = repo.head()
    repo.write(
        "poem.txt", repo.read("poem.txt").replace(block, "").replace("verse 20\n", f"verse 20\n{block}")
    )
    await work.turn(LATE)
    assert changes_by(repo, AI, base) == ["+a late line by the AI", "-verse 38"]


async def test_a_tidy_does_not_commit_a_private_file_that_was_kept_out(repo, work):
    repo.commit({".gitignore": "private.csv\n"})
    repo.write("private.csv", "mine\n")
    await work.turn(write(".gitignore", ""), edit("private.csv", "mine\n", "mine\nby the AI\n"))
    await work.turn(EARLY, commit=False)
    await work.tidy()
    assert repo.status() == "?? private.csv"


async def test_the_users_own_commit_names_the_turn_that_is_left_in_it(repo, work):
    turn = await committed_in_part(repo, work)
    await work.git.dirty_commit("The rest", ["poem.txt"])
    assert turn.id in repo.show("%(trailers)")
