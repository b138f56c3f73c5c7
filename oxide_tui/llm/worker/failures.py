"""Classifies litellm's exceptions as faults. Its own classes blur them, so the underlying causes decide."""

import ast
import json
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from litellm import exceptions

from oxide_tui.llm.model import Fault
from oxide_tui.llm.worker_process import Event

_BY_STATUS: dict[int, Fault] = {
    401: "key",
    402: "quota",
    404: "model",
    408: "server",
    413: "context",
    429: "rate",
}
# These overrule the status.
_LIMITS: dict[Fault, str] = {
    "quota": r"insufficient.(quota|balance|credit)|credit balance|quotaId\W+\w*PerDay",
    "oversized": r"request too large.{0,200}per min",
}
# For providers that answer 400 or 403 to everything.
_BY_WORDS: dict[Fault, str] = {
    "context": r"context (length|window|size)|prompt is too long|input token count.*exceeds",
    "key": r"(invalid|incorrect|missing).{0,12}(api.?key|credentials)"
    r"|api.?key.{0,12}(not valid|invalid|expired)",
    "model": r"(invalid|unknown) model|not a valid model|model.{0,80}(not found|not exist)",
    "reasoning": r"signature.{0,40}thinking|thinking.{0,40}(signature|block)|thought.signature"
    r"|encrypted.content|item.{0,80}\brs_",
    "effort": r"reasoning.effort|\beffort\b|support thinking|thinking.{0,40}not supported",
}
_NOT_CONNECTED = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ProxyError", "gaierror"}
_DISCONNECTED = {"RemoteProtocolError", "ReadError", "WriteError", "ServerDisconnectedError"}


class UnfinishedReply(Exception):
    """The provider answered, but not with a reply that can be used."""

    def __init__(self, fault: Fault, detail: str = "") -> None:
        self.failure = {"fault": fault, "detail": detail}


def classify(error: Exception) -> Event:
    causes = list(_causes(error, set()))
    for cause in causes:
        if isinstance(cause, UnfinishedReply):
            return cause.failure
    fault = _fault(error, causes)
    detail = "" if fault in ("cut", "timeout") else _detail(causes[-1] if fault == "network" else error)
    trace = "".join(traceback.format_exception(error)) if fault == "other" else ""
    return {"fault": fault, "detail": detail, "retry_after": _retry_after(causes), "trace": trace}


def _causes(error: BaseException, seen: set[int]) -> Iterator[BaseException]:
    if id(error) not in seen:
        seen.add(id(error))
        yield error
        for cause in (getattr(error, "original_exception", None), error.__cause__, error.__context__):
            if isinstance(cause, BaseException):
                yield from _causes(cause, seen)


def _fault(error: Exception, causes: list[BaseException]) -> Fault:
    # By name, since the routes use three HTTP libraries between them.
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    if kinds & _NOT_CONNECTED:
        return "network"
    if kinds & {"TimeoutException", "APITimeoutError", "TimeoutError"} and not _http_status(causes):
        return "timeout"
    if kinds & _DISCONNECTED or re.search("stream (ended )?(before|without)", str(error), re.IGNORECASE):
        return "cut"
    if "repeating the same chunk" in str(error):
        return "endless"
    for fault, words in _LIMITS.items():
        if re.search(words, _error_text(causes), re.IGNORECASE):
            return fault
    if re.search(r"tokens per min|rate_limit_exceeded", _error_text(causes)):
        return "rate"
    if "tool_use_failed" in _error_text(causes):
        return "garbled"
    if "ContextWindowExceededError" in kinds:
        return "context"
    status = _http_status(causes) or getattr(error, "status_code", 0)
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    for fault, words in _BY_WORDS.items():
        if re.search(words, str(error), re.IGNORECASE):
            return fault
    if isinstance(error, exceptions.APIConnectionError) and not _http_status(causes):
        return "other"  # litellm's wrapper for whatever it does not know
    return "server" if status >= 500 else "other"


def _error_text(causes: list[BaseException]) -> str:
    """Join the messages and bodies of all the causes. litellm's own message may leave out the body."""
    return " ".join(f"{cause} {getattr(cause, 'body', '')}" for cause in causes)


def _http_status(causes: list[BaseException]) -> int:
    """The status that the server really sent."""
    for cause in causes:
        if type(cause).__name__.endswith("HTTPStatusError"):
            return int(cause.response.status_code)  # type: ignore[attr-defined]
    return 0


def _detail(error: BaseException) -> str:
    """The server's own message, out of the layers that litellm wraps it in."""
    text = str(error).partition("Traceback (most recent call last)")[0]
    if body := re.search(r"""\bb'(?:[^'\\\n]|\\.)*'""", text):  # some routes print the body as bytes
        with suppress(SyntaxError, ValueError):
            text = ast.literal_eval(body[0]).decode()
    if quoted := re.search(r'"(?:message|error)": *("(?:[^"\\]|\\.)*")', text):
        with suppress(ValueError):
            return str(json.loads(quoted[1]))
        return quoted[1]
    return re.sub(r"^(?:[\w.]*(?:Error|Exception)(?::| -) *)+", "", text)


def _retry_after(causes: list[BaseException]) -> float | None:
    for cause in causes:
        response = getattr(cause, "response", None)
        for headers in (getattr(cause, "litellm_response_headers", None), getattr(response, "headers", None)):
            if headers and (value := headers.get("retry-after")):
                return _seconds(value)
    in_body = re.search(r"retryDelay\W+(\d+(?:\.\d+)?)s", _error_text(causes))  # Gemini's
    return float(in_body[1]) if in_body else None


def _seconds(value: str) -> float | None:
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
