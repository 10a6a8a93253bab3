"""One connection to one server, through the official SDK."""

import asyncio
import contextlib
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx2
import mcp_types as types
import msgspec
from mcp import Client, ConnectionClosedError, SessionNotFoundError, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError, UserAuth
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from catagent import __version__, limits
from catagent.errors import HostError
from catagent.mcp import commands, stderr
from catagent.mcp.signin import http_client
from catagent.storage.servers import Server, ServerTool
from catagent.types.results import ResultFile, ResultWithFiles
from catagent.util import jsontext
from catagent.util.aio import in_thread
from catagent.util.redaction import redact

T = TypeVar("T")

MOST_PAGES = 100
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cookie|credential", re.I)
SIGN_IN = "It wants a sign-in or a key. Add one on the options page."


class StaleError(Exception):
    """The server has forgotten the session, and did not run the call."""


class Connection:
    def __init__(self, server: Server, secrets: dict[str, str], auth: UserAuth | None, data: Path) -> None:
        self.version = server.updatetime
        self.ended = asyncio.Event()
        self._server = server
        self._secrets = secrets
        self._refused = False
        self._client: asyncio.Future[Client] = asyncio.Future()
        # The SDK's client must be entered and left by one task.
        self.task = asyncio.create_task(self._hold(auth, data))

    async def ready(self) -> Client:
        return await asyncio.shield(self._client)

    async def tools(self) -> tuple[ServerTool, ...]:
        client = await self.ready()
        found = await self._all(client.list_tools, "tools") if client.server_capabilities.tools else []
        return tuple(
            ServerTool(
                tool.name,
                tool.description or "",
                msgspec.Raw(msgspec.json.encode({"type": "object", "properties": {}, **tool.input_schema})),
                bool(tool.annotations and tool.annotations.read_only_hint),
            )
            for tool in found
        )

    async def others(self) -> dict[str, list[str]]:
        """The names of its resources and prompts, which are only shown."""
        client = await self.ready()
        able = client.server_capabilities
        resources = await self._all(client.list_resources, "resources") if able.resources else []
        prompts = await self._all(client.list_prompts, "prompts") if able.prompts else []
        return {"resources": [each.name for each in resources], "prompts": [each.name for each in prompts]}

    async def call(self, name: str, arguments: dict[str, Any]) -> ResultWithFiles:
        result = await self._guarded((await self.ready()).call_tool(name, arguments))
        texts, files = [], []
        for block in result.content:
            item = block.resource if isinstance(block, types.EmbeddedResource) else block
            if isinstance(item, types.TextContent | types.TextResourceContents):
                texts.append(item.text)
            elif isinstance(item, types.ResourceLink):
                texts.append(f"{item.name}: {item.uri}")
            else:
                data = item.blob if isinstance(item, types.BlobResourceContents) else item.data
                files.append(ResultFile(mimeType=item.mime_type, data=data))
        text = self._masked("\n".join(texts) or jsontext.encode(result.structured_content or {}))
        if result.is_error:
            raise HostError("tool_error", text)
        return ResultWithFiles(text, files)

    def failure(self, error: BaseException) -> HostError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, HostError):
            return error
        if self._refused or isinstance(error, AuthorizationRequiredError):
            return HostError("auth", SIGN_IN)
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            cause = "timeout"
        elif isinstance(error, ValidationError):
            cause = "its answer is not a valid MCP message"
        else:
            cause = str(error) or "the connection was lost"
        return HostError("tool_error", f"The server failed: {self._masked(cause)[:500].rstrip('.')}.")

    async def _all(self, page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        found, cursor = [], None
        for _ in range(MOST_PAGES):
            answer = await self._guarded(asyncio.wait_for(page(cursor=cursor), limits.MCP_SECONDS))
            found += getattr(answer, field)
            if not (cursor := answer.next_cursor):
                break
        return found

    async def _guarded(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except Exception as error:
            if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                self.ended.set()
            if isinstance(error, SessionNotFoundError):
                raise StaleError from error
            raise self.failure(error) from error

    async def _hold(self, auth: UserAuth | None, data: Path) -> None:
        about = types.Implementation(name="catagent", version=__version__)
        try:
            async with (
                asyncio.timeout(limits.MCP_SECONDS) as starting,
                self._transport(auth, data) as transport,
                Client(transport, client_info=about, validate_tool_results=False, cache=None) as client,
            ):
                starting.reschedule(None)
                self._client.set_result(client)
                await self.ended.wait()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(self.failure(error))
        finally:
            self.ended.set()
            self._client.cancel()

    @contextlib.asynccontextmanager
    async def _transport(self, auth: UserAuth | None, data: Path) -> AsyncIterator[Any]:
        server = self._server
        if server.url:
            async with http_client(server, self._secrets, auth) as client:
                client.event_hooks["response"].append(self._note_refusal)
                yield streamable_http_client(
                    server.url, http_client=client, max_sse_event_size=limits.FILE_BYTES
                )
            return
        folder = Path(server.cwd or Path.home())
        if not await in_thread(folder.is_dir):
            raise HostError("not_found", f'The working folder "{folder}" does not exist.')
        (program, *arguments), path = await commands.locate(
            server.command, self._secrets.get("PATH", server.path), folder
        )
        wanted = StdioServerParameters(
            command=program, args=arguments, env={**self._secrets, "PATH": path}, cwd=folder
        )
        reading, writing = os.pipe()
        log = in_thread(
            lambda: stderr.keep(reading, stderr.log_file(data, server.id), self._secrets.values())
        )
        log.add_done_callback(lambda _: self.ended.set())  # The pipe closes when the server ends.

        @contextlib.asynccontextmanager
        async def started() -> AsyncIterator[Any]:
            with os.fdopen(writing, "w") as errors:
                async with stdio_client(wanted, errors) as streams:
                    errors.close()
                    yield streams

        yield started()

    async def _note_refusal(self, response: httpx2.Response) -> None:
        self._refused = response.status_code == httpx2.codes.UNAUTHORIZED

    def _masked(self, text: str) -> str:
        """Other variables, such as a folder's path, may rightly appear in a tool's result."""
        return redact(text, (value for name, value in self._secrets.items() if _SECRET_NAME.search(name)))
