"""Subjects with no model."""

import pytest

from oxide_tui.git.attribution.subjects import FileSummary, style_of, subject_for
from oxide_tui.git.types.views import TurnInfo

APP = [FileSummary("src/app.py", "modified"), FileSummary("tests/test_app.py", "added")]


def subject(prompt, files=APP, log=(), **said):
    turn = TurnInfo("7k2m9x", "turn", "done", prompt, "model", "", "main", 0, (), **said)
    return subject_for([turn], files, style_of(log))


@pytest.mark.parametrize(
    ("prompt", "said", "expected"),
    [
        ("Ok, now can you add a cache to `load`? It is slow.", {}, "add a cache to load"),
        ("The loader is slow. Add a cache, please", {}, "Add a cache"),
        (
            "yes",
            {"reply": "Done! I've **added** a cache and updated its docs.\n\n- a"},
            "Add a cache and update its docs",
        ),
        ("yes, fix that", {"reply": "Fixed it."}, "Update app.py"),
        (
            "ok now do the thing we discussed",
            {"earlier_prompt": "Let's split the parser"},
            "split the parser",
        ),
        ("Count the visits to each link", {}, "Count the visits to each link"),
        ("run the tests", {}, "Update app.py"),
        ("Revert turn s58fdr", {}, "Update app.py"),
        ("make the change", {"reply": "Done."}, "Update app.py"),
        ("ugh, the heron again", {}, "Update app.py"),
        ("the parser fails on empty files", {}, "Update app.py: the parser fails on empty files"),
        ("Why does the parser fail on empty files?", {}, "Update app.py"),
        ("Füge einen Cache hinzu", {}, "Füge einen Cache hinzu"),
        (
            "Add a cache to the loader for remote files, which " + "is slow " * 20,
            {},
            "Add a cache to the loader for remote files",
        ),
    ],
)
def test_a_subject_says_what_changed(prompt, said, expected):
    assert subject(prompt, **said) == expected


def test_the_files_stand_in_for_words():
    assert subject("yes", [FileSummary("app.py", "modified", ["load"])]) == "Add load to app.py"
    assert subject("yes", [FileSummary("b.py", "renamed", old_path="a.py")]) == "Rename a.py to b.py"
    assert (
        subject("yes", [FileSummary(f"{n}.py", "deleted") for n in "abcd"])
        == "Remove a.py, b.py and 2 other files"
    )


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (["feat: add a", "fix(ui): mend b", "Merge c"], "fix: handle empty files"),
        (["net: Add a", "fs: Mend b", "mm: Drop c"], "app: Handle empty files"),
        (["Add a.", "Mend b.", "drop c"], "Handle empty files."),
    ],
)
def test_a_subject_takes_the_style_of_the_log(log, expected):
    assert subject("handle empty files", log=log) == expected
