import json
import subprocess
import sys
from pathlib import Path

import pytest

from oxide_tui.cli.parsing.arguments import build_parser
from oxide_tui.llm import keys
from tests.support.repository import NAME
from tests.support.session import EARLY, MODEL, SUBJECT, UTIL, writing


def test_log_diff_and_why(oxide, repo):
    oxide.run(EARLY, prompt="Fix the poem")
    oxide.run(UTIL, prompt="Grow it", flags=())
    newest, older = oxide("log").out.splitlines()
    assert "uncommitted" in newest and repo.head()[:7] in older and older.endswith("Fix the poem")
    assert oxide("log", "-n", "1").out.count("\n") == 1
    assert "+size = 2" in oxide("diff").out and "+an early line" in oxide("diff", older.split()[0]).out
    said = oxide("why", "poem.txt:3").out
    assert "Fix the poem" in said and MODEL in said
    assert "A person wrote" in oxide("why", "poem.txt:4").out
    assert json.loads(oxide("why", "--json", "util.py:1").out)["prompt"] == "Grow it"


def test_a_dry_run_of_each_step_shows_the_diff_and_changes_nothing(oxide, repo):
    for step in (EARLY, UTIL, writing("a.txt")):
        oxide.run(step)
    oxide("undo")
    before = repo.state()
    for words in (["undo"], ["redo"], ["revert"], ["rewind", "HEAD~1"], ["squash", "HEAD~1"]):
        done = oxide(*words, "--dry-run")
        assert done.status == 0 and "nothing was changed" in done.out and "\n@@" in done.out
    assert repo.state() == before


def test_commit_writes_a_subject_and_reports_a_hook(oxide, repo):
    repo.write("util.py", "mine\n")
    repo.git("add", ".")
    repo.hook("pre-commit", "echo too long; exit 1")
    rejected = oxide("commit", "-m", "Mine")
    assert rejected.status == 4 and "too long" in rejected.err
    assert oxide("commit", "--no-verify", "--model", MODEL).status == 0
    assert repo.show("%an|%s") == f"{NAME}|{SUBJECT}"


def test_sessions_are_searched_renamed_forked_exported_and_deleted(oxide):
    session = json.loads(oxide.run(UTIL, prompt="heron", flags=("--json",)).out)["session"]
    oxide("sessions", "rename", session, "Birds")
    assert "Birds" in oxide("sessions", "--search", "HERON").out
    assert oxide("sessions", "list", "--search", "walrus").out == ""
    fork = oxide("sessions", "fork", session).out.strip()
    exported = oxide("sessions", "export", fork).out
    assert exported.startswith("# Birds (fork)") and "> heron" in exported and "+size = 2" in exported
    assert oxide("sessions", "delete", session).status == 3
    assert oxide("sessions", "delete", session, "--yes").status == 0
    assert [row["id"] for row in json.loads(oxide("sessions", "--all", "--json").out)] == [fork]


def test_config_sets_shows_and_mends(oxide, tmp_path, monkeypatch):
    oxide("config", "set", "commit.per", "edit")
    oxide("config", "set", "--project", "commit.exclude", "*.log")
    assert oxide("config", "get", "commit.exclude").out == '["*.log"]\n'
    assert oxide("-c", "model=a", "config", "get", "-c", "ui.bell=no", "model").out == "a\n"
    file = tmp_path / "oxide-home" / "config.toml"
    assert str(file) in next(line for line in oxide("config").out.splitlines() if "commit.per" in line)
    file.write_text("commit.pre = 1")
    doctor = oxide("doctor")
    assert oxide("log").status == doctor.status == 1 and "commit.per" in doctor.out
    assert oxide("config", "unset", "commit.pre").status == oxide("log").status == 0
    monkeypatch.setenv("OXIDE_MODEL", "b")
    assert "OXIDE_MODEL overrides" in oxide("config", "set", "model", "a").out


def test_doctor_finds_a_damaged_store_and_repairs_it(oxide, repo, tmp_path):
    oxide("wrap", "--", "sh", "-c", "echo more >> util.py")
    blob = repo.head("HEAD:util.py")
    next((tmp_path / "oxide-home").rglob(f"store/objects/{blob[:2]}/{blob[2:]}")).write_bytes(b"")
    found, mended = oxide("doctor"), oxide("doctor", "--repair")
    assert (found.status, mended.status) == (1, 0)
    assert "--repair" in found.out and "Mended 1 snapshot" in mended.out


def test_doctor_checks_each_part_and_restores(oxide, repo):
    done = oxide("doctor", "-c", "model=openai/any")
    names = {line.split()[1] for line in done.out.splitlines() if not line.startswith(" ")}
    assert names >= {"git", "identity", "hooks", "signing", "sandbox", "keyring", "model", "store"}
    assert done.status == 1 and "oxide auth set openai" in done.out
    oxide.run(writing("a.txt"))
    oxide("undo")
    oxide("doctor", "--restore", oxide("doctor", "--removed").out.split()[0])
    assert repo.read("a.txt") == "new\n"


@pytest.mark.parametrize(
    ("settings", "status", "said"),
    [
        (["model=openai/any", "api_bases.openai=http://127.0.0.1:8000/v1"], 0, "server at 127.0.0.1:8000"),
        (["model=custom_openai/any"], 1, "`api_bases.custom_openai`"),
        (["api_bases.opnai=http://127.0.0.1:8000/v1"], 0, "Did you mean `api_bases.openai`?"),
        (["model=opnai/any"], 0, "no provider that oxide knows"),
    ],
)
def test_doctor_says_where_requests_would_go(oxide, settings, status, said):
    done = oxide("doctor", *(f"-c{each}" for each in settings))
    assert done.status == status and said in done.out


def test_the_report_says_that_pushing_waits_only_where_auto_commit_is_switched_off(oxide):
    assert "waits" not in oxide("auto-commit").out
    oxide("auto-commit", "off")
    assert "waits" in oxide("auto-commit").out


def test_auth_reads_a_key_and_never_shows_one(oxide, monkeypatch):
    for words in (["set", "openai", "the-key"], ["set", "the-key"], ["the-key"]):
        done = oxide("auth", *words)
        assert done.status == 2 and "the-key" not in done.err
    stored = {}
    monkeypatch.setattr(keys, "keyring_problem", lambda: None)
    monkeypatch.setattr(keys, "set_key", stored.__setitem__)
    monkeypatch.setenv("OPENAI_API_KEY", "the-other-key")
    done = oxide("auth", "set", "OpenAI", stdin=b"\xef\xbb\xbfthe-key\r\n")
    assert stored == {"openai": "the-key"} and "that one is used" in done.err
    listed = oxide("auth").out
    assert "OPENAI_API_KEY" in listed and "the-other-key" not in listed


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_completion(oxide, shell):
    script = oxide("completion", shell).out
    assert "rewind" in script and "dry-run" in script


def test_commands_that_need_no_model_load_neither_litellm_nor_textual(repo):
    script = """
import sys
from oxide_tui.cli import main
started = []
sys.addaudithook(lambda event, details: event == "subprocess.Popen" and started.append(str(details[1])))
for words in (
    "--help", "wrap --model any/model -- touch a", "log", "diff", "why util.py:1", "undo", "redo", "revert",
    "sessions", "config", "auto-commit status --model any/model", "auth", "doctor", "completion bash",
):
    assert main(words.split()) == 0, words
assert not {"litellm", "textual"} & set(sys.modules)
assert started and not [each for each in started if "llm.worker" in each]
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=repo.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_command_and_flag_is_in_the_reference():
    page = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()

    def words(command):
        for action in command._actions:
            yield from (flag for flag in action.option_strings if flag.startswith("--"))
            for name, inner in action.choices.items() if isinstance(action.choices, dict) else ():
                yield from (name, *words(inner))

    assert {word for word in words(build_parser()) if word not in page} == set()
