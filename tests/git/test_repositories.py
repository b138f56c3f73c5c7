"""Repositories as they really are: each makes the round trip."""

import pytest

from oxide_tui.errors import OxideError
from oxide_tui.git.program import location
from tests.support.programs import needs
from tests.support.repository import POEM, Repository
from tests.support.workspace import EARLY, UTIL, command, edit, write

STEPS = EARLY, write("new/file.txt", "new\n"), command("echo more >> util.py; rm README.md")
CHANGED = {"poem.txt", "new/file.txt", "util.py", "README.md"}


@pytest.mark.parametrize(
    "setup",
    [
        "checkout -q --detach",
        "update-index --index-version 4",
        "update-index --split-index",
        "update-index --untracked-cache",
        "sparse-checkout set --cone --sparse-index new",
        "config core.fileMode false",
        "config status.showUntrackedFiles no",
        "config diff.noprefix true",
        "config color.ui always",
        "tag main",
    ],
)
async def test_kinds_of_checkout(repo, round_trip, setup):
    repo.commit({"far/away.txt": "far\n"})
    repo.git(*setup.split())
    repo.replace("poem.txt", "verse 20", "mine")
    await round_trip(*STEPS)
    assert (repo.changed_in(), repo.status()) == (CHANGED, "")


@pytest.mark.parametrize("kind", ["sha256", "shallow", "linked"])
async def test_kinds_of_repository(tmp_path, repo, open_workspace, round_trip, kind):
    other = Repository(tmp_path / "other")
    if kind == "sha256":
        Repository.create(other.path, "--object-format=sha256")
    elif kind == "shallow":
        repo.commit({"more.txt": "more\n"})
        repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", str(other.path))
    else:
        repo.git("worktree", "add", "-qb", "feature", str(other.path))
    other.replace("poem.txt", "verse 20", "staged")
    other.git("add", "poem.txt")
    other.replace("poem.txt", "verse 25", "unstaged")
    await round_trip(*STEPS, repository=other, workspace=open_workspace(other.path))
    assert (other.changed_in(), other.status()) == (CHANGED, "")
    assert await open_workspace(repo.path).git.turns() == []


@pytest.mark.parametrize("branch", ["", "oxide/first"])
async def test_the_first_commit(tmp_path, open_workspace, round_trip, branch):
    empty = Repository.create(tmp_path / "empty", commit=False)
    empty.write("poem.txt", POEM)
    await round_trip(
        EARLY, command("touch made"), branch=branch, repository=empty, workspace=open_workspace(empty.path)
    )
    assert len(empty.subjects()) == 2


async def test_intent_to_add_comes_back(repo, round_trip):
    repo.write("soon.txt", "one\n")
    repo.git("add", "-N", "soon.txt")
    await round_trip(edit("soon.txt", "one", "two"))
    assert repo.git("show", "HEAD~:soon.txt") == "one"


async def test_inherited_git_variables_are_dropped(tmp_path, repo, open_workspace, monkeypatch):
    other = Repository.create(tmp_path / "other")
    with monkeypatch.context() as patched:
        patched.setenv("GIT_DIR", str(other.path / ".git"))
        patched.setenv("GIT_INDEX_FILE", str(tmp_path / "index"))
        await open_workspace(repo.path).turn(EARLY)
    assert (repo.changed_in(), repo.status(), other.subjects()) == ({"poem.txt"}, "", ["Start"])


@pytest.mark.parametrize("step", [edit("dos.txt", "two", "2"), command("sed -i s/two/2/ dos.txt")])
@pytest.mark.parametrize("content", [b"one\r\ntwo\r\n", b"one\ntwo\n", b"one\r\ntwo\n"])
async def test_autocrlf_keeps_the_bytes_on_disk(repo, round_trip, step, content):
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"dos.txt": content})
    await round_trip(step)
    assert (repo.git("show", "HEAD:dos.txt"), len(repo.subjects())) == ("one\n2", 3)


@pytest.mark.parametrize("autocrlf", ["true", "false"])
async def test_line_ends_are_committed_as_git_add_would(repo, work, autocrlf):
    rules = ["", "text", "-text", "text=auto", "text=odd", "binary", "eol=lf", "eol=odd", "-text eol=crlf"]
    rules += ["crlf", "-crlf", "crlf=input", "text -crlf", "text=odd -crlf"]
    contents = [b"a\r\nb\r\n", b"a\r\nb\n", b"a\rb\r\n", b"a\r\r\n", b"\0\r\n", b"\1\r\n", b"\xff\t\r\n"]
    repo.git("config", "core.autocrlf", autocrlf)
    repo.commit({".gitattributes": "".join(f"{at}.* {rule}\n" for at, rule in enumerate(rules))})
    files = {f"{at}.{n}": content for at in range(len(rules)) for n, content in enumerate(contents)}
    turn = await work.git.snapshot("Write them")
    async with turn.watch():
        for name, content in files.items():
            repo.write(name, content)
    await work.commit((await turn.finish()).id)
    committed = repo.git("rev-parse", *(f"HEAD:{name}" for name in files)).split()
    hashed = repo.git("hash-object", *files).split()
    assert dict(zip(files, committed, strict=True)) == dict(zip(files, hashed, strict=True))


async def test_a_file_committed_with_crlf_is_not_renormalised(repo, round_trip):
    repo.commit({"dos.txt": b"one\r\ntwo\r\n"})
    repo.commit({".gitattributes": "* text=auto\n"})
    await round_trip(edit("dos.txt", "two", "2"))
    assert (repo.git("show", "HEAD:dos.txt"), len(repo.subjects()), repo.status()) == ("one\r\n2\r", 4, "")


async def test_what_a_lossy_filter_strips_comes_back(repo, round_trip):
    repo.git("config", "filter.strip.clean", "grep -v output")
    repo.commit({".gitattributes": "*.nb filter=strip\n", "book.nb": "code\noutput 42\n"})
    await round_trip(command("echo 'new code' > book.nb; echo 'output 7' >> book.nb"))
    assert repo.git("show", "HEAD:book.nb") == "new code"


@needs("git-lfs")
async def test_lfs_commits_pointers_and_restores_content(repo, work, round_trip):
    repo.git("lfs", "install", "--local")
    repo.commit(
        {".gitattributes": "*.bin filter=lfs -text\n", "small.bin": b"\0old", "big.bin": b"\1" * 11_000_000}
    )
    await round_trip(command("printf new >> small.bin; rm big.bin"))
    assert repo.git("show", "HEAD:small.bin").startswith("version ")
    await work.revert()
    assert (repo.read("small.bin"), repo.status()) == ("\0old", "")


async def test_reading_leaves_the_index_alone(repo, work):
    await work.turn(UTIL, commit=False)
    (repo.path / "poem.txt").touch()
    before = (repo.path / ".git/index").stat()
    for row in (await work.git.history()).rows:
        await work.git.diff(row.target)
    await work.git.list_files()
    after = (repo.path / ".git/index").stat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


async def test_nothing_of_ours_is_left_in_the_repository_and_our_state_is_private(tmp_path, repo, work):
    def names():
        return {path.name for path in (repo.path / ".git").iterdir()}, repo.read(".git/config")

    before = names()
    await work.turn(*STEPS)
    await work.git.undo()
    assert (names(), repo.git("for-each-ref", "--format=%(refname)")) == (before, "refs/heads/main")
    assert (tmp_path / "oxide-home").stat().st_mode & 0o077 == 0


def test_an_old_git_is_named(repo, monkeypatch):
    monkeypatch.setattr(location, "git_version", lambda: (2, 30, 2))
    with pytest.raises(OxideError, match=r"git 2\.30\.2 is too old: oxide needs 2\.36"):
        location.locate(repo.path)


def test_a_bare_repository_is_named(repo):
    with pytest.raises(OxideError, match="bare repository"):
        location.locate(repo.add_remote().path)
