import asyncio
import os

import pytest

from oxide_tui.agent.tools import searching


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"path": "src"}, ["src/a.ts", "src/deep/b.tsx"]),
        ({"glob": "*.{ts,py}"}, ["src/a.ts", "util.py"]),
        ({"glob": "src/**/*.ts*"}, ["src/a.ts", "src/deep/b.tsx"]),
        ({"path": "src", "glob": "deep/*"}, ["src/deep/b.tsx"]),
        ({"offset": 6}, ["util.py"]),
    ],
)
async def test_listing_by_folder_and_glob(use, repo, arguments, names):
    for name in ("src/a.ts", "src/deep/b.tsx", "srcs.txt"):
        repo.write(name, "")
    assert (await use("list_files", **arguments)).split("\n") == names


async def test_a_name_that_is_not_utf8_can_still_be_sent(use, repo):
    repo.write(os.fsdecode(b"caf\xe9"), "needle")
    assert await use("search", pattern="needle") == "caf\ufffd:1:needle"


async def test_search_finds_lines_and_skips_what_it_may_not_or_cannot_read(use, repo, home):
    repo.write("a.txt", "no\r\nNeedle\r\n")
    repo.write("binary", b"\0needle")
    (home / "outside").write_text("needle")
    (repo.path / "link").symlink_to(home / "outside")
    os.mkfifo(repo.path / "pipe")
    assert await use("search", pattern="needle$", ignore_case=True) == "a.txt:2:Needle"
    assert "0 lines" in await use("search", pattern="needle")
    assert "outside the workspace" in await use("search", pattern="needle", path="link")


async def test_search_is_paged_and_shows_the_match_in_a_long_line(use, repo):
    repo.write("many", "hit\n" * 250 + "x" * 100_000 + "hit" + "x" * 100_000)
    assert (await use("search", pattern="hit")).endswith(
        "of 251. Narrow it down, or continue with offset=201.]"
    )
    last = await use("search", pattern="hit", offset=251)
    assert last.startswith("many:251:…x") and "hit" in last and len(last) < 400


async def test_a_bad_pattern_or_path_is_explained(use):
    assert "not a valid regular expression" in await use("search", pattern="call(")
    assert "does not exist" in await use("list_files", path="nowhere")


async def test_a_pathological_pattern_is_stopped_while_the_event_loop_runs_on(use, repo, monkeypatch):
    monkeypatch.setattr(searching, "SECONDS", 0.3)
    repo.write("file", "a" * 100 + "!")
    assert "was stopped" in await asyncio.wait_for(use("search", pattern="(a+)+$"), 60)
