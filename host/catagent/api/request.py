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


class Request(Struct):
    url: str
    method: Token = "GET"
    headers: Headers = {}
    anonymous: bool = False
    follow: bool = True
    timeout: Annotated[float, Meta(ge=0)] = 0


async def send(context: Context, params: Request) -> None:
    """The payload is the body. The first event is the response's head, and the others carry its body."""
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
            head = {
                "status": response.status_code,
                "statusText": response.reason_phrase,
                "headers": response.headers.multi_items(),
                "url": str(response.url),
            }
            context.call.emit(head)
            await _relay(iter_body(response, limits.FILE_BYTES), context.call)
    except TimeoutError:
        error = HostError("network_error", "The request hit its timeout.")
        error.details["timedOut"] = True
        raise error from None


async def _relay(pieces: AsyncIterator[bytes], call: Call) -> None:
    """Pieces that came together leave as one, which can then be compressed."""
    held = bytearray()

    def flush() -> None:
        if held:
            call.emit(WithPayload({}, bytes(held)))
            held.clear()

    try:
        async for piece in pieces:
            if not held:
                asyncio.get_running_loop().call_soon(flush)
            held += piece
    finally:
        flush()


async def fetch(context: Context, params: Request) -> None:
    if params.url.startswith(file_links.SCHEME):
        path = context.app.links.path(context.owner, params.url)
        data = context.app.workspace(context.actor).read(path)
        headers = [("content-type", filetypes.type_by_name(path))]
        context.call.emit({"status": 200, "statusText": "OK", "headers": headers, "url": params.url})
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
