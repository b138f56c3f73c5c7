from tests.support.session import said_to


def test_run_takes_a_command_file_but_not_from_a_pipe_or_for_a_built_in_name(oxide, repo):
    repo.write(".claude/commands/greet.md", "Say hello to $1")
    repo.write(".claude/commands/undo.md", "Not the real undo")
    assert oxide.run(prompt="/greet Pat").status == 0 and said_to(oxide.models.main).endswith("hello to Pat")
    oxide.run(prompt="-", stdin=b"/greet Pat")
    assert said_to(oxide.models.main).endswith("/greet Pat")
    assert "Did you mean /greet?" in oxide.run(prompt="/gret Pat").err
    refused = oxide.run(prompt="/undo")
    assert refused.status == 2 and "/project:undo" in refused.err


def test_context_lists_each_file_with_its_source_and_tokens(oxide, repo):
    assert "Nothing is loaded" in oxide("context").out
    repo.write("CLAUDE.md", "@style.md")
    repo.write("style.md", "x" * 4000)
    repo.write("web/AGENTS.md", "Deep")
    repo.write(".agents/skills/ship/SKILL.md", "---\ndescription: Ships\n---\n" + "y" * 400)
    repo.write(".claude/commands/commit.md", "Commit it")
    repo.write(".gemini/commands/bad.toml", "[")
    repo.write(".mcp.json", '{"db": {"command": "serve"}}')
    shown = oxide("context")
    lines = [" ".join(line.split()) for line in shown.out.splitlines()]
    assert "style.md 1,018 imported by CLAUDE.md" in lines and "bad.toml is not loaded" in shown.err
    assert "db 0 .mcp.json (not trusted)" in lines
    assert "web/AGENTS.md 14 on use a deeper folder" in lines
    assert "/ship 4 + 100 on use .agents/skills/ship/SKILL.md" in lines
    assert "/project:commit 3 on use .claude/commands/commit.md (/commit is taken)" in lines
