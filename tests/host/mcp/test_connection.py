"""Results, changing tool lists and the older SSE transport."""

import asyncio
import contextlib
import json

import pytest
from starlette.responses import Response

from catagent.errors import HostError
from catagent.mcp.connection import Connection, _combine
from catagent.storage.servers import Server
from support.changing_mcp_server import COMMAND, make_server, serving

ROWS = {"rows": [{"id": 1}, {"id": 2}]}


@pytest.mark.parametrize(
    ("texts", "structured", "expected"),
    [
        (["Found 2 rows."], ROWS, 'Found 2 rows.\n{"rows":[{"id":1},{"id":2}]}'),
        ([], {"a": 1}, '{"a":1}'),
        (["12 results"], {"a": 1, "b": 2}, '12 results\n{"a":1,"b":2}'),
        (["Long text"], {"text": "Long text", "lines": 1}, '{"text":"Long text","lines":1}'),
        ([json.dumps(ROWS, indent=2)], ROWS, None),
        ([f"Rows [2]:\n```json\n{json.dumps(ROWS)}\n```"], ROWS, None),
        (["3"], {"result": 3}, None),
        (["3"], {"result": "3"}, None),
        (['{"id": 1}', '{"id": 2}'], ROWS, None),
        (["Plain"], None, None),
    ],
)
def test_structured_content_reaches_the_model_once(texts, structured, expected):
    assert _combine(texts, structured) == (expected or "\n".join(texts))


@pytest.fixture
def connect(tmp_path):
    """Yields a connection, and a queue that gets the tools' names each time that they are listed."""

    @contextlib.asynccontextmanager
    async def connect(**settings):
        lists = asyncio.Queue()
        server = Server("s", "s", 0, 0, path="/bin", **settings)
        connection = Connection(
            server, {}, None, tmp_path, lambda tools: lists.put_nowait([t.name for t in tools])
        )
        try:
            async with asyncio.timeout(40):
                await connection.list_tools()
                yield connection, lists
        finally:
            connection.ended.set()
            await connection.task

    return connect


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http", "sse", "declared sse", "wrongly declared sse"])
def test_a_new_tool_is_noticed_on_every_transport(connect, transport):
    async def use(**settings):
        async with connect(**settings) as (connection, lists):
            assert await lists.get() == ["unlock", "arguments"]
            assert (await connection.call("unlock", {})).content == "Done"
            assert await lists.get() == ["unlock", "arguments", "unlocked"]

    if transport == "stdio":
        asyncio.run(use(command=tuple(COMMAND)))
        return
    server, speaks_sse = make_server(), transport in ("sse", "declared sse")
    with serving(server.sse_app() if speaks_sse else server.streamable_http_app()) as origin:
        asyncio.run(use(url=origin + ("/sse" if speaks_sse else "/mcp"), sse="declared" in transport))


def test_a_refused_sse_message_fails_the_call_and_ends_the_connection(connect):
    inner, refusing = make_server().sse_app(), []

    async def app(scope, receive, send):
        await (Response(status_code=500) if refusing and scope["type"] == "http" else inner)(
            scope, receive, send
        )

    async def use(url):
        async with connect(url=url, sse=True) as (connection, _):
            refusing.append(True)
            with pytest.raises(HostError, match="The server failed"):
                await connection.call("unlock", {})
            await connection.ended.wait()

    with serving(app) as origin:
        asyncio.run(use(f"{origin}/sse"))
