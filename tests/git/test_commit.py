import pytest

from oxide_tui.git.plumbing import trees
from oxide_tui.git.types.views import CommitStopped
from tests.support.repository import NAME, POEM, Repository
from tests.support.workspace import EARLY, LATE, SUBJECT, UTIL, command, edit, meanwhile, write

TOKEN = "ghp_" + "a1B2" * 9


def added_by(repo, revision):
    lines = repo.git("show", "--format=", "-U0", revision).splitlines()
    return [line[1:] for line in lines if line.startswith("+") and not line.startswith("+++")]


async def test_a_turn_is_one_attributed_commit(repo, work):
    turn = await work.turn(EARLY, write("new/file.py", "x = 1\n"), prompt="Tidy up")
    assert repo.show("%an|%cn|%ae") == f"{NAME} (openoxide)|{NAME} (openoxide)|pat@example.com"
    assert repo.show("%B") == (
        f"{SUBJECT}\n\nPrompt: Tidy up\n\nTouched:\n  - new/file.py\n  - poem.txt\n\n"
        f"Assisted-by: openoxide (test/model)\nOxide-Turn: {turn.id}"
    )
    assert repo.subjects() == [SUBJECT, "Start"]
    assert repo.git("diff-index", "HEAD") == ""
    repo.git("fsck", "--strict")


async def test_the_users_work_in_the_same_file_goes_first(repo, work):
    repo.replace("poem.txt", "verse 20", "mine")
    repo.write("util.py", "size = 'staged'\n")
    repo.git("add", "util.py")
    await work.turn(EARLY)
    assert (repo.show("%an", "HEAD~"), added_by(repo, "HEAD~")) == (NAME, ["mine"])
    assert added_by(repo, "HEAD") == ["an early line by the AI"]
    assert repo.status() == "M  util.py"


async def test_edits_that_cancel_out_are_no_turn(work):
    await work.turn(UTIL, edit("util.py", "size = 2", "size = 1"))
    assert await work.git.turns() == []


async def test_typing_between_and_after_the_ais_writes_stays_the_users(repo, work):
    between = meanwhile(lambda: repo.replace("poem.txt", "verse 20", "between"))
    after = meanwhile(lambda: repo.replace("poem.txt", "verse 25", "after"))
    await work.turn(EARLY, between, LATE, after)
    assert added_by(repo, "HEAD~") == ["between"]
    assert added_by(repo, "HEAD") == ["an early line by the AI", "a late line by the AI"]
    await work.git.undo()
    assert repo.read("poem.txt") == POEM.replace("verse 20", "between").replace("verse 25", "after")


async def test_format_on_save_is_not_passed_off_as_the_ais(repo, work):
    await work.turn(UTIL, meanwhile(lambda: repo.write("util.py", "size  =  2\n")))
    assert added_by(repo, "HEAD") == ["size = 2"]
    assert repo.status() == " M util.py"


async def test_a_commit_made_during_the_turn_is_built_on(repo, work):
    def commit_everything():
        repo.replace("poem.txt", "verse 20", "mine")
        repo.git("commit", "-qam", "Mine")

    await work.turn(EARLY, meanwhile(commit_everything), LATE)
    assert repo.subjects() == [SUBJECT, "Mine", "Start"]
    assert added_by(repo, "HEAD") == ["a late line by the AI"]


async def test_a_commit_made_while_the_subject_is_written_is_built_on(repo, work):
    turn = await work.turn(EARLY, commit=False)
    draft = await work.git.prepare_commit(turn.id)
    repo.commit({"util.py": "size = 9\n"}, "Mine")
    await work.git.ai_commit(draft, SUBJECT)
    assert repo.subjects() == [SUBJECT, "Mine", "Start"]
    assert (repo.changed_in(), repo.status()) == ({"poem.txt"}, "")


async def test_what_the_user_stages_during_the_turn_stays_staged(repo, work):
    def type_and_stage():
        repo.replace("poem.txt", "verse 20", "mine")
        repo.git("add", "poem.txt")

    await work.turn(EARLY, meanwhile(type_and_stage))
    assert added_by(repo, "HEAD") == ["an early line by the AI"]
    assert repo.status() == "M  poem.txt"


async def test_an_uncommitted_turn_joins_the_next_commit_that_shares_a_file(repo, work, round_trip):
    first = await work.turn(EARLY, UTIL, commit=False)
    await work.turn(write("apart.txt", "apart\n"), commit=False)
    repo.replace("poem.txt", "verse 20", "mine")
    await round_trip(LATE)
    assert added_by(repo, "HEAD~") == ["mine"]
    assert repo.changed_in() == {"poem.txt", "util.py"}
    assert first.id in repo.show("%(trailers)")
    assert repo.status() == "?? apart.txt"


async def test_an_uncommitted_turn_is_still_the_ais_on_a_new_branch(repo, work):
    await work.turn(EARLY, commit=False)
    repo.git("checkout", "-qb", "feature")
    await work.turn(LATE)
    assert repo.subjects() == [SUBJECT, "Start"]


async def test_a_turn_that_the_user_took_out_does_not_join(repo, work):
    await work.turn(EARLY, UTIL, commit=False)
    repo.git("restore", "poem.txt")
    await work.turn(LATE)
    assert added_by(repo, "HEAD") == ["a late line by the AI"]


async def test_a_line_that_the_user_rewrote_is_theirs(repo, work):
    await work.turn(EARLY, commit=False)
    repo.replace("poem.txt", "an early line by the AI", "my own wording")
    await work.turn(LATE)
    assert added_by(repo, "HEAD~") == ["my own wording"]


async def test_lines_that_cannot_be_told_apart_are_not_committed(repo, work):
    await work.turn(EARLY, commit=False)
    repo.replace("poem.txt", "verse 04", "right next to it")
    with pytest.raises(CommitStopped, match=r"run into each other in poem\.txt"):
        await work.turn(LATE)
    assert repo.subjects() == ["Start"]


async def test_committing_later_puts_the_turn_on_top_of_the_stack(repo, work):
    await work.turn(EARLY, commit=False)
    await work.turn(UTIL)
    await work.commit()
    await work.git.undo()
    assert (repo.changed_in(), repo.read("poem.txt"), repo.status()) == ({"util.py"}, POEM, "")


async def test_a_staged_rename_is_committed_with_both_ends(repo, round_trip):
    repo.git("mv", "poem.txt", "song.txt")
    await round_trip(edit("song.txt", "verse 03", "sung"))
    assert repo.changed_in("HEAD~") == {"poem.txt", "song.txt"}
    assert (repo.changed_in(), repo.status()) == ({"song.txt"}, "")


async def test_dirty_off_commits_the_ais_lines_alone(repo, work, round_trip):
    work.set("commit.dirty", "off")
    repo.replace("poem.txt", "verse 20", "staged")
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "verse 25", "unstaged")
    await round_trip(EARLY)
    assert (repo.subjects(), added_by(repo, "HEAD")) == ([SUBJECT, "Start"], ["an early line by the AI"])
    assert repo.status() == "MM poem.txt"
    with pytest.raises(CommitStopped, match="overlap"):
        await work.turn(edit("poem.txt", "unstaged", "reworded"))


async def test_dirty_all_saves_everything_but_what_is_kept_out_or_the_ais(repo, work, round_trip):
    await work.turn(write("earlier.txt", "by the AI\n"), commit=False)
    work.set("commit.dirty", "all")
    repo.write("notes.txt", "mine\n")
    repo.write(".env", "A=1\n")
    (repo.path / "README.md").unlink()
    await round_trip(EARLY)
    assert repo.changed_in("HEAD~") == {"notes.txt", "README.md"}
    assert repo.status() == "?? .env\n?? earlier.txt"


@pytest.mark.parametrize(
    "begin", ["merge side", "rebase side", "cherry-pick side", "revert HEAD~", "bisect start"]
)
async def test_nothing_is_committed_through_an_operation(repo, work, begin):
    repo.git("checkout", "-qb", "side")
    repo.commit({"README.md": "side\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"README.md": "one\n"})
    repo.commit({"README.md": "two\n"})
    repo.git(*begin.split(), check=False)
    before = repo.state()
    with pytest.raises(CommitStopped, match=f"A {begin.split()[0]} is in progress"):
        await work.turn(EARLY, write("README.md", "resolved\n"))
    await work.git.undo()
    assert repo.state() == before


async def test_nothing_is_committed_through_unmerged_paths(repo, work):
    repo.write("README.md", "stashed\n")
    repo.git("stash", "-q")
    repo.commit({"README.md": "committed\n"})
    repo.git("stash", "pop", check=False)
    with pytest.raises(CommitStopped, match="unmerged"):
        await work.turn(EARLY)


async def test_someone_elses_index_lock_is_respected(repo, work):
    repo.write(".git/index.lock", "")
    with pytest.raises(CommitStopped, match=r"index\.lock"):
        await work.turn(EARLY)
    await work.git.undo()
    assert repo.exists(".git/index.lock") and repo.read("poem.txt") == POEM


async def test_a_home_repository_needs_leave(home, open_workspace):
    repo, work = Repository.create(home), open_workspace(home)
    with pytest.raises(CommitStopped, match="home folder"):
        await work.turn(EARLY)
    work.set("commit.allow_home_repo", True)
    await work.commit()
    assert repo.changed_in() == {"poem.txt"}


async def test_no_identity_says_how_to_set_one(home, repo, work):
    (home / ".gitconfig").write_text("")
    config = repo.read(".git/config")
    with pytest.raises(CommitStopped, match=r"git config --global user\.name"):
        await work.turn(EARLY)
    assert (repo.read(".git/config"), (home / ".gitconfig").read_text()) == (config, "")


async def test_identity_comes_from_wherever_git_takes_it(home, repo, work, monkeypatch):
    (home / "work.inc").write_text("[user]\nname = At Work\nemail = work@example.com\n")
    repo.git("config", "--global", f"includeIf.gitdir:{repo.path}/.path", "work.inc")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "From Variable")
    await work.turn(EARLY)
    assert repo.show("%an|%cn|%ae") == "From Variable (openoxide)|At Work (openoxide)|work@example.com"


async def test_a_token_in_the_users_work_stops_both_commits(repo, work):
    repo.write("util.py", f"key = '{TOKEN}'\n")
    with pytest.raises(CommitStopped, match=r"util\.py holds a secret"):
        await work.turn(edit("util.py", f"'{TOKEN}'", "os.environ['KEY']"))
    assert repo.subjects() == ["Start"]


async def test_a_branch_switch_during_the_turn_commits_nothing(repo, work):
    with pytest.raises(CommitStopped, match="branch changed"):
        await work.turn(EARLY, meanwhile(lambda: repo.git("checkout", "-qb", "other")))
    await work.git.undo()
    assert repo.status() == ""


async def test_a_new_branch_is_never_an_old_one_and_goes_with_its_turn(repo, round_trip):
    repo.git("branch", "oxide/tidy")
    await round_trip(EARLY, branch="oxide/tidy")
    assert repo.git("branch", "--show-current") == "oxide/tidy-2"
    assert repo.head("main") == repo.head("HEAD~")


async def test_commits_made_edit_by_edit_undo_as_one_turn(repo, work, round_trip):
    def commit(path):
        return lambda turn, folder: work.commit(turn.id, [path])

    repo.replace("poem.txt", "verse 20", "mine")
    await round_trip(EARLY, UTIL, commit("poem.txt"), LATE, commit("util.py"), command("echo >> README.md"))
    assert [repo.changed_in(f"HEAD~{n}") for n in range(3)] == [
        {"poem.txt", "README.md"},
        {"util.py"},
        {"poem.txt"},
    ]


async def test_two_processes_keep_their_changes_apart(repo, work, open_workspace):
    other = open_workspace(repo.path)
    turn = await work.git.snapshot("The long command")
    async with turn.watch(sandboxed=True):
        repo.write("made.txt", "by the command\n")
        await other.turn(UTIL, session="session2")
    assert (await turn.finish()).files == ("made.txt",)
    await work.commit(turn.id)
    assert (repo.changed_in("HEAD~"), repo.changed_in()) == ({"util.py"}, {"made.txt"})


async def test_a_commit_waits_for_another_sessions_running_turn_in_the_same_file(repo, work, open_workspace):
    async def other_session(turn, folder):
        with pytest.raises(CommitStopped, match="Another session"):
            await open_workspace(repo.path).turn(LATE, session="session2")

    await work.turn(EARLY, other_session)
    assert repo.subjects() == [SUBJECT, "Start"]
    assert repo.status() == ""


async def test_lines_that_are_staged_but_not_in_the_file_stay_staged(repo, round_trip):
    repo.write("poem.txt", POEM.replace("verse 20", "only staged").replace("verse 03", "mine"))
    repo.git("add", "poem.txt")
    repo.replace("poem.txt", "only staged", "verse 20")
    await round_trip(edit("poem.txt", "mine", "the AI's"))
    assert repo.git("show", ":poem.txt") + "\n" == repo.read("poem.txt").replace("verse 20", "only staged")


async def test_renaming_a_file_with_a_committed_token_adds_no_secret(repo, work):
    repo.commit({"poem.txt": POEM + TOKEN})
    repo.git("mv", "poem.txt", "ode.txt")
    await work.turn(edit("ode.txt", TOKEN, "gone"))
    assert (repo.subjects()[0], repo.status()) == (SUBJECT, "")


async def test_a_commit_keeps_the_neighbours_in_every_folder_whatever_its_name(repo, work, monkeypatch):
    monkeypatch.setattr(trees, "_FOLDERS_AT_ONCE", 3)
    odd = ["a*", "a[b]", ":(top)x", ":", "-t", "new\nline", "tab\t", "back\\", " ", "cafe\u0301", "\udcff"]
    folders = ["a", "a/b", "a/b/c", "a.b", "ab", *odd, *(f"deep/{name}/in" for name in odd)]
    repo.commit({f"{folder}/{name}": "old\n" for folder in folders for name in ("kept", "changed")})
    before = repo.git("ls-tree", "-rz", "--name-only", "HEAD")
    await work.turn(*(write(f"{folder}/changed", "new\n") for folder in folders))
    assert (repo.git("ls-tree", "-rz", "--name-only", "HEAD"), repo.status()) == (before, "")
    assert repo.git("diff", "--shortstat", "HEAD~").startswith(f" {len(folders)} files changed")
