import os
from itertools import pairwise

import pytest

from oxide_tui.agent.extensions.instructions import MAX_INSTRUCTIONS, InstructionLoader
from oxide_tui.agent.extensions.reader import ExtensionReader
from oxide_tui.config import Settings
from oxide_tui.config.folders import config_folder, write_private
from oxide_tui.llm.scripted import ScriptedAnswer
from oxide_tui.session.commands.loaded_context import list_loaded_context
from tests.support.session import said_to, writing


def at_start(root, files, folder="."):
    """Each text by its name, and the warnings."""
    for name, text in files.items():
        write_private(root / name, text)
    look = ExtensionReader(root, root / folder, Settings())
    return {each.name: each.text for each in InstructionLoader(look).at_start()}, " ".join(look.warnings)


def reading(path):
    return ScriptedAnswer(calls=[("read_file", {"path": path})])


@pytest.fixture
def root(tmp_path):
    return tmp_path / "root"


def test_the_users_come_first_and_then_each_folder_down_to_the_workspace(root, home):
    write_private(config_folder() / "AGENTS.md", "mine @~/.claude/CLAUDE.md")
    write_private(home / ".claude/CLAUDE.md", "mine too")
    names = ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", "CLAUDE.local.md", "app/AGENTS.md"]
    found, warnings = at_start(root, {n: n for n in (*names, "app/in/AGENTS.md", "lib/AGENTS.md")}, "app")
    assert [*found.values()] == ["mine @~/.claude/CLAUDE.md", "mine too", *names] and not warnings


def test_an_override_takes_the_place_of_its_folders_agents_file(root):
    files = {"AGENTS.md": "a", "AGENTS.override.md": "b", "CLAUDE.md": "c", "in/AGENTS.md": "d"}
    found, _ = at_start(root, files | {"in/AGENTS.override.md": "\n"}, "in")
    assert [*found.values()] == ["b", "c", "d"]


@pytest.mark.parametrize(
    "paths",
    [
        "['db/**/*.{sql,py}']",
        "docs/**, db/**",
        "\n  - **/*.sql",
        "*.{sql,py}",
        "[**/*.sql]",
        "\n- '!'\n- ./db/a",
    ],
)
def test_a_rule_with_paths_waits_for_a_file_that_matches(root, paths):
    write_private(root / ".claude/rules/deep/db.md", f"---\r\npaths: {paths}\r\n---\r\nScoped")
    write_private(root / ".claude/rules/all.md", "---\npaths: '**'\n---\nAlways")
    instructions = InstructionLoader(ExtensionReader(root, root, Settings()))
    assert [each.text for each in instructions.at_start()] == ["Always"]
    assert not instructions.for_paths(["app/main.js", "../db/a/1.sql"])
    assert [each.text for each in instructions.for_paths(["db/a/1.sql", "db/a/2.sql"])] == ["Scoped"]


async def test_rules_reach_the_model_once_and_none_leads_out_of_the_worktree(repo, chat, home):
    write_private(home / "outside/rule.md", "Rule lynx")
    repo.write(".claude/rules/py.md", "---\npaths: ['*.py']\n---\nRule otter")
    (repo.path / ".claude/rules/linked").symlink_to(home / "outside")
    listed = {each.name: each.source for each in (await list_loaded_context(chat.workspace, ())).entries}
    assert listed == {".claude/rules/py.md": "for some paths"}
    await chat.turn(reading("poem.txt"), reading("util.py"))
    await chat.turn(reading("util.py"))
    assert "otter" not in said_to(chat.models.main, 1) and said_to(chat.models.main).count("Rule otter") == 1
    assert "lynx" not in said_to(chat.models.main) and "rules/linked is not loaded" in chat.notices


def test_a_text_is_sent_once_however_it_was_copied(root):
    write_private(root / "AGENTS.md", "# AGENTS.md\n\nOne\nrule")
    (root / "CLAUDE.local.md").symlink_to("AGENTS.md")
    copies = {"CLAUDE.md": "\ufeff# CLAUDE.md\r\n\r\nOne\r\nrule\r\n", "GEMINI.md": "One\nrule"}
    assert [*at_start(root, copies)[0]] == ["AGENTS.md"]


def test_imports_are_followed_without_loops_and_not_from_code(root):
    main = "See @docs/a.md#top, **@b\\ c.md** and `x @no.md`."
    main += " @types/node @/ui\n```\n@no.md\n```\n<!-- @no.md -->"
    others = {"docs/a.md": "@../CLAUDE.md @./d.md", "docs/d.md": "@a.md", "b c.md": "b", "no.md": "no"}
    found, warnings = at_start(root, {"CLAUDE.md": main, **others})
    assert [*found] == ["CLAUDE.md", "docs/a.md", "docs/d.md", "b c.md"] and not warnings


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("~/diary.md", "outside the worktree"),
        ("../home/diary.md", "outside the worktree"),
        ("out/diary.md", "outside the worktree"),
        (".git/notes.md", "inside .git"),
        (".env", "looks like a secret"),
        ("gone.md", "No such file"),
        ("pipe.md", "not a file"),
        ("1.md", "at most 5 deep"),
    ],
)
@pytest.mark.parametrize("start", ["CLAUDE.md", "by-mine.md"])
def test_an_import_that_is_refused_is_named_and_the_rest_load(root, home, path, cause, start):
    write_private(config_folder() / "AGENTS.md", f"@{root}/{start}" * (start == "by-mine.md"))
    for file in (home / "diary.md", root / ".git/notes.md", root / ".env"):
        write_private(file, "private")
    (root / "out").symlink_to(home)
    os.mkfifo(root / "pipe.md")
    chain = {f"{n}.md": f"@{n + 1}.md" for n in range(1, 6)} | {"6.md": "private"}
    found, warnings = at_start(root, {start: f"@{path} @fine.md", "fine.md": "fine", **chain})
    assert "private" not in found.values() and "fine.md" in found and cause in warnings


@pytest.mark.parametrize(
    ("target", "read"), [("rules.md", True), ("../rules.md", False), (".git/r.md", False)]
)
def test_only_symlinks_that_stay_in_the_worktree_are_followed(root, target, read):
    root.mkdir()
    (root / "GEMINI.md").symlink_to(target)
    found, warnings = at_start(root, {target: "linked"})
    assert bool(found) == read != ("GEMINI.md is not loaded" in warnings)


def test_the_room_goes_to_the_nearest(root):
    found, warnings = at_start(
        root, {"AGENTS.md": "§" * MAX_INSTRUCTIONS * 2, "app/AGENTS.md": "near"}, "app"
    )
    assert found["AGENTS.md"].count("§") == MAX_INSTRUCTIONS - len(found["app/AGENTS.md"]) < MAX_INSTRUCTIONS
    assert warnings.startswith("AGENTS.md is cut short")


async def test_a_deeper_folder_joins_once_and_every_request_extends_the_last(open_chat, repo):
    for folder in ("web", "web/in", "api", "cli", "doc", "unused", "node_modules/pad"):
        repo.write(f"{folder}/CLAUDE.md", f"<{folder}>")
        repo.write(f"{folder}/a.txt", "a\n")
    repo.write("AGENTS.md", "@denied.md")
    repo.write("denied.md", "<denied>")
    chat = open_chat(permissions__deny=["read(denied.md)"])
    listing = ScriptedAnswer(calls=[("list_files", {"path": "doc"})])
    steps = reading("web/in/a.txt"), reading("node_modules/pad/a.txt"), writing("api/new/b.txt"), listing
    await chat.turn(*steps)
    await chat.turn(reading("web/a.txt"), prompt="Now @cli/a.txt")
    model = chat.models.main
    sent = [messages for messages, _ in model.requests]
    assert all(later[: len(earlier)] == earlier for earlier, later in pairwise(sent))
    assert "<web>" not in said_to(model, 0) and "<cli>" in chat.last_prompt
    assert said_to(model, 1).index("<web>") < said_to(model, 1).index("<web/in>")
    counts = [said_to(model).count(f"<{name}>") for name in ("web", "api", "doc", "unused", "denied")]
    assert counts == [1, 1, 1, 0, 0] and "<node_modules" not in said_to(model)
    assert chat.notices.count("denied.md is not loaded") == 1
