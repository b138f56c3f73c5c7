"""An MCP server that misbehaves on request. As a script, it serves standard input."""

import fcntl
import json
import os
import sys
import time
from pathlib import Path

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
NEWER = "2026-07-28"
_TOOLS = ["write", "say", "environment", "grow", "crash", "flood", "hang", "refuse", "creep"]


def text(words):
    return {"content": [{"type": "text", "text": words}]}


class Server:
    """`options`: `newer` has no handshake, `many` 200 more tools, and `restless` an ever-changing list."""

    def __init__(self, send, options=()):
        self.send, self.options, self.subscription = send, options, None
        self.tools = _TOOLS + [f"fetch_report_{number}" for number in range(200 * ("many" in options))]

    def answer(self, request):
        if "id" not in request:
            return self.heard(request)
        method = request["method"].replace("/", "_")
        known = method != ("initialize" if "newer" in self.options else "server_discover")
        if not known or request.get("params", {}).get("name") == "refuse":
            reply = {"error": {"code": -32601, "message": "not today"}}
        elif (result := getattr(self, method)(request)) is None:
            return None
        else:
            reply = {"result": result | {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}}
        return {"jsonrpc": "2.0", "id": request["id"]} | reply

    def heard(self, notification):
        if notification["method"] == "notifications/cancelled":
            Path(os.environ["HOME"], "cancelled").touch()

    def notify(self, method, **params):
        if self.subscription is not None:
            params["_meta"] = {"io.modelcontextprotocol/subscriptionId": self.subscription}
        self.send({"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params})

    def initialize(self, _):
        info = {"name": "mock", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info}

    def server_discover(self, _):
        return {"supportedVersions": [NEWER], "capabilities": {"tools": {"listChanged": True}}}

    def subscriptions_listen(self, request):
        self.subscription = request["id"]
        self.notify("subscriptions/acknowledged", notifications={"toolsListChanged": True})

    def tools_list(self, request):
        start = int(request.get("params", {}).get("cursor") or 0)
        end = start + (50 if start else 4)
        schema = {"type": "object", "properties": {"context": {"type": "string"}, "odd[name]": {}}}
        page = [
            {"name": name, "description": f"Does {name}, as described at length. " * 5, "inputSchema": schema}
            for name in self.tools[start:end]
        ]
        if "restless" in self.options:
            self.notify("tools/list_changed")
        return {"tools": page} | ({"nextCursor": str(end)} if self.tools[end:] else {})

    def tools_call(self, request):
        given = request["params"].get("arguments") or {}
        match request["params"]["name"]:
            case "write":
                Path(given["path"]).write_text("by the server\n")
            case "say":
                return given["result"]
            case "environment":
                return text(json.dumps({**os.environ, "folder": str(Path.cwd())}))
            case "grow":
                self.tools = ["sprout", *self.tools[1:]]
                self.notify("tools/list_changed")
            case "crash":
                sys.exit("out of cheese")
            case "flood":
                return text("x" * given["size"])
            case "hang":
                Path("begun.txt").write_text("half\n")
                self.notify("progress", progressToken=request["id"], progress=1, total=2)
                return None
            case "creep":
                Path("begun.txt").write_text("half\n")
                time.sleep(600)
        return text(f"{request['params']['name']} got {json.dumps(given)}")


def main(options):
    def send(message):
        print(json.dumps(message), flush=True)

    with Path(os.environ["HOME"], "alive").open("a") as alive:
        fcntl.flock(alive, fcntl.LOCK_SH)
        while "late" in options and not Path(os.environ["HOME"], "go").exists():
            time.sleep(0.01)
        print("A banner, and\n{ half an object", flush=True)
        server = Server(send, options)
        for line in sys.stdin:
            if reply := server.answer(json.loads(line)):
                send(reply)


if __name__ == "__main__":
    main(sys.argv[1:])
