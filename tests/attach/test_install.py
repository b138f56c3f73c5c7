"""`oxide attach` and `oxide detach`, on settings files as people save them."""

import json
import os
import re
import shlex
import stat
import sys
from pathlib import Path

import pytest

from oxide_tui.attach import install
from oxide_tui.attach.agents import AGENTS, adapter_of
from oxide_tui.attach.status import is_attached
from oxide_tui.base.places import last_hook_file
from oxide_tui.cli import main

THEIRS = {"type": "command", "command": "notify-send done"}
SETTINGS = {
    "model": "größer",
    "hooks": {"PreToolUse": [{"hooks": [THEIRS]}], "BeforeTool": [{"hooks": [THEIRS]}]},
}
PRETTY = json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n"
COMMENTED = """\
// Mine
{
  "url": "http://example.com/*", /* no comment in there */
  "hooks": {
    // none yet
  },
  "last": 1.50 // to the end
}
"""


@pytest.fixture
def oxide(repo, capfd, monkeypatch):
    monkeypatch.chdir(repo.path)
    monkeypatch.setattr(install, "check_command", lambda: None)  # a process for each attach

    def run(*arguments, status=0):
        got = main(arguments)
        shown = " ".join("".join(capfd.readouterr()).split())
        assert got == status, shown
        return shown

    return run


def saved(agent, content):
    file = install.settings_file(agent)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return file


@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", PRETTY),
        ("claude", "\ufeff" + PRETTY.replace("\n", "\r\n")),
        ("claude", json.dumps(SETTINGS)),
        ("claude", '{"a":1}'),
        ("codex", json.dumps(SETTINGS, indent="\t")),
        ("codex", "{}"),
        ("gemini", PRETTY),
        ("gemini", COMMENTED),
        ("gemini", COMMENTED.replace("\n", "\r\n")),
    ],
)
def test_attach_twice_is_once_and_detach_gives_back_every_byte(oxide, agent, text):
    file = saved(agent, text)
    before = install.read_settings(agent)
    assert "Attached" in oxide("attach", agent)
    once, settings = file.read_bytes(), install.read_settings(agent)
    assert any(install.our_hooks(settings)) and settings | {"hooks": 0} == before | {"hooks": 0}
    assert all(settings["hooks"][event][0] == groups[0] for event, groups in before.get("hooks", {}).items())
    assert once.count(b"\r\n") == (once.count(b"\n") if "\r" in text else 0)
    assert "already attached" in oxide("attach", agent) and file.read_bytes() == once
    assert "Detached" in oxide("detach", agent) and file.read_bytes() == text.encode()
    assert "not attached" in oxide("detach", agent) and file.read_bytes() == text.encode()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_dry_run_shows_the_change_and_makes_none(oxide, agent):
    file = install.settings_file(agent)
    assert "oxide_tui.attach.hook" in oxide("attach", agent, "--dry-run") and not file.parent.exists()
    oxide("attach", agent)
    attached = file.read_bytes()
    assert "oxide_tui.attach.hook" in oxide("detach", agent, "--dry-run") and file.read_bytes() == attached


@pytest.mark.parametrize(
    "content",
    [
        '{"model": "opus",',
        "[]",
        '{"hooks": []}',
        '{"hooks": {"Stop": 1}}',
        "// no\n{}",
        "{}".encode("utf-16"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_refused_untouched(oxide, content):
    file = saved("claude", content)
    before = file.read_bytes()
    for command in ("attach", "detach"):
        assert f"{file} was left alone, because" in oxide(command, "claude", status=3)
    assert file.read_bytes() == before and "left alone" in oxide("attach")


def test_a_link_stays_a_link_and_the_mode_is_kept(oxide, home):
    real = home / "dotfiles.json"
    real.write_text(PRETTY)
    real.chmod(0o640)
    link = install.settings_file("claude")
    link.parent.mkdir()
    link.symlink_to(real)
    oxide("attach", "claude")
    assert link.is_symlink() and "oxide_tui" in real.read_text()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


@pytest.mark.parametrize(
    ("agent", "variable", "name"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("opencode", "OPENCODE_CONFIG_DIR", "plugins/oxide.js"),
        ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/oxide.js"),
    ],
)
def test_the_agents_variables_say_where(oxide, tmp_path, monkeypatch, agent, variable, name):
    monkeypatch.setenv(variable, str(tmp_path / "else where"))
    oxide("attach", agent)
    assert "oxide_tui" in (tmp_path / "else where" / name).read_text()


def test_the_hooks_of_a_moved_python_are_renewed_in_place(oxide, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(sys, "executable", "/an old/python")
        oxide("attach", "claude")
    settings = install.read_settings("claude")
    assert shlex.split(settings["hooks"]["Stop"][0]["hooks"][0]["command"])[0] == "/an old/python"
    settings["hooks"]["Stop"].append({"hooks": [THEIRS]})
    settings["hooks"]["PreToolUse"][0]["hooks"].append(THEIRS)
    file = saved("claude", json.dumps(settings, indent=2))
    assert "Run `oxide attach claude`" in oxide("attach")
    oxide("attach", "claude")
    assert "an old" not in file.read_text()
    assert install.read_settings("claude")["hooks"]["Stop"][1] == {"hooks": [THEIRS]}
    oxide("detach", "claude")
    left = install.read_settings("claude")["hooks"]
    assert {event: [group["hooks"] for group in left[event]] for event in left} == {
        "PreToolUse": [[THEIRS]],
        "Stop": [[THEIRS]],
    }


def test_only_our_plugin_is_replaced_or_removed(oxide):
    file = saved("opencode", "export const Mine = 1\n")
    assert "not a plugin of ours" in oxide("attach", "opencode", status=3)
    oxide("detach", "opencode")
    assert file.read_text() == "export const Mine = 1\n"
    file.unlink()
    oxide("attach", "opencode")
    oxide("detach", "opencode")
    assert not file.exists()


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini"])
def test_reading_tools_start_no_hook_and_unknown_ones_do(oxide, agent):
    oxide("attach", agent)
    hooks = install.read_settings(agent)["hooks"]
    (matcher,) = {group["matcher"] for (group,) in hooks.values() if "matcher" in group}
    assert all(
        re.search(matcher, tool)
        for tool in (*adapter_of(agent).writing_tools, "mcp__files__Read", "reader", "ls")
    )
    assert not re.search(matcher, adapter_of(agent).reading_tools[0])


def test_who_is_installed_attached_and_heard_from(oxide, home, monkeypatch):
    (home / "claude").touch(mode=0o755)
    monkeypatch.setenv("PATH", str(home))
    assert "claude installed, not attached codex not installed" in oxide("attach")
    oxide("attach", "claude")
    assert "claude installed, attached, not heard from yet" in oxide("attach")
    heard = home / last_hook_file("claude")
    heard.touch()
    then = heard.stat().st_mtime - 7300
    os.utime(heard, (then, then))
    assert re.search(r"claude installed, attached, last heard from 2 ?h\w* ago", oxide("attach"))
    saved("claude", json.dumps(install.read_settings("claude") | {"disableAllHooks": True}))
    assert "disableAllHooks" in oxide("attach")


def test_codex_needs_its_hooks_trusted(oxide):
    assert "/hooks" in oxide("attach", "codex")
    file = install.settings_file("codex")
    events = "user_prompt_submit pre_tool_use post_tool_use stop session_end interrupt"
    events += " session_start permission_request subagent_start"
    states = [f'[hooks.state."{file}:{event}:0:0"]\ntrusted_hash = "sha256:0"\n' for event in events.split()]
    file.with_name("config.toml").write_text("".join(states[1:]))
    assert "/hooks" in oxide("attach")
    file.with_name("config.toml").write_text("".join(states))
    assert "/hooks" not in oxide("attach")


def test_doctor_names_attached_agents_and_says_when_recording_is_off(oxide, capfd):
    oxide("attach", "opencode")
    main(["doctor", "-c", "attach.record=false"])
    shown = " ".join(capfd.readouterr().out.split())
    assert re.search("warning opencode .*attached, not heard from yet .* `attach.record` is false", shown)


def test_hooks_that_could_not_start_are_not_written(monkeypatch, capfd, home):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "claude"))
    monkeypatch.setattr(sys, "executable", str(home / "gone"))
    assert main(["attach", "claude"]) == 1
    assert "would not start" in capfd.readouterr().err and not (home / "claude").exists()


def contents(home):
    return {path: path.is_file() and path.read_bytes() for path in home.rglob("*")}


@pytest.mark.parametrize("text", [None, "", "{}\n", '{\n  "hooks": {"Stop": [ ]},\n  "version": 1\n}'])
def test_detach_leaves_the_home_folder_as_attach_found_it(oxide, home, text):
    for agent in AGENTS if text is not None else ():
        if not install.has_own_file(agent):
            saved(agent, text)
    before = contents(home)
    for agent in AGENTS:
        oxide("attach", agent)
        assert (
            "Never run `oxide review --accept`"
            in next(Path(adapter_of(agent).folder()).glob("skills/oxide-record/SKILL.md")).read_text()
        )
    assert install.read_settings("cursor")["version"] == 1
    oxide("detach", "--all")
    assert contents(home) == before


def test_all_attaches_what_is_installed_and_goes_on_past_a_broken_file(oxide, home, monkeypatch):
    for program in ("claude", "code", "pi"):
        (home / program).touch(mode=0o755)
    monkeypatch.setenv("PATH", str(home))
    saved("claude", "{")
    assert "left alone" in oxide("attach", "--all", status=1)
    assert [agent for agent in AGENTS if is_attached(agent)] == ["copilot", "pi"]


def test_the_users_own_command_and_status_line_stay(oxide, home):
    theirs = json.dumps({"statusLine": {"type": "command", "command": "mine; oxide status --line"}})
    file = saved("claude", theirs)
    (command := home / ".claude/commands/oxide.md").parent.mkdir()
    command.write_text("Mine")
    assert "status line of your own" in oxide("attach", "claude", "--status-line", status=3)
    assert "was not written by oxide" in oxide("attach", "claude")
    oxide("detach", "claude")
    assert (file.read_text(), command.read_text()) == (theirs, "Mine")

    saved("claude", "{}")
    oxide("attach", "claude", "--status-line")
    assert "already attached" in oxide("attach", "claude")
    words = shlex.split(install.read_settings("claude")["statusLine"]["command"])
    assert oxide(*words[words.index("status") : -1]) == "oxide: 0 turns"
    oxide("detach", "claude")
    assert file.read_text() == "{}"


def test_doctor_finds_and_repairs_hooks_that_cannot_run(oxide, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(sys, "executable", "/an old/python")
        for agent in ("cursor", "pi"):
            oxide("attach", agent)
    oxide("attach", "qwen")
    saved("qwen", "{}")
    shown = oxide("doctor", status=1)
    assert shown.count("start /an old/python, which has moved") == 2 and "Our hooks have gone" in shown
    assert oxide("doctor", "--repair").count("attached anew") == 3
    assert {install.hooked_python(agent) for agent in ("cursor", "pi", "qwen")} == {sys.executable}


def test_hooks_are_silent_when_the_agent_has_been_used_long_since_they_ran(oxide, home):
    oxide("attach", "claude")
    (transcript := home / ".claude/projects/one/session.jsonl").parent.mkdir(parents=True)
    transcript.touch()
    Path(last_hook_file("claude")).touch()
    assert "silent" not in oxide("attach")
    os.utime(last_hook_file("claude"), (1e9, 1e9))
    assert "gone silent: Claude Code was used just now" in oxide("attach")
