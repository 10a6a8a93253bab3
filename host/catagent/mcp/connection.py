"""A connection to one MCP server, made with the official SDK."""

import asyncio
import contextlib
import os
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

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
from catagent.net.addresses import describe_tls_failure
from catagent.storage.servers import Server, ServerTool
from catagent.types.results import ResultFile, ResultWithFiles
from catagent.util import jsontext
from catagent.util.aio import in_thread
from catagent.util.redaction import redact

T = TypeVar("T")

MAX_PAGES = 100
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cookie|credential", re.I)
# The errors that the SDK makes up when the server sent no JSON-RPC error. They have no types of their own.
_SDK_NOT_MCP = re.compile("Failed to parse (JSON response|SSE message)|Unexpected content type")
_SDK_HTTP_ERROR = re.compile("Not Found|Server returned an error response|Redirect to .*")
AUTH_NEEDED = (
    "The server wants a sign-in or a key. Sign in on the options page, or check its Authorization header."
)


class SessionExpiredError(Exception):
    """The server no longer knows the session. It did not run the call, so the call can be repeated."""


class Connection:
    def __init__(
        self, server: Server, secrets: dict[str, str], auth: UserAuth | None, data_folder: Path
    ) -> None:
        self.version = server.updatetime
        self.ended = asyncio.Event()
        self._server = server
        self._secrets = secrets
        self._http_status = 0
        """The status of the latest HTTP response. The SDK leaves it out of its errors."""
        self._client: asyncio.Future[Client] = asyncio.Future()
        # The SDK's client must be opened and closed by the same task.
        self.task = asyncio.create_task(self._run(auth, data_folder))

    async def ready(self) -> Client:
        return await asyncio.shield(self._client)

    async def tools(self) -> tuple[ServerTool, ...]:
        client = await self.ready()
        found = await self._list_all(client.list_tools, "tools") if client.server_capabilities.tools else []
        return tuple(
            ServerTool(
                tool.name,
                tool.description or "",
                msgspec.Raw(msgspec.json.encode({"type": "object", "properties": {}, **tool.input_schema})),
                bool(tool.annotations and tool.annotations.read_only_hint),
            )
            for tool in found
        )

    async def resources_and_prompts(self) -> dict[str, list[str]]:
        """List the names of the server's resources and prompts. They are shown to the user, but not used."""
        client = await self.ready()
        capabilities = client.server_capabilities
        resources = await self._list_all(client.list_resources, "resources") if capabilities.resources else []
        prompts = await self._list_all(client.list_prompts, "prompts") if capabilities.prompts else []
        return {"resources": [each.name for each in resources], "prompts": [each.name for each in prompts]}

    async def call(self, name: str, arguments: dict[str, Any]) -> ResultWithFiles:
        result = await self._translate_errors((await self.ready()).call_tool(name, arguments))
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
        text = self._redact("\n".join(texts) or jsontext.encode(result.structured_content or {}))
        if result.is_error:
            raise HostError("tool_error", text)
        return ResultWithFiles(text, files)

    def _to_host_error(self, error: BaseException) -> HostError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, HostError):
            return error
        if self._http_status == httpx2.codes.UNAUTHORIZED or isinstance(error, AuthorizationRequiredError):
            return HostError("auth", AUTH_NEEDED)
        return HostError("tool_error", self._describe_failure(error))

    def _describe_failure(self, error: BaseException) -> str:
        host = urlsplit(self._server.url).netloc.rpartition("@")[2]
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            return "The server failed to answer before the timeout. Try again, or check that it is working."
        if isinstance(error, httpx2.ProxyError):
            return f"Cannot connect to {host} through the proxy. Check the proxy's address and password."
        if isinstance(error, httpx2.ConnectError):
            if tls_error := _find_tls_error(error):
                return describe_tls_failure(host, tls_error)
            return f"The server failed to answer at {host}. Check its URL, and that it is running."
        if isinstance(error, ConnectionClosedError | httpx2.TransportError) or not str(error):
            if self._server.url:
                return "The server failed: it closed the connection without answering. Try again."
            return "The server failed: its process ended. Check its command and its log."
        if isinstance(error, ValidationError) or _SDK_NOT_MCP.match(str(error)):
            setting = "URL" if self._server.url else "command"
            return f"The server failed: its answer is not a valid MCP message. Check its {setting}."
        if _SDK_HTTP_ERROR.fullmatch(str(error)) and self._http_status >= 300:
            return f"The server failed with HTTP {self._http_status}. {_advice_for_status(self._http_status)}"
        # What remains is mostly the server's own error message.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return f"The server failed: {self._redact(cause)[:500].rstrip('.')}."

    async def _list_all(self, fetch_page: Callable[..., Awaitable[Any]], field: str) -> list[Any]:
        found, cursor = [], None
        for _ in range(MAX_PAGES):
            answer = await self._translate_errors(
                asyncio.wait_for(fetch_page(cursor=cursor), limits.MCP_SECONDS)
            )
            found += getattr(answer, field)
            if not (cursor := answer.next_cursor):
                break
        return found

    async def _translate_errors(self, work: Awaitable[T]) -> T:
        try:
            return await work
        except Exception as error:
            if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                self.ended.set()
            if isinstance(error, SessionNotFoundError):
                raise SessionExpiredError from error
            raise self._to_host_error(error) from error

    async def _run(self, auth: UserAuth | None, data_folder: Path) -> None:
        client_info = types.Implementation(name="catagent", version=__version__)
        try:
            async with (
                asyncio.timeout(limits.MCP_SECONDS) as starting,
                self._transport(auth, data_folder) as transport,
                Client(transport, client_info=client_info, validate_tool_results=False, cache=None) as client,
            ):
                starting.reschedule(None)
                self._client.set_result(client)
                await self.ended.wait()
        except Exception as error:
            if not self._client.done():
                self._client.set_exception(self._to_host_error(error))
        finally:
            self.ended.set()
            self._client.cancel()

    @contextlib.asynccontextmanager
    async def _transport(self, auth: UserAuth | None, data_folder: Path) -> AsyncIterator[Any]:
        server = self._server
        if server.url:
            async with http_client(server, self._secrets, auth) as client:
                client.event_hooks["response"].append(self._record_status)
                yield streamable_http_client(
                    server.url, http_client=client, max_sse_event_size=limits.FILE_BYTES
                )
            return
        folder = Path(server.cwd or Path.home())
        if not await in_thread(folder.is_dir):
            raise HostError("not_found", f'The working folder "{folder}" does not exist. Choose another one.')
        (program, *arguments), path = await commands.locate(
            server.command, self._secrets.get("PATH", server.path), folder
        )
        parameters = StdioServerParameters(
            command=program, args=arguments, env={**self._secrets, "PATH": path}, cwd=folder
        )
        read_end, write_end = os.pipe()
        log = in_thread(
            lambda: stderr.capture(read_end, stderr.log_file(data_folder, server.id), self._secrets.values())
        )
        log.add_done_callback(lambda _: self.ended.set())  # The pipe closes when the server exits.

        @contextlib.asynccontextmanager
        async def started() -> AsyncIterator[Any]:
            with os.fdopen(write_end, "w") as errors:
                async with stdio_client(parameters, errors) as streams:
                    errors.close()
                    yield streams

        yield started()

    async def _record_status(self, response: httpx2.Response) -> None:
        self._http_status = response.status_code

    def _redact(self, text: str) -> str:
        """Hide values whose names look secret. Others, such as a folder's path, may belong in a result."""
        return redact(text, (value for name, value in self._secrets.items() if _SECRET_NAME.search(name)))


def _find_tls_error(error: BaseException | None) -> BaseException | None:
    """The HTTP library wraps an `ssl.SSLError` in several layers of its own exceptions."""
    while error and not isinstance(error, ssl.SSLError):
        error = error.__cause__ or error.__context__
    return error


def _advice_for_status(status: int) -> str:
    if status < 400:
        return "Its URL redirects to another address. Change the URL to that address."
    if status == httpx2.codes.FORBIDDEN:
        return "Check that your key or account may use it."
    if status == httpx2.codes.TOO_MANY_REQUESTS or status >= 500:
        return "Try again later."
    return "Check its URL. It often ends in /mcp."
