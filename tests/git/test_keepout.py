import pytest

from oxide_tui.secrets import secret_patterns
from tests.support.repository import Repository
from tests.support.workspace import EARLY, command, edit, write

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nbm90IGEgcmVhbCBrZXk=\n-----END OPENSSH PRIVATE KEY-----\n"
LARGE = 10 * 1024 * 1024 + 1


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (write(".env.local", "A=1\n"), "secret"),
        (write("deploy", KEY), "secret"),
        (write("debug.log", "x\n"), "ignored"),
        (write("node_modules/a.js", "x\n"), "litter"),
        (write("huge.bin", b"\0" * LARGE), "over 10 MB"),
        (command("rm draft.txt"), "deleted by the turn"),
        (command("mv draft.txt final.txt"), "new names of your untracked work): draft.txt, final.txt."),
        (write("docs/plan.md", "x\n"), "commit.exclude"),
    ],
)
async def test_kept_out_and_still_undone(repo, work, round_trip, step, reason):
    repo.commit({".gitignore": "*.log\n"})
    repo.write("draft.txt", "private thoughts\n")
    work.set("commit.exclude", ["docs/*.md"])
    await round_trip(step, EARLY)
    assert repo.changed_in() == {"poem.txt"}
    assert [file.path for file in (*work.draft.diff.files, *work.draft.dirty_diff.files)] == ["poem.txt"]
    assert reason in " ".join(work.draft.kept_out)


async def test_tracked_files_are_committed_whatever_their_name(repo, work):
    repo.commit({".env": "A=1\n", "old.log": "x\n"})
    repo.commit({".gitignore": "*.log\n"})
    await work.turn(write(".env", "A=2\n"), write("old.log", "y\n"), write(".env.example", "A=\n"))
    assert repo.changed_in() == {".env", "old.log", ".env.example"}


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
@pytest.mark.parametrize("step", [edit("util.py", "local", "changed"), command("echo changed > util.py")])
async def test_flagged_files_keep_their_local_content(repo, round_trip, flag, step):
    repo.git("update-index", flag, "util.py")
    repo.write("util.py", "local\n")
    await round_trip(step, EARLY)
    assert repo.changed_in() == {"poem.txt"}


async def test_a_file_that_was_ignored_when_the_turn_began_stays_out(repo, round_trip):
    repo.commit({".gitignore": "private/\n"})
    repo.write("private/rows.csv", "1\n")
    await round_trip(write(".gitignore", ""), command("echo 2 >> private/rows.csv"))
    assert repo.changed_in() == {".gitignore"}


async def test_ignored_output_and_litter_are_no_change(repo, work):
    repo.commit({".gitignore": "*.o\n"})
    litter = "mkdir -p out env/lib __pycache__; touch out/a.o env/pyvenv.cfg env/lib/a.py __pycache__/a.pyc"
    await work.turn(command(litter))
    assert await work.git.turns() == []


async def test_what_was_not_copied_is_said_not_to_come_back(repo, work):
    work.set("store.ignored", False)
    repo.commit({".gitignore": "data/\n"})
    repo.write("data/kept.csv", "1\n")
    repo.write("data/gone.csv", "1\n")
    repo.write("video.bin", b"\0" * LARGE)
    turn = await work.turn(command("rm data/gone.csv; echo >> video.bin"), EARLY)
    assert turn.notes == (
        "Changed or removed with no copy kept, so it cannot come back: data/gone.csv, video.bin.",
    )
    assert turn.notes[0] in (await work.git.plan_undo()).notes


async def test_an_ignored_file_that_a_tool_wrote_is_followed_through_commands(repo, round_trip):
    repo.commit({".gitignore": "*.cfg\n"})
    repo.write("local.cfg", "one\n")
    await round_trip(edit("local.cfg", "one", "two"), command("echo three >> local.cfg"))
    assert repo.read("local.cfg") == "two\nthree\n"


@pytest.mark.parametrize(
    "steps",
    [
        [command("mv data datasets")],
        [command("mv data/rows.csv rows.csv")],
        [command("mkdir old && mv data old/ && mv video.bin old/film.bin")],
        [command("mv data datasets && touch datasets/more.csv")],
        [command("mv data datasets"), edit("datasets/rows.csv", "1", "2")],
        [command("mv video.bin util.py")],
    ],
)
async def test_moved_data_is_moved_back_and_never_committed(repo, round_trip, steps):
    repo.commit({".gitignore": "/data/\n"})
    repo.write("data/rows.csv", "1\n")
    repo.write("video.bin", b"\0" * LARGE)
    await round_trip(*steps, EARLY)
    added = repo.git("show", "--format=", "--name-only", "--diff-filter=d").split()
    assert set(added) <= {"poem.txt", "datasets/more.csv"}


async def test_too_much_to_copy_is_warned_of_before_the_command(repo, work):
    work.set("store.max_megabytes", 15 / 2**20)
    for number in range(4):
        repo.write(f"note{number}.txt", "mine\n")
    turn = await work.git.snapshot("Clean up")
    async with turn.watch() as watched:
        assert "cannot be undone" in watched.warnings[0]
    assert (await turn.finish()).files == ()


@pytest.mark.parametrize("submodule", [True, False])
async def test_changes_in_another_repository_are_undone_and_not_committed(
    tmp_path, repo, round_trip, submodule
):
    library = Repository.create(tmp_path / "library")
    if submodule:
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "vendor")
        repo.git("commit", "-qm", "Add the library")
    else:
        repo.git("clone", "-q", str(library.path), "vendor")
    await round_trip(edit("vendor/util.py", "1", "2"), command("rm vendor/poem.txt"), EARLY)
    assert repo.changed_in() == {"poem.txt"}


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("use postgres://app:s3cr3t@db/app", "use postgres://app:[hidden]@db/app"),
        ("set DB_PASSWORD=correcthorse now", "set DB_PASSWORD=[hidden] now"),
        ("the password is hunter2!", "the password is [hidden]"),
        ('api_key: "abc def"', 'api_key: "[hidden]"'),
        ("send Bearer abcdefghijklmnop", "send Bearer [hidden]"),
        ("key AKIA" + "A1" * 8, "key [hidden]"),
        (f"my key:\n{KEY}thanks", "my key:\n[hidden]\nthanks"),
        (
            "Reject empty passwords, and make the token expire",
            "Reject empty passwords, and make the token expire",
        ),
        ("see https://example.com:8080/a@b", "see https://example.com:8080/a@b"),
    ],
)
def test_masking(text, masked):
    assert secret_patterns.mask(text) == masked


async def test_a_file_that_the_user_has_just_untracked_and_ignored_stays_out(repo, round_trip):
    repo.git("rm", "-q", "--cached", "util.py")
    repo.write(".gitignore", "util.py\n")
    await round_trip(EARLY, edit("util.py", "1", "2"))
    assert repo.changed_in() == {"poem.txt"} and "D  util.py" in repo.status()


async def test_an_untracked_folder_may_become_a_symlink(repo, round_trip):
    repo.write("notes/a.txt", "mine\n")
    await round_trip(command("rm -r notes; ln -s elsewhere notes"))
    assert repo.changed_in() == {"notes"}


async def test_a_write_outside_the_sparse_checkout_is_not_the_users_deletion(repo, work, round_trip):
    repo.commit({"far/file.txt": "far\n", "near/file.txt": "near\n"})
    repo.git("sparse-checkout", "set", "near")
    await round_trip(EARLY, write("far/file.txt", "blind\n"))
    assert repo.changed_in() == {"poem.txt"} and work.committed.dirty_commit is None
