import json

import pytest

from oxide_tui.agent.masking import SecretMasks
from oxide_tui.agent.rules import PermissionRules
from oxide_tui.config.table import PermissionSettings
from oxide_tui.llm.scripted import ScriptedAnswer
from tests.support.session import editing, running, writing

SECRET = "heron-4471-lantern"
TOKEN = "ghp_" + "a1B2" * 9
ENV = f"DB_PASSWORD={SECRET}\nMODE=staging\nDEBUG=true\n"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
PRIVATE_KEY = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"
FREE = {"commands__allow": True, "sandbox__enabled": False}


def calling(tool, **arguments):
    return ScriptedAnswer(calls=[(tool, arguments)])


def heard(chat):
    return str(chat.models.main.requests + chat.models.weak.requests)


def last_result(chat):
    return chat.models.main.requests[-1][0][-1]["content"]


@pytest.fixture
def masks_of(tmp_path):
    def read(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        masks = SecretMasks(tmp_path)
        masks.refresh(PermissionRules(PermissionSettings(), tmp_path, tmp_path))
        return masks

    return read


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        (".env", f"export A={SECRET} # note\r\nPIN=1234", "export A=[hidden: A] # note\r\nPIN=[hidden: PIN]"),
        (".env.local", f"A = 'two words'\n# B=\"{SECRET}\"\n", "A = '[hidden: A]'\n# B=\"[hidden: B]\"\n"),
        (".env", f'A="{SECRET}\nline-2-of-it"\n', 'A="[hidden: A]\n[hidden: A 2]"\n'),
        (".env", "A=pä#ss wört1\nTOKEN=YWJjZGVmZ2hpams=\n", "A=[hidden: A]\nTOKEN=[hidden: TOKEN]\n"),
        (".env", "A=\nPORT=3000\nB=${A}\nON=yes\n", "A=\nPORT=3000\nB=${A}\nON=yes\n"),
        (
            ".env",
            "# Note: for tests\nÜ1=a-1\nPASS2=12345",
            "# Note: for tests\nÜ1=[hidden: Ü1]\nPASS2=[hidden: PASS2]",
        ),
        (".npmrc", f"//host/:_authToken={SECRET}\n", "//host/:_authToken=[hidden: _authToken]\n"),
        (".netrc", "machine a login b password otter\n", "machine a login b password [hidden: password]\n"),
        ("secrets.yml", f"db:\n  pass: {SECRET}\n", "db:\n  pass: [hidden: pass]\n"),
        (
            "secrets.json",
            '{"n": 1, "a": "otter", "key": "x"}',
            '{"n": 1, "a": "[hidden: a]", "key": "[hidden: key]"}',
        ),
        ("master.key", "0a1b" * 8, "[hidden: key]"),
        ("id_rsa", PRIVATE_KEY, PRIVATE_KEY.replace(KEY_LINE, "[hidden: key]")),
    ],
    ids=lambda value: value[:12],
)
def test_a_secret_file_shows_its_names_and_comes_back_whole(masks_of, name, text, shown):
    masks = masks_of(name, text)
    assert masks.hide(text) == masks.hide(shown) == shown
    assert masks.restore(shown, text) == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_value_is_found_however_it_is_printed_and_ordinary_words_stay(masks_of, encoding):
    text = ENV + "URL=postgres://me:otter77@db/app\nPG_PASSWORD=postgres\nSECRET='a\"b/c&d-123'\n"
    masks = masks_of(".env", text.encode(encoding))
    code = "if mode == 'staging' and true: import postgres"
    assert masks.hide(code) == code
    encoded = json.dumps('a"b/c&d-123')
    printed = f"x{SECRET}x otter77 {encoded} a%22b%2Fc%26d-123 {SECRET[:9]}… …{SECRET[9:]}"
    assert not any(part in masks.hide(printed) for part in ("heron", "lantern", "otter", "d-123"))


async def test_no_model_is_sent_a_value_by_any_route(repo, open_chat, monkeypatch):
    monkeypatch.setenv("APP_SECRET", "otter-9932-candle")
    repo.write(".gitignore", ".env\n")
    repo.write("api/.env", ENV)
    repo.write(".env.example", "DB_PASSWORD=change-me-please\n")
    repo.write("AGENTS.md", f"Log in with {SECRET}.")
    repo.write("deploy.txt", f"{TOKEN}\n{PRIVATE_KEY}")
    chat = open_chat(
        checks__command="cat api/.env; test -e fixed", checks__rounds=1, commit__auto=True, **FREE
    )
    await chat.turn(
        calling("read_file", path=".env.example"),
        calling("search", pattern=".", path="api/.env"),
        calling("delegate", task="Look"),
        *(calling("read_file", path="api/.env"), ScriptedAnswer("Seen.")),
        running(". api/.env; echo length ${#DB_PASSWORD} ${#APP_SECRET}; echo $DB_PASSWORD >copy; env"),
        running("echo NEW=made-$((6 * 7))-just-now > .env; cat .env; mv api/.env moved; cp moved api/.env"),
        *(ScriptedAnswer("Done."), writing("fixed")),
        prompt=f"See @api/.env and @deploy.txt, and use {SECRET}",
    )
    await chat.turn(writing("more"), prompt=f"Try {SECRET}")
    assert "Try [hidden: DB_PASSWORD]" in repo.git("log", "--format=%B")
    repo.write("api/.env", "")
    await chat.turn(calling("read_file", path="copy"))
    await chat.do("compact")
    sent = heard(chat) + repo.git("log", "--format=%B")
    assert chat.models.weak.requests and "check failed" in sent
    assert not [
        each for each in (SECRET, "=staging", "otter-9932", "made-42", TOKEN, KEY_LINE) if each in sent
    ]
    assert all(
        each in sent for each in ("length 18 17", "change-me-please", "DB_PASSWORD=[hidden: DB_PASSWORD]")
    )


async def test_a_value_from_before_it_was_secret_is_not_sent_again(repo, chat):
    await chat.turn(prompt=f"The password is {SECRET}")
    repo.write(".env", ENV)
    chat.models.main.requests.clear()
    await chat.turn()
    await chat.do("compact")
    assert "The password is [hidden" in heard(chat) and SECRET not in heard(chat)


async def test_edits_keep_the_values_and_no_mask_is_written_or_run(repo, open_chat):
    repo.write(".env", ENV)
    chat, mask = open_chat(**FREE), "[hidden: DB_PASSWORD]"
    patch = f"*** Begin Patch\n*** Update File: .env\n@@\n DB_PASS={mask}\n+C=1\n*** End Patch"
    await chat.turn(
        editing(".env", f"DB_PASSWORD={mask}", f"DB_PASS={mask}"),
        writing(".env", f"DB_PASS={mask}\nMODE=[hidden: MODE]\nB=1\n"),
        calling("apply_patch", patch=patch),
    )
    kept = f"DB_PASS={SECRET}\nC=1\nMODE=staging\nB=1\n"
    assert repo.read(".env") == kept
    for step in (
        writing("copy.py", f"password = '{mask}'"),
        writing("copy.py", "key = '[provider key]'"),
        editing("util.py", "1", mask),
        editing(".env", "B=1", "B=[hidden: UNKNOWN]"),
        calling("apply_patch", patch=f"*** Begin Patch\n*** Add File: copy.py\n+{mask}\n*** End Patch"),
        running(f"echo 'DB_PASS={mask}' > .env"),
    ):
        assert not (await chat.turn(step)).files and "hidden from you" in last_result(chat)
    assert repo.read(".env") == kept and SECRET not in heard(chat)


async def test_an_allow_rule_opens_one_file_and_a_copy_as_an_example_opens_none(repo, open_chat):
    repo.write(".env", ENV)
    repo.write("test.env", "DB_PASSWORD=open-1234-value\n")
    chat = open_chat(permissions__allow=["read(test.env)", "read_file"], **FREE)
    await chat.turn(running("cp .env .env.example; cat .env.example test.env"))
    assert "open-1234-value" in last_result(chat) and SECRET not in heard(chat)


async def test_a_tracked_files_old_values_stay_out_of_diffs(repo, open_chat):
    repo.write(".env", ENV)
    repo.git("add", "-f", ".env")
    repo.git("commit", "-qm", "Track it")
    repo.write(".env", "DB_PASSWORD=newer-1234-value\n")
    chat = open_chat(**FREE)
    await chat.do("commit_for_user", "", [".env"])
    await chat.turn(running("git show"))
    assert "-DB_PASSWORD=[hidden" in last_result(chat) and SECRET not in heard(chat)
    assert "staging" not in str(chat.models.weak.requests)
