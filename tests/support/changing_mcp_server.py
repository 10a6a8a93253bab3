"""An MCP server whose tools change. It runs on stdio, or `serving` serves it on loopback."""

import socket
import sys
import threading
from contextlib import contextmanager

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

COMMAND = [sys.executable, __file__]


def make_server():
    server = MCPServer("test", log_level="CRITICAL")

    @server.tool()
    async def unlock(context: Context) -> str:
        server.tool(name="unlocked")(lambda: "Inside")
        await context.notify_tools_changed()
        await context.session.send_tool_list_changed()
        return "Done"

    @server.tool()
    def arguments() -> str:
        print(sys.argv[1:], file=sys.stderr, flush=True)
        return f"{sys.argv[1:]} {[len(word) for word in sys.argv[1:]]}"

    return server


@contextmanager
def serving(app):
    """Serve an ASGI app, and yield its origin."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0.1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)


if __name__ == "__main__":
    make_server().run()
