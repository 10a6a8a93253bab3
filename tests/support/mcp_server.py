"""An MCP server of the SDK's making. With "stdio" it runs there; `running` serves it over HTTP on loopback."""

import asyncio
import json
import os
import socket
import sys
import threading
from contextlib import contextmanager
from urllib.parse import parse_qs, urlencode

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

COMMAND = [sys.executable, __file__, "stdio"]


def make_server():
    server = MCPServer("test", log_level="CRITICAL")

    @server.tool()
    def add(a: int, b: int) -> str:
        """Adds"""
        return str(a + b)

    @server.tool(name="odd.name")
    def picture(size: int = 0):
        return ["x" * size or "A picture", Image(data=b"\x89PNG\r\n\x1a\n" + bytes(20), format="png")]

    @server.tool()
    def refuse() -> str:
        raise ToolError(f"No, {os.environ.get('API_KEY')} is wrong")

    @server.tool()
    def about() -> str:
        return json.dumps({"pid": os.getpid(), "names": sorted(os.environ)})

    @server.tool()
    def crash() -> str:
        print("Dying with", os.environ.get("API_KEY"), file=sys.stderr, flush=True)
        os._exit(1)

    @server.tool()
    async def hang() -> str:
        await asyncio.Future()

    server.resource("notes://one", name="note")(lambda: "A note")
    server.prompt(name="greeting")(lambda: "Hello")
    return server


class Gate:
    """Lets in the bearer of `token`, and is an OAuth server that gives it to anyone."""

    def __init__(self, app, origin, token):
        self.app, self.origin, self.token = app, origin, token
        self.grants = []

    async def __call__(self, scope, receive, send):
        answer = (
            await self._answer(Request(scope, receive)) if scope["type"] == "http" and self.token else None
        )
        await (answer or self.app)(scope, receive, send)

    async def _answer(self, request):
        origin, path, query = self.origin, request.url.path, request.query_params
        if path.startswith("/.well-known/oauth-protected-resource"):
            return JSONResponse({"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        if path.startswith("/.well-known/"):
            endpoints = {
                f"{name}_endpoint": f"{origin}/{name}" for name in ("authorization", "token", "registration")
            }
            abilities = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return JSONResponse(
                {
                    "issuer": origin,
                    **endpoints,
                    **abilities,
                    "token_endpoint_auth_methods_supported": ["none"],
                }
            )
        if path == "/registration":
            return JSONResponse({**await request.json(), "client_id": "client"}, 201)
        if path == "/authorization":
            return RedirectResponse(
                f"{query['redirect_uri']}?{urlencode({'code': 'code', 'state': query['state']})}"
            )
        if path == "/token":
            self.grants += parse_qs((await request.body()).decode())["grant_type"]
            return JSONResponse(
                {"access_token": self.token, "token_type": "Bearer", "refresh_token": "refresh-secret"}
            )
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return Response(status_code=401, headers={"www-authenticate": 'Bearer error="invalid_token"'})
        return None


@contextmanager
def running(token=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        gate = Gate(
            make_server().streamable_http_app(), f"http://127.0.0.1:{listener.getsockname()[1]}", token
        )
        gate.url = f"{gate.origin}/mcp"
        server = uvicorn.Server(uvicorn.Config(gate, log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield gate
        finally:
            server.should_exit = True
            thread.join(10)


if __name__ == "__main__":
    print("Some servers print a banner here.", flush=True)
    make_server().run()
    threading.Event().wait()  # And some do not end when their input does.
