import asyncio
import re
from urllib.request import urlopen

import keyring
import pytest
from keyring.backend import KeyringBackend
from keyring.backends import fail

from oxide_tui.config.mcp_files import store
from oxide_tui.errors import OxideError
from tests.support.mcp import calling, names, results


@pytest.fixture
def ring():
    class Ring(KeyringBackend):
        priority = 0  # so that keyring never picks it by itself

        def get_password(self, _, name):
            return stored.get(name)

        def set_password(self, _, name, value):
            stored[name] = value

        def delete_password(self, _, name):
            del stored[name]

    stored, backend = {}, Ring()
    backend.priority = 5
    keyring.set_keyring(backend)
    yield stored
    keyring.set_keyring(fail.Keyring())


async def test_headers_come_from_variables_and_faults_cost_one_call(chat, site, monkeypatch):
    def then(**changes):
        return lambda: vars(site).update(changes), calling("grow")

    monkeypatch.setenv("TEAM", "otters")
    store("mock", {"type": "http", "url": site.url, "headers": {"X-Team": "the ${TEAM}"}})
    await chat.turn(
        *then(session="restarted"),
        calling("flood", size=17_000_000),
        *then(status=503),
        *then(status=200),
    )
    restarted, flood, refused, again = results(chat)
    assert (
        "grow got" in restarted and "over 16 MB" in flood and "status 503" in refused and "grow got" in again
    )
    assert {headers["X-Team"] for headers in site.headers} == {"the otters"}


async def test_a_sign_in_is_kept_in_the_keyring_renewed_and_revoked(chat, site, ring, tmp_path, monkeypatch):
    def visit(words):
        visits.append(asyncio.create_task(asyncio.to_thread(urlopen, re.search(r"http\S+", words)[0])))

    monkeypatch.setenv("BROWSER", "true")
    site.token, visits, servers = "first-secret", [], chat.workspace.servers
    store("mock", {"url": site.url})
    await chat.turn()
    assert "oxide mcp login mock" in chat.notices and not names(chat) and not ring
    await servers.sign_in("mock", visit)
    (await visits[0]).close()
    site.token = "second-secret"
    await chat.turn(calling("grow"))
    assert "grow got" in results(chat)[0] and site.grants == ["authorization_code", "refresh_token"]
    assert "second-secret" in str(ring)
    assert not any(
        b"-secret" in file.read_bytes() for file in (tmp_path / "oxide-home").rglob("*") if file.is_file()
    )
    await servers.sign_out("mock")
    assert "lasting-secret" in site.revoked and "-secret" not in str(ring)


async def test_with_no_keyring_no_browser_opens(chat, site):
    store("mock", {"url": site.url})
    with pytest.raises(OxideError, match=r"no system keyring.*header"):
        await chat.workspace.servers.sign_in("mock", pytest.fail)
