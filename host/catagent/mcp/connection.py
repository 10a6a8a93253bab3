"""A connection to one MCP server, made with the official SDK."""

import asyncio
import contextlib
import contextvars
import json
import os
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import cached_property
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
from mcp.client.subscriptions import SubscriptionLost
from msgspec.structs import replace
from pydantic import ValidationError

from catagent import __version__, limits
from catagent.errors import HostError
from catagent.mcp import commands, stderr
from catagent.mcp.signin import http_client
from catagent.mcp.sse import sse_transport
from catagent.mcp.variables import fill_in, hide
from catagent.net.addresses import describe_tls_failure
from catagent.storage.servers import Server, ServerTool
from catagent.types.results import ResultFile, ResultWithFiles
from catagent.util import jsontext
from catagent.util.aio import in_thread
from catagent.util.redaction import redact

T = TypeVar("T")

MAX_PAGES = 100
RELIST_SECONDS = 1
"""The pause after a server's tools were listed again, in case it reports changes all the time."""
RESUBSCRIBE_SECONDS = 5
_WRONG_TRANSPORT = (400, 404, 405, 406, 415)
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
        self,
        server: Server,
        secrets: dict[str, str],
        auth: UserAuth | None,
        data_folder: Path,
        on_tools: Callable[[tuple[ServerTool, ...]], None] = lambda tools: None,
    ) -> None:
        self.version = server.updatetime
        self.ended = asyncio.Event()
        self._server = server
        self._variables = {name: value for name, value in secrets.items() if name in server.variables}
        self._secrets = {
            name: self._fill_in(value) for name, value in secrets.items() if name not in server.variables
        }
        self._on_tools = on_tools
        self._tools_changed = asyncio.Event()
        self._listing = asyncio.Lock()
        self._http_status = 0
        """The status of the latest HTTP response. The SDK leaves it out of its errors."""
        self._client: asyncio.Future[Client] = asyncio.Future()
        # The SDK's client must be opened and closed by the same task.
        self.task = asyncio.create_task(self._run(auth, data_folder), context=contextvars.Context())

    async def ready(self) -> Client:
        return await asyncio.shield(self._client)

    async def list_tools(self, *, only_if_changed: bool = False) -> None:
        """Fetch the server's tools, and pass them to `on_tools`."""
        client = await self.ready()
        async with self._listing:
            if only_if_changed and not self._tools_changed.is_set():
                return
            self._tools_changed.clear()
            found = (
                await self._list_all(client.list_tools, "tools") if client.server_capabilities.tools else []
            )
            self._on_tools(tuple(map(self._read_tool, found)))

    def _read_tool(self, tool: types.Tool) -> ServerTool:
        schema = {"type": "object", "properties": {}, **tool.input_schema}
        return ServerTool(
            tool.name,
            self._hide_variables(tool.description or ""),
            msgspec.Raw(msgspec.json.encode(_map_strings(schema, self._hide_variables))),
            bool(tool.annotations and tool.annotations.read_only_hint),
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
        if self._tools_changed.is_set() or self._listing.locked():
            with contextlib.suppress(HostError, SessionExpiredError):  # The call itself has succeeded.
                await self.list_tools(only_if_changed=True)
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
        attached = {file.data for file in files}
        structured = _map_strings(
            result.structured_content, lambda text: "(attached)" if text in attached else self._redact(text)
        )
        text = _combine([self._redact(text) for text in texts], structured)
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
        host = urlsplit(self._server.url).netloc.rpartition("@")[2] or self._server.url
        if isinstance(error, TimeoutError | httpx2.TimeoutException):
            return "The server failed to answer before the timeout. Try again, or check that it is working."
        if isinstance(error, httpx2.ProxyError):
            return f"Cannot connect to {host} through the proxy. Check the proxy's address and password."
        if isinstance(error, httpx2.ConnectError):
            if tls_error := _find_tls_error(error):
                return hide(describe_tls_failure(host, tls_error), self._variables)
            return f"The server failed to answer at {host}. Check its URL, and that it is running."
        if isinstance(error, ConnectionClosedError | httpx2.TransportError) or not str(error):
            if self._server.url:
                return "The server failed: it closed the connection without answering. Try again."
            return "The server failed: its process ended. Check its command and its log."
        if isinstance(error, ValidationError) or _SDK_NOT_MCP.match(str(error)):
            setting = "URL" if self._server.url else "command"
            return f"The server failed: its answer is not a valid MCP message. Check its {setting}."
        is_http_error = isinstance(error, httpx2.HTTPStatusError) or _SDK_HTTP_ERROR.fullmatch(str(error))
        if is_http_error and self._http_status >= 300:
            return f"The server failed with HTTP {self._http_status}. {_advice_for_status(self._http_status)}"
        # What remains is mostly the server's own error message.
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        return f"The server failed: {self._redact(hide(cause, self._variables))[:500].rstrip('.')}."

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
        # The protocol says to try the older SSE transport if a server refuses the first POST request.
        attempts = [self._server.sse, not self._server.sse] if self._server.url else [False]
        errors = []
        try:
            for sse in attempts:
                self._http_status = 0
                try:
                    await self._keep_open(auth, data_folder, sse=sse)
                except Exception as error:
                    errors.append(self._to_host_error(error))
                if self._client.done() or self._http_status not in _WRONG_TRANSPORT:
                    break
            if errors and not self._client.done():
                self._client.set_exception(errors[-1] if errors[-1].code == "auth" else errors[0])
        finally:
            self.ended.set()
            self._client.cancel()

    async def _keep_open(self, auth: UserAuth | None, data_folder: Path, *, sse: bool) -> None:
        async with (
            asyncio.timeout(limits.MCP_SECONDS) as starting,
            self._http_transport(auth, sse=sse)
            if self._server.url
            else self._stdio(data_folder) as transport,
            Client(
                transport,
                client_info=types.Implementation(name="catagent", version=__version__),
                mode="legacy" if sse else "auto",
                message_handler=self._on_message,
                validate_tool_results=False,
                cache=None,
            ) as client,
            asyncio.TaskGroup() as group,
        ):
            starting.reschedule(None)
            background = [group.create_task(self._follow_tools()), group.create_task(self._subscribe(client))]
            self._client.set_result(client)
            await self.ended.wait()
            for task in background:
                task.cancel()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed.set()

    async def _subscribe(self, client: Client) -> None:
        """Since protocol version 2026-07-28, a server reports changes only to clients that subscribe."""
        tools = client.server_capabilities.tools
        while tools and tools.list_changed:
            try:
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._tools_changed.set()
            except SubscriptionLost:
                await asyncio.sleep(RESUBSCRIBE_SECONDS)
                self._tools_changed.set()
            except Exception:  # Older servers have no subscriptions. Tools can be called without one.
                return
            else:
                return

    async def _follow_tools(self) -> None:
        while await self._tools_changed.wait():
            with contextlib.suppress(HostError, SessionExpiredError):  # The stored list stays in use.
                await self.list_tools(only_if_changed=True)
            await asyncio.sleep(RELIST_SECONDS)

    @contextlib.asynccontextmanager
    async def _http_transport(self, auth: UserAuth | None, *, sse: bool) -> AsyncIterator[Any]:
        url = self._fill_in(self._server.url)
        client = http_client(replace(self._server, url=url), self._secrets, auth)
        client.event_hooks["response"].append(self._record_status)
        if sse:
            yield sse_transport(url, client, self._on_sse_closed)
            return
        async with client:
            yield streamable_http_client(url, http_client=client, max_sse_event_size=limits.FILE_BYTES)

    @contextlib.asynccontextmanager
    async def _stdio(self, data_folder: Path) -> AsyncIterator[Any]:
        server = self._server
        folder = Path(self._fill_in(server.cwd) or Path.home())
        if not await in_thread(folder.is_dir):
            raise HostError(
                "not_found",
                f'The working folder "{server.cwd or folder}" does not exist. Choose another one.',
            )
        (program, *arguments), path = await commands.locate(
            server.command, self._secrets.get("PATH", server.path), folder, self._variables
        )
        parameters = StdioServerParameters(
            command=program, args=arguments, env={**self._secrets, "PATH": path}, cwd=folder
        )
        read_end, write_end = os.pipe()
        hidden = [*self._secrets.values(), *self._variables.values()]
        log = in_thread(lambda: stderr.capture(read_end, stderr.log_file(data_folder, server.id), hidden))
        log.add_done_callback(lambda _: self.ended.set())  # The pipe closes when the server exits.

        @contextlib.asynccontextmanager
        async def started() -> AsyncIterator[Any]:
            with os.fdopen(write_end, "w") as errors:
                async with stdio_client(parameters, errors) as streams:
                    errors.close()
                    yield streams

        yield started()

    def _on_sse_closed(self) -> None:
        if self._client.done():
            self.ended.set()

    async def _record_status(self, response: httpx2.Response) -> None:
        self._http_status = response.status_code

    def _redact(self, text: str) -> str:
        """Hide values whose names look secret. Others, such as a folder's path, may belong in a result."""
        secrets = (value for name, value in self._secrets.items() if _SECRET_NAME.search(name))
        return redact(self._hide_variables(text), secrets)

    def _hide_variables(self, text: str) -> str:
        """Hide the values that came from the environment, except folders, whose files the tools must name."""
        return hide(text, self._private_variables)

    @cached_property
    def _private_variables(self) -> dict[str, str]:
        return {name: value for name, value in self._variables.items() if not os.path.isdir(value)}  # noqa: PTH112

    def _fill_in(self, text: str) -> str:
        return fill_in(text, self._variables)


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_map_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _combine(texts: list[str], structured: Any) -> str:
    """Join a result's text and its structured content, leaving out whichever only repeats the other."""
    if structured in (None, {}):
        return "\n".join(texts) or "{}"
    parsed = [_json_in(text) for text in texts]
    members = list(structured.values()) if isinstance(structured, dict) else []
    # SDKs wrap a value that is not an object, as in {"result": 3}, and send each item of a list as a text.
    copies = [structured, *members] if len(members) == 1 else [structured]
    if texts and any(copy in (*texts, *parsed, texts, parsed, "\n".join(texts)) for copy in copies):
        return "\n".join(texts)
    return "\n".join([*(text for text in texts if text not in members), jsontext.encode(structured)])


def _json_in(text: str) -> object:
    """Return the JSON value that the text is, or that follows an introduction. Otherwise return the text."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    if start := re.search(r'\{\s*"|\[\s*[{"]', text):
        with contextlib.suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(text, start.start())[0]
    return text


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
