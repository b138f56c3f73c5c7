"""What a command changes outside the worktree comes back, however its line spells the place."""

import shlex
import sys
import tarfile

import pytest

from oxide_tui.calls import mentioned_paths
from oxide_tui.calls.command_effects import effects_of
from oxide_tui.git.storage.per_worktree import WorktreeStorage
from oxide_tui.git.storage.store import loose_object
from tests.attach.test_other_folders import at, turn  # noqa: F401
from tests.cli.conftest import oxide  # noqa: F401
from tests.support.repository import Repository


@pytest.fixture
def notes(home):
    folder = Repository(home / "notes")
    folder.write("util.py", "mine\n")
    return folder


@pytest.mark.parametrize(
    "script",
    [
        "tar -C ~/notes -xf new.tar",
        "cd ~/notes && tar xf {project}/new.tar",
        "sh rewrite.sh ../home/notes/util.py",
        "{python} - <<EOF\nimport shutil; shutil.rmtree('{notes}')\nEOF",
        "ls ~/notes/* | xargs rm",
        "git --work-tree=$HOME/notes checkout -qf HEAD -- .",
    ],
)
def test_a_place_that_any_program_is_given_is_kept(repo, notes, at, script):  # noqa: F811
    repo.write("rewrite.sh", 'echo new > "$1"')
    with tarfile.open(repo.path / "new.tar", "w") as archive:
        archive.add(repo.path / "util.py", "util.py")
    turn(repo, script.format(project=repo.path, notes=notes.path, python=shlex.quote(sys.executable)))
    assert "done" in at(repo, "undo").out and notes.read("util.py") == "mine\n"


@pytest.mark.parametrize(
    "line",
    [
        "env -C ~/notes rm util.py",
        "cp -t ~/notes util.py",
        'eval "rm ~/notes/util.py"',
        'rm "${HOME:?}"/notes/util.py',
        "gunzip -f ~/notes/util.py.gz",
        "git diff --output=$HOME/notes/util.py",
    ],
)
def test_these_lines_plainly_name_the_file(repo, notes, line):
    assert str(notes.path / "util.py") in effects_of(line, str(repo.path)).endangered


@pytest.mark.parametrize(
    "start", ["GIT_DIR=../other/.git git", "git --git-dir ../other/.git", "env -C ../other git"]
)
def test_git_is_followed_into_another_repository(tmp_path, repo, at, start):  # noqa: F811
    other = Repository.create(tmp_path / "other")
    other.git("branch", "parked")
    before = other.whole_state()
    turn(repo, f"{start} branch -qD parked")
    assert "done" in at(repo, "undo").out and other.whole_state() == before


def test_a_command_that_only_reads_what_it_mentions_is_no_turn(repo, notes, at):  # noqa: F811
    turn(repo, "cksum ~/notes/util.py")
    notes.write("util.py", "mine, later\n")
    turn(repo, "cksum util.py")
    assert at(repo, "undo").status == 3 and notes.read("util.py") == "mine, later\n"


def test_credentials_and_large_folders_are_not_copied_for_a_mention(home, repo, notes, monkeypatch):
    monkeypatch.setattr(mentioned_paths, "MOST_FILES", 5)
    Repository(home).write(".ssh/id_ed25519", "key\n")
    for name in "abcdef":
        Repository(home).write(f"photos/{name}", "photo\n")
    turn(repo, "sh -c : ~/photos; cksum ~/.ssh/id_ed25519; tar cf /dev/null -C ~/.ssh -C ~/notes .")
    store = WorktreeStorage(repo.path).store
    assert [store.has(loose_object(text)[0]) for text in (b"key\n", b"photo\n", b"mine\n")] == [0, 0, 1]


def test_comments_addresses_and_devices_are_no_places(repo):
    line = "cc -x c - <<EOF 2>/dev/null\n/* a */ // https://example.org/etc s/usr/bin/ /proc/kmsg\nEOF"
    kept = list(mentioned_paths.existing(effects_of(line, str(repo.path)).mentioned))
    assert set(kept) - {"/"} == {str(repo.path)}


@pytest.mark.parametrize("name", ["photos", ".ssh/id_ed25519"])
def test_the_loss_of_what_had_no_copy_is_named(home, repo, at, monkeypatch, name):  # noqa: F811
    monkeypatch.setattr(mentioned_paths, "MOST_FILES", 2)
    for each in (".ssh/id_ed25519", "photos/a", "photos/b", "photos/c"):
        Repository(home).write(each, "mine\n")
    repo.write("clean.sh", 'rm -r "$1"')
    turn(repo, f"sh clean.sh ~/{name}")
    said = at(repo, "undo").out
    assert "only in part" in said and f"cannot come back: {home / name}." in said


@pytest.mark.parametrize(
    ("line", "writes"),
    [
        ("sed -n 1,20p ~/log | sort | awk '{print $1}'", False),
        ("sed -Ei s/a/b/ ~/log", True),
        ("sed 's/a/b/w out' ~/log", True),
        ("awk '{print > $1}' ~/log", True),
        ("sort -uo ~/log ~/log", True),
    ],
)
def test_a_filter_mentions_a_file_only_if_it_may_write(repo, line, writes):
    assert bool(effects_of(line, str(repo.path)).mentioned) == writes
