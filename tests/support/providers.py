"""A loopback server that speaks the OpenAI, Anthropic, Gemini and Ollama streaming formats.

    with ProviderServer() as server:
        server.script("main", Answer(calls=[("read_file", {"path": "a.py"})]), Answer("Read it."))
        run(["oxide", "run", "--model", "openai/main", "..."], env=os.environ | server.environment())
        assert server.heard("main")[-1].body["messages"][-1]["role"] == "tool"

A model is scripted by its bare name. Each request takes steps up to the first `Answer`; a callable on the
way is run while the model "thinks". With no step left, the answer is `defaults[model]`, or else `default`.
"""

import itertools
import json
import re
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from tests.support import provider_rules
from tests.support.provider_rules import SIGNATURE

KEY = "loopback-key-0123456789"
INPUT_TOKENS, CACHED_TOKENS, OUTPUT_TOKENS = 120, 100, 12


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: Sequence[tuple[str, dict]] = ()
    thought: str = ""
    status: int = 200  # any other sends `text` as the error's message
    headers: Mapping[str, str] = field(default_factory=dict)
    truncated: bool = False  # finish as if at the output limit
    cut: bool = False  # close the connection before the finish reason
    stall: bool = False  # go silent before the finish reason, until the client hangs up
    finish: str = ""  # the finish reason, in place of the usual one
    error: Mapping = field(default_factory=dict)  # more fields of the error
    events: Sequence[dict] = ()  # sent as they are, in place of all else
    signature: str = SIGNATURE
    pieces: int = 2  # how many chunks `text` is streamed in, on the OpenAI route
    input_tokens: int = INPUT_TOKENS  # as reported on the OpenAI route


@dataclass(frozen=True)
class Request:
    route: str
    model: str
    headers: dict[str, str]  # names in lower case
    body: dict
    hung_up: threading.Event = field(default_factory=threading.Event)  # on a stalled answer


class ProviderServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, default="Done."):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.default = Answer(default) if isinstance(default, str) else default
        self.defaults = {}
        self.steps = defaultdict(list)
        self.requests = []
        self.strict = False  # whether to reject what the provider would
        self.call_numbers = itertools.count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self):
        """The variables that point all four routes here."""
        return {
            "OPENAI_API_BASE": f"{self.url}/v1",
            "ANTHROPIC_API_BASE": self.url,
            "GEMINI_API_BASE": f"{self.url}/v1beta",
            "OLLAMA_API_BASE": self.url,
        } | dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), KEY)

    def script(self, model, *steps):
        self.steps[model].extend(steps)

    def heard(self, model):
        return [request for request in self.requests if request.model == model]

    def answer(self, request):
        self.requests.append(request)
        if self.strict and (objection := provider_rules.objection(request)):
            return Answer(objection, status=400)
        steps = self.steps[request.model]
        while steps:
            if isinstance(step := steps.pop(0), Answer):
                return step
            step()
        return self.defaults.get(request.model, self.default)

    def handle_error(self, request, client_address):
        """Clients hang up mid-answer on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        route = next((name for name, (path, _) in _ROUTES.items() if path in self.path), None)
        if route is None:
            return self._refuse("openai", Answer(f"Nothing at {self.path}", status=404))
        model = body.get("model") or re.search(r"/models/([^:]+):", self.path)[1]
        request = Request(route, model, {name.lower(): value for name, value in self.headers.items()}, body)
        answer = self.server.answer(request)
        if answer.status != 200:
            return self._refuse(route, answer)
        if route == "anthropic":
            answer = replace(answer, signature=provider_rules.bound_signature(body, len(body["messages"])))
        calls = [(next(self.server.call_numbers), name, arguments) for name, arguments in answer.calls]
        if route == "openai" and not body.get("stream"):
            self._begin(answer, "application/json")
            return self.wfile.write(json.dumps(_openai_whole(model, answer)).encode())
        content, ending = _ROUTES[route][1](model, answer, calls)
        if answer.events:
            content, ending = [*map(_data, answer.events)], []
        self._begin(answer, "application/x-ndjson" if route == "ollama" else "text/event-stream")
        for line in content if answer.cut or answer.stall else content + ending:
            self.wfile.write(line.encode())
        if answer.stall:
            try:
                self.rfile.read(1)
            finally:
                request.hung_up.set()
        return None

    def _begin(self, answer, content_type):
        self.send_response(answer.status)
        for name, value in {"Content-Type": content_type, **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def _refuse(self, route, answer):
        error = (
            answer.text
            if route == "ollama"
            else {"message": answer.text, "code": answer.status, **answer.error}
        )
        self._begin(answer, "application/json")
        self.wfile.write(json.dumps({"error": error}).encode())

    def log_message(self, *_):
        pass


def _pieces(text, count=2):
    cuts = [len(text) * number // count for number in range(count + 1)]
    return [text[start:end] for start, end in itertools.pairwise(cuts) if start < end]


def _data(event):
    return f"data: {json.dumps(event)}\n\n"


def _openai(model, answer, calls):
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": model}

    def chunk(finish=None, **delta):
        return _data(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    content = [chunk(role="assistant", content="")]
    content += [chunk(reasoning_content=part, reasoning=part) for part in _pieces(answer.thought)]
    content += [chunk(content=part) for part in _pieces(answer.text, answer.pieces)]
    for index, (number, name, arguments) in enumerate(calls):
        opening = {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": ""}}
        pieces = [{"function": {"arguments": part}} for part in _pieces(json.dumps(arguments))]
        content += [chunk(tool_calls=[{"index": index} | piece]) for piece in (opening, *pieces)]
    usage = {"prompt_tokens": answer.input_tokens, "completion_tokens": OUTPUT_TOKENS}
    cached = {"prompt_tokens_details": {"cached_tokens": CACHED_TOKENS}}
    return content, [
        chunk(answer.finish or ("length" if answer.truncated else "tool_calls" if calls else "stop")),
        _data(head | {"choices": [], "usage": usage | cached | {"total_tokens": sum(usage.values())}}),
        "data: [DONE]\n\n",
    ]


def _openai_whole(model, answer):
    """The text alone, for a client that does not stream."""
    choice = {"index": 0, "message": {"role": "assistant", "content": answer.text}, "finish_reason": "stop"}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [choice],
    }


def _responses(model, answer, calls):
    """OpenAI's other format, which litellm chooses for some of its models."""

    def event(kind, **fields):
        return f"event: response.{kind}\n" + _data({"type": f"response.{kind}", **fields})

    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model}
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    content = [event("created", response=head | {"status": "in_progress", "output": []})]
    content += [event("output_text.delta", delta=part, **place) for part in _pieces(answer.text)]
    text = {"type": "output_text", "text": answer.text, "annotations": []}
    output = [
        {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}
    ]
    if answer.text:
        content.insert(1, event("output_item.added", output_index=0, item=output[0] | {"content": []}))
        content.append(event("output_item.done", output_index=0, item=output[0]))
    for index, (number, name, arguments) in enumerate(calls, start=1):
        item = {"type": "function_call", "id": f"fc_{number}", "call_id": f"call_{number}", "name": name}
        if "." in name:
            item["namespace"], item["name"] = name.split(".")
        if isinstance(arguments, str):  # a tool that takes free text
            output.append(item | {"type": "custom_tool_call", "input": arguments})
        else:
            output.append(item | {"arguments": (written := json.dumps(arguments))})
            content += [
                event("output_item.added", output_index=index, item=item | {"arguments": ""}),
                event("function_call_arguments.delta", output_index=index, item_id=item["id"], delta=written),
            ]
        content.append(event("output_item.done", output_index=index, item=output[-1]))
    if answer.thought:
        summary = [{"type": "summary_text", "text": answer.thought}]
        output.insert(
            0, {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE}
        )
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["input_tokens_details"] = {"cached_tokens": CACHED_TOKENS}
    whole = head | {"output": output, "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}}
    status = "incomplete" if answer.truncated or answer.finish else "completed"
    why = {"reason": answer.finish or "max_output_tokens"} if status == "incomplete" else None
    return content, [event(status, response=whole | {"status": status, "incomplete_details": why})]


def _anthropic(model, answer, calls):
    def event(kind, **fields):
        return f"event: {kind}\n" + _data({"type": kind, **fields})

    def deltas(kind, key, text):
        return [{"type": f"{kind}_delta", key: part} for part in _pieces(text)]

    blocks = []
    if answer.thought:
        signed = {"type": "signature_delta", "signature": answer.signature}
        thinking = [*deltas("thinking", "thinking", answer.thought), signed]
        blocks.append(({"type": "thinking", "thinking": ""}, thinking))
    if answer.text:
        blocks.append(({"type": "text", "text": ""}, deltas("text", "text", answer.text)))
    for number, name, arguments in calls:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        blocks.append((block, deltas("input_json", "partial_json", json.dumps(arguments))))
    # Claude Code joins messages that share an id.
    message = {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
    }
    usage = {
        "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
        "cache_read_input_tokens": CACHED_TOKENS,
        "output_tokens": 1,
    }
    content = [event("message_start", message=message | {"usage": usage})]
    for index, (block, pieces) in enumerate(blocks):
        content.append(event("content_block_start", index=index, content_block=block))
        content += [event("content_block_delta", index=index, delta=piece) for piece in pieces]
        content.append(event("content_block_stop", index=index))
    finish = "max_tokens" if answer.truncated else "tool_use" if calls else "end_turn"
    return content, [
        event(
            "message_delta",
            delta={"stop_reason": answer.finish or finish},
            usage={"output_tokens": OUTPUT_TOKENS},
        ),
        event("message_stop"),
    ]


def _gemini(model, answer, calls):
    def candidate(parts, **fields):
        return {"candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **fields}]}

    parts = [{"text": part, "thought": True} for part in _pieces(answer.thought)]
    parts += [{"text": part} for part in _pieces(answer.text)]
    parts += [
        {"functionCall": {"name": name, "args": arguments}, "thoughtSignature": SIGNATURE}
        for _, name, arguments in calls
    ]
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "cachedContentTokenCount": CACHED_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    last = candidate(
        [{"text": ""}], finishReason=answer.finish or ("MAX_TOKENS" if answer.truncated else "STOP")
    )
    return [_data(candidate([part])) for part in parts], [_data(last | {"usageMetadata": usage})]


def _ollama(model, answer, calls):
    def line(message, **fields):
        head = {"model": model, "created_at": "2026-01-01T00:00:00Z", "done": False}
        return json.dumps(head | {"message": {"role": "assistant", "content": ""} | message} | fields) + "\n"

    content = [line({"thinking": part}) for part in _pieces(answer.thought)]
    content += [line({"content": part}) for part in _pieces(answer.text)]
    content += [
        line({"tool_calls": [{"function": {"index": index, "name": name, "arguments": arguments}}]})
        for index, (_, name, arguments) in enumerate(calls)
    ]
    finish = answer.finish or ("length" if answer.truncated else "stop")
    return content, [
        line({}, done=True, done_reason=finish, prompt_eval_count=INPUT_TOKENS, eval_count=OUTPUT_TOKENS)
    ]


_ROUTES = {
    "openai": ("/chat/completions", _openai),
    "responses": ("/responses", _responses),
    "anthropic": ("/v1/messages", _anthropic),
    "gemini": (":streamGenerateContent", _gemini),
    "ollama": ("/api/chat", _ollama),
}
