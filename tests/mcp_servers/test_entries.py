import json
import re

import pytest

from oxide_tui.cli import main
from oxide_tui.config.mcp_files import find_entries, store, user_file
from tests.support.mcp import entry

GEMINI = """\ufeff{\r\n  // ours\r\n  "mcpServers": {
  "g": {"command": "run", "args": ["a//b", "$TEAM"], "cwd": "tools",
    "includeTools": ["a", "b"], "excludeTools": ["b"]},
  "gh": {"httpUrl": "http://127.0.0.1/g", "headers": {"X": "${UNSET}${TEAM}"}},
  "gs": {"url": "http://127.0.0.1/sse"}}}"""
OPENCODE = """{"mcp": { /* ours */
  "o": {"type": "local", "command": ["run", "b"], "environment": {"T": "{env:TEAM}"},},
  "off": {"type": "remote", "url": "http://127.0.0.1/o", "enabled": false},
}}"""
CODEX = """model = "any"
[mcp_servers.c]
command = "run"
env_vars = ["TEAM", "UNSET"]
[mcp_servers.ch]
url = "http://127.0.0.1/c"
bearer_token_env_var = "TEAM"
env_http_headers = { X = "TEAM" }
"""


def test_each_agents_file_is_read_as_it_is(repo, monkeypatch):
    monkeypatch.setenv("TEAM", "otters")
    repo.write(
        ".mcp.json",
        json.dumps(
            {
                "m": {"command": "${CLAUDE_PROJECT_DIR}/run", "env": {"N": 1, "T": "${env:TEAM}"}},
                "mine": entry(),
            }
        ),
    )
    for name, text in {
        ".gemini/settings.json": GEMINI,
        "opencode.jsonc": OPENCODE,
        ".opencode/opencode.json": '{"mcp": {"near": {"command": ["run"]}}}',
        ".codex/config.toml": CODEX,
    }.items():
        repo.write(name, text)
    store("mine", {"command": "own"})
    entries, warnings = find_entries(repo.path, repo.path / "below")
    found = {name: each.filled() for name, each in entries.items()}
    assert not warnings and [name for name in found if not found[name].proposed] == ["mine"]
    assert {name: (each.target, {**each.variables, **each.headers}) for name, each in found.items()} == {
        "mine": ("own", {}),
        "m": (f"{repo.path}/run", {"N": "1", "T": "otters"}),
        "c": ("run", {"TEAM": "otters"}),
        "ch": ("http://127.0.0.1/c", {"X": "otters", "Authorization": "Bearer otters"}),
        "g": ("run a//b otters", {}),
        "gh": ("http://127.0.0.1/g", {"X": "otters"}),
        "gs": ("http://127.0.0.1/sse", {}),
        "near": ("run", {}),
        "o": ("run b", {"T": "otters"}),
    }
    assert found["g"].folder == repo.path / "tools" and [*filter(found["g"].offers, "abc")] == ["a"]
    assert [name for name in found if found[name].sse] == ["gs"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"mcpServers": {', "cannot be parsed"),
        ("[" * 100_000, "cannot be parsed"),
        ('"/*' * 400_000, "over 1 MB"),
        ('{"mcpServers": []}', "no object"),
        ('{"a": 1}', "no object"),
        ('{"a": {}}', "neither"),
        ('{"a": {"command": "a", "env": {"KEY": "${input:key}"}}}', "Use a variable"),
        ('{"a": {"type": "ws", "url": "ws://127.0.0.1"}}', "type"),
        ('{"a": {"command": "a", "args": [[]]}}', "`args`"),
        ('{"a": {"command": "a\\u0000"}}', "`command`"),
        ('{"a\\u001b": {"command": "a"}}', "name"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_used_is_named_and_the_rest_load(tmp_path, text, cause):
    (tmp_path / ".mcp.json").write_text(text)
    store("mine", {"command": "own"})
    entries, (warning,) = find_entries(tmp_path, tmp_path)
    assert [*entries] == ["mine"] and ".mcp.json" in warning and cause in warning


def test_add_list_trust_and_remove(repo, capsys, monkeypatch):
    def oxide(*words, status=0):
        assert main(["mcp", *words]) == status
        return "".join(capsys.readouterr())

    monkeypatch.chdir(repo.path)
    oxide("add", "local", "--env", "A=1", "--env", "B", "--", "./run", "--url", "--", "x")
    oxide("add", "far", "--url", "http://127.0.0.1/mcp", "--header", "X: ${B}")
    assert json.loads(user_file().read_text())["mcpServers"] == {
        "local": {
            "command": f"{repo.path}/run",
            "args": ["--url", "--", "x"],
            "env": {"A": "1", "B": "${B}"},
        },
        "far": {"type": "http", "url": "http://127.0.0.1/mcp", "headers": {"X": "${B}"}},
    }
    assert "already" in oxide("add", "far", "--", "run", status=3)
    for wrong in (
        ["a"],
        ["a__b", "--", "run"],
        ["a", "--url", "ftp://x"],
        ["a", "npx", "-y"],
        ["a", "--", ""],
    ):
        oxide("add", *wrong, status=2)
    assert "Did you mean `far`" in oxide("remove", "fat", status=2)
    oxide("remove", "far")
    oxide("remove", "local")
    oxide("trust", status=3)
    repo.write(".mcp.json", json.dumps({"mcpServers": {"mock": entry()}}))
    assert "not trusted" in oxide("list") and "mcp_server.py" in oxide("trust") and "9 tools" in oxide()
    assert main(["context"]) == 0 and re.search(
        r"mock +\d{3} +.mcp.json \(9 tools\)", capsys.readouterr().out
    )
    assert "no longer trusted" in oxide("remove", "mock") and "not trusted" in oxide()
