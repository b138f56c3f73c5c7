import subprocess
import threading

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import SecretService, fail

from oxide_tui.errors import OxideError, UsageError
from oxide_tui.llm import keys
from oxide_tui.secrets.secret_patterns import secret_variables
from tests.support.models import reply_of
from tests.support.programs import needs

_SESSION = """
printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
until dbus-send --session --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames |
    grep -q org.freedesktop.secrets; do sleep 0.05; done
echo "$DBUS_SESSION_BUS_ADDRESS"
read -r _
kill $!
"""


@pytest.fixture(autouse=True)
def no_keyring():
    yield keyring.set_keyring(fail.Keyring())
    keyring.set_keyring(fail.Keyring())


@pytest.fixture
def gnome_keyring(monkeypatch):
    command = ["dbus-run-session", "--", "sh", "-c", _SESSION]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", session.stdout.readline().strip())
        keyring.set_keyring(SecretService.Keyring())
        yield


@needs("dbus-run-session", "dbus-send", "gnome-keyring-daemon")
async def test_a_stored_key_serves_the_next_request(gnome_keyring, models, server, monkeypatch, tmp_path):
    async def key_sent():
        await reply_of(models.get("anthropic/main"))
        return server.requests[-1].headers["x-api-key"]

    assert keys.keyring_problem() is None
    keys.set_key("anthropic", " first-stored-key\n")
    assert keys.key_sources()["anthropic"] == "environment (ANTHROPIC_API_KEY)"
    assert await key_sent() == server.environment()["ANTHROPIC_API_KEY"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert (keys.key_sources()["anthropic"], await key_sent()) == ("keyring", "first-stored-key")
    keys.set_key("anthropic", "second-stored-key")
    assert await key_sent() == "second-stored-key"
    assert not any(b"stored-key" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert [keys.remove_key("anthropic"), keys.remove_key("anthropic")] == [True, False]
    assert "anthropic" not in keys.key_sources()


def test_with_no_keyring_the_environment_is_the_remedy(monkeypatch):
    with pytest.raises(OxideError, match=r"no system keyring.*GROQ_API_KEY"):
        keys.set_key("groq", "a-key")
    monkeypatch.setenv("GOOGLE_API_KEY", "a-key")
    assert keys.key_sources() == {"gemini": "environment (GOOGLE_API_KEY)"}
    assert "no system keyring" in keys.keyring_problem()


class _Stuck(KeyringBackend):
    priority = 0  # so that keyring never picks it by itself
    release = threading.Event()

    def get_password(self, *_):
        self.release.wait()

    set_password = get_password


def test_a_keyring_that_blocks_is_given_up_on(monkeypatch):
    monkeypatch.setattr(_Stuck, "priority", 5)
    monkeypatch.setattr(keys, "KEYRING_TIMEOUT", 0.05)
    keyring.set_keyring(_Stuck())
    assert "does not answer" in keys.keyring_problem()
    _Stuck.release.set()


def test_a_backend_that_keyring_does_not_recommend_is_never_used():
    keyring.set_keyring(_Stuck())
    with pytest.raises(OxideError, match="no system keyring"):
        keys.set_key("openai", "a-key")


@pytest.mark.parametrize(
    ("provider", "key", "words"),
    [("opnai", "k", "mean `openai`"), ("openai", " ", "empty"), ("openai", "two\nlines", "Copy it again")],
)
def test_bad_input_is_named(provider, key, words):
    with pytest.raises(UsageError, match=words):
        keys.set_key(provider, key)


def test_secret_variables_cover_other_providers_too():
    secret = {"OPENAI_API_KEY", "TOGETHERAI_API_KEY", "ANTHROPIC_AUTH_TOKEN", "AWS_SECRET_ACCESS_KEY"}
    assert secret_variables(dict.fromkeys({*secret, "PATH", "OPENAI_API_BASE", "KEYMAP"}, "x")) == secret
