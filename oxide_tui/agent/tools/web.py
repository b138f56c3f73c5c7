"""One request for a page, and that page as text."""

import asyncio
import time
from contextlib import suppress

import httpx
from bs4 import BeautifulSoup, UnicodeDammit
from markdownify import MarkdownConverter
from msgspec import Struct

from oxide_tui import __version__
from oxide_tui.agent.errors import ToolError
from oxide_tui.base.text import one_line

SECONDS = 30.0
MOST_BYTES = 2_000_000
_HEADERS = {
    "User-Agent": f"OpenOxide/{__version__}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip",  # the others can swell a single chunk past any memory
}
_TEXT_KINDS = ("text/", "json", "xml", "javascript", "yaml", "toml")
_UNSEEN = ("script", "style", "noscript", "template", "svg", "iframe", "nav")


class WebPage(Struct, frozen=True):
    status: int
    redirect: str
    kind: str
    encoding: str | None
    body: bytes
    seconds: float

    @property
    def is_cut(self) -> bool:
        return len(self.body) > MOST_BYTES


def address(given: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse a URL into the form that will be sent, so that the user and the rules judge the real request."""
    with suppress(httpx.InvalidURL, ValueError):
        url = base.join(given) if base else httpx.URL(given.strip())
        if url.scheme in ("http", "https") and url.host and not url.userinfo and (url.port or 0) < 65536:
            return url.copy_with(fragment=None)
    problem = f"`{one_line(given, 200)}` is not an http or https address, or holds a user name."
    raise ToolError(f"{'The page redirects, but ' if base else ''}{problem}", "bad address")


async def get(url: httpx.URL, seconds: float) -> WebPage:
    """Fetch a page, without following redirects."""
    began, body = time.monotonic(), bytearray()
    try:
        client = await asyncio.to_thread(httpx.AsyncClient, headers=_HEADERS, timeout=None)
        async with asyncio.timeout(seconds), client, client.stream("GET", url) as response:
            kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
            redirect = response.headers["location"] if response.has_redirect_location else ""
            if not redirect:
                _check_is_text(url, kind, response.headers.get("content-encoding", "").lower())
                async for chunk in response.aiter_bytes():
                    body += chunk[: MOST_BYTES + 1 - len(body)]
                    if len(body) > MOST_BYTES:
                        break
    except TimeoutError:
        raise ToolError(f"{url} did not arrive within {SECONDS:g} s.", "timed out") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, ImportError) as error:  # the last: a SOCKS proxy
        cause = one_line(str(error), 200).rstrip(".") or type(error).__name__
        raise ToolError(f"Cannot fetch {url}: {cause}.", "unreachable") from error
    took = time.monotonic() - began
    return WebPage(response.status_code, redirect, kind, response.charset_encoding, bytes(body), took)


def _check_is_text(url: httpx.URL, kind: str, packing: str) -> None:
    if kind and not any(sign in kind for sign in _TEXT_KINDS):
        raise ToolError(f"{url} is {one_line(kind, 80)}, not text.", "not text")
    if packing not in ("", "identity", "gzip"):
        raise ToolError(f"{url} is packed as {one_line(packing, 80)}, which was not asked for.", "not text")


def as_text(page: WebPage, url: httpx.URL) -> str:
    """Decode a page, and convert it to Markdown if it is HTML. Blocks."""
    body = page.body[:MOST_BYTES]
    is_html = "html" in page.kind or (not page.kind and b"<html" in body[:1000].lower())
    if page.is_cut:  # perhaps within a character
        body = body.rstrip(bytes(range(128, 256))) or body
    known = [page.encoding] if page.encoding else []
    text = UnicodeDammit(body, known, is_html=is_html, user_encodings=["utf-8"]).unicode_markup or ""
    if "\0" in text:
        raise ToolError(f"{url} is binary data, not text.", "not text")
    return _markdown(text, url) if is_html and "<" in text else text


def _markdown(html: str, url: httpx.URL) -> str:
    soup = BeautifulSoup(html, "html.parser")
    for tag in soup.find_all(_UNSEEN):
        tag.extract()
    for link in soup.find_all("a", href=True):
        with suppress(httpx.InvalidURL, ValueError):
            link["href"] = str(url.join(str(link["href"])))
    for image in soup.find_all("img"):
        image.replace_with(str(image.get("alt", "")))
    try:
        converter = MarkdownConverter(heading_style="atx", escape_underscores=False, escape_asterisks=False)
        return str(converter.convert_soup(soup)).strip()
    except RecursionError:
        return soup.get_text("\n", strip=True)
