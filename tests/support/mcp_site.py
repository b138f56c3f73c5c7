"""The mock MCP server on a loopback port, where it can also be its own OAuth server."""

import json
import threading
from base64 import urlsafe_b64encode
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support.mcp_server import Server


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.mcp = Server(lambda _: None)
        self.session, self.status = "first", 200
        self.token = None  # with one, it answers nobody else
        self.headers, self.grants, self.revoked = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that hangs up on a flood is no fault."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body=None, **headers):
        data = b"" if body is None else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        site, (_, _, path, query, _) = self.server, urlsplit(self.path)
        if path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, {"resource": site.url, "authorization_servers": [site.origin]})
        elif path == "/.well-known/oauth-authorization-server":
            ends = {
                "authorization": "authorize",
                "token": "token",
                "registration": "register",
                "revocation": "revoke",
            }
            facts = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            facts |= {f"{name}_endpoint": f"{site.origin}/{path}" for name, path in ends.items()}
            self.reply(200, facts | {"issuer": site.origin})
        elif path == "/authorize":
            asked = dict(parse_qsl(query))
            back = urlencode({"code": asked["code_challenge"], "state": asked["state"]})
            self.reply(302, Location=f"{asked['redirect_uri']}?{back}")
        else:
            self.reply(405)

    def do_DELETE(self):
        self.reply(200)

    def do_POST(self):
        site, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        if self.path == "/register":
            self.reply(201, json.loads(body) | {"client_id": "a-client"})
        elif self.path == "/token":
            self.grant(dict(parse_qsl(body)))
        elif self.path == "/revoke":
            site.revoked.append(dict(parse_qsl(body))["token"])
            self.reply(200)
        elif site.token and self.headers["Authorization"] != f"Bearer {site.token}":
            self.reply(401, WWW_Authenticate="Bearer")
        elif self.headers["Mcp-Session-Id"] not in (None, site.session):
            self.reply(404)
        else:
            site.headers.append(self.headers)
            answer = site.mcp.answer(json.loads(body)) if site.status == 200 else None
            self.reply(
                202 if site.status == 200 and not answer else site.status, answer, Mcp_Session_Id=site.session
            )

    def grant(self, asked):
        proof = (
            urlsafe_b64encode(sha256(asked.get("code_verifier", "").encode()).digest()).decode().rstrip("=")
        )
        if asked.get("code") != proof and asked.get("refresh_token") != "lasting-secret":
            self.reply(400, {"error": "invalid_grant"})
            return
        self.server.grants.append(asked["grant_type"])
        tokens = {"access_token": self.server.token, "refresh_token": "lasting-secret"}
        self.reply(200, tokens | {"token_type": "Bearer", "expires_in": 3600})
