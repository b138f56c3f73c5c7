import asyncio
import gzip

import pytest
from msgspec.structs import replace

from oxide_tui.agent.protocol import ApprovalAnswer
from oxide_tui.agent.tools import web

HTML = "Content-Type: text/html"


@pytest.fixture
async def serve(host, monkeypatch):
    """Start a loopback server of `pages`, each a status, a header and a body. Other paths hang."""
    monkeypatch.setenv("no_proxy", "*")
    host.answers["fetch"] = ApprovalAnswer("once")
    servers = []

    async def serve(pages):
        async def answer(reader, writer):
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            serve.visits.append(path)
            if path in pages:
                status, header, body = pages[path]
                writer.write(f"HTTP/1.0 {status} X\r\n{header}\r\n\r\n".encode() + body)
            else:
                await reader.read()
            writer.close()

        servers.append(await asyncio.start_server(answer, "127.0.0.1", 0))
        return f"http://127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}"

    serve.visits = []
    yield serve
    for server in servers:
        server.close()


async def test_a_page_comes_as_markdown_and_only_with_leave(host, use, serve):
    body = '<meta charset="latin-1"><h1>Café</h1><script>noise()</script><a href="b">my_link</a>'
    site = await serve({"/a": (200, HTML, body.encode("latin-1"))})
    assert (await use("fetch_url", url=f"{site}/a")).endswith(f"\n# Café\n\n[my_link]({site}/b)")
    host.answers["fetch"] = ApprovalAnswer("no")
    assert "denied" in await use("fetch_url", url=f"{site}/a") and serve.visits == ["/a"]


async def test_a_redirect_asks_again_when_it_leaves_the_host_and_obeys_deny_rules(host, use, serve):
    other = await serve({"/c": (302, "Location: /secret", b"")})
    site = await serve({"/a": (302, "Location: /b", b""), "/b": (301, f"Location: {other}/c", b"")})
    rules = replace(host.settings.permissions, deny=(f"fetch_url({other}/secret)",))
    host.settings = replace(host.settings, permissions=rules)
    assert "forbids" in await use("fetch_url", url=f"{site}/a") and serve.visits == ["/a", "/b", "/c"]
    assert [each.subject for each in host.asked] == [f"{site}/a", f"{other}/c"]
    host.settings = replace(host.settings, permissions=replace(rules, ask=(f"fetch_url({site}/b)",)))
    await use("fetch_url", url=f"{site}/a")
    assert [each.subject for each in host.asked[2:]] == [f"{site}/a", f"{site}/b", f"{other}/c"]


async def test_what_is_no_page_or_has_no_end_is_refused_or_cut(use, serve, monkeypatch):
    site = await serve(
        {
            "/big": (200, "Content-Encoding: gzip", gzip.compress(b"x" * 5_000_000)),
            "/image": (200, "Content-Type: image/png", b"\x89PNG"),
            "/loop": (302, "Location: /loop", b""),
            "/file": (302, "Location: file:///nothing", b""),
            "/deep": (404, HTML, b"<div>" * 1000 + b"deep"),
        }
    )
    expected = {"big": "of 2000000. Continue with offset=50000", "image": "not text", "loop": "more than 10"}
    for path, words in (expected | {"file": "not an http", "deep": "404.]\ndeep"}).items():
        assert words in await use("fetch_url", url=f"{site}/{path}")
    monkeypatch.setattr(web, "SECONDS", 0.05)
    assert "did not arrive" in await use("fetch_url", url=f"{site}/silent")
