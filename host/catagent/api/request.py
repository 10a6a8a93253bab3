"""GM_xmlhttpRequest, and a sandbox's `fetch`."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.session import Context
from catagent.errors import HostError
from catagent.messaging.packets import WithPayload
from catagent.messaging.port import Call
from catagent.permissions.data_flow import Outgoing
from catagent.storage import file_links
from catagent.userscripts.header import stored_header
from catagent.util import filetypes
from catagent.util.aio import deadline
from catagent.web.cookies import Cookies
from catagent.web.policy import ConnectPolicy, Policy, SitePermissionPolicy

Token = Annotated[str, Meta(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+\Z")]
Headers = dict[Token, Annotated[str, Meta(pattern=r"^[^\r\n\x00]*\Z")]]


class RequestParams(Struct):
    url: str
    method: Token = "GET"
    headers: Headers = {}
    anonymous: bool = False
    follow: bool = True
    timeout: Annotated[float, Meta(ge=0)] = 0


class ResponseHead(Struct):
    status: int
    statusText: str
    headers: list[tuple[str, str]]
    url: str


ResponseEvent = ResponseHead | WithPayload


async def send(context: Context, params: RequestParams) -> None:
    """The call's payload is the request body. The first event has the response's status and headers, and
    later events carry its body.
    """
    client = await context.app.web.client()
    from catagent.web.client import iter_body

    policy = policy_for(context, params.url, params.headers, anonymous=params.anonymous)
    opening = client.open(
        params.url,
        policy,
        params.method.upper(),
        params.headers,
        bytes(context.call.payload),
        follow=params.follow,
    )
    try:
        async with deadline(params.timeout / 1000 or limits.RESPONSE_SECONDS), opening as response:
            headers = response.headers.multi_items()
            context.call.emit(
                ResponseHead(response.status_code, response.reason_phrase, headers, str(response.url))
            )
            await _relay(iter_body(response, limits.FILE_BYTES), context.call)
    except TimeoutError:
        error = HostError("network_error", "The request hit its timeout.")
        error.details["timedOut"] = True
        raise error from None


async def _relay(chunks: AsyncIterator[bytes], call: Call) -> None:
    """Chunks that arrive together are sent as one event, which may then be large enough to compress."""
    buffer = bytearray()

    def flush() -> None:
        if buffer:
            call.emit(WithPayload({}, bytes(buffer)))
            buffer.clear()

    try:
        async for chunk in chunks:
            if not buffer:
                asyncio.get_running_loop().call_soon(flush)
            buffer += chunk
    finally:
        flush()


async def fetch(context: Context, params: RequestParams) -> None:
    if params.url.startswith(file_links.SCHEME):
        path = context.app.links.path(context.owner, params.url)
        data = context.app.workspace(context.actor).read(path)
        headers = [("content-type", filetypes.type_by_name(path))]
        context.call.emit(ResponseHead(200, "OK", headers, params.url))
        context.call.emit(WithPayload({}, data))
    else:
        params.anonymous = True
        await send(context, params)


def policy_for(context: Context, url: str, headers: Headers, *, anonymous: bool) -> Policy:
    app, actor = context.app, context.actor
    cookies = None if anonymous else Cookies(app.browser, actor.window)
    if not (script := context.script):
        arguments = (actor.flow and actor.flow.skill_arguments) or ""
        only_url = not context.call.payload and not any(value in arguments for value in headers.values())
        return SitePermissionPolicy(app.guard, actor, cookies, Outgoing(url, is_url=only_url))
    hosts = stored_header(script.header).connects
    return ConnectPolicy(app.guard, actor, cookies, hosts, context.session.caller.origin)
