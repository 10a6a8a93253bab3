"""GM_xmlhttpRequest, and a sandbox's `fetch`."""

from typing import Annotated

from msgspec import Meta, Struct

from catagent import filetypes, limits
from catagent.api.session import Context
from catagent.deadlines import deadline
from catagent.errors import HostError
from catagent.tools import links
from catagent.userscripts.header import stored_header
from catagent.web.cookies import Cookies
from catagent.web.policy import Connect, Policy, SiteConsent

Token = Annotated[str, Meta(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+\Z")]
Headers = dict[Token, Annotated[str, Meta(pattern=r"^[^\r\n\x00]*\Z")]]


class Request(Struct):
    url: str
    method: Token = "GET"
    headers: Headers = {}
    body: bytes = b""
    anonymous: bool = False
    follow: bool = True
    timeout: Annotated[float, Meta(ge=0)] = 0


async def send(context: Context, params: Request) -> None:
    """The first event is the response's head, and each further one a piece of its body."""
    client = await context.app.web.client()
    from catagent.web.client import pieces

    policy = policy_for(context, anonymous=params.anonymous)
    opening = client.open(
        params.url, policy, params.method.upper(), params.headers, params.body, follow=params.follow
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
            async for piece in pieces(response, limits.FILE_BYTES):
                context.call.emit(piece)
    except TimeoutError:
        error = HostError("network_error", "The request hit its timeout.")
        error.details["timedOut"] = True
        raise error from None


async def fetch(context: Context, params: Request) -> None:
    if params.url.startswith(links.SCHEME):
        path = context.app.links.path(context.owner, params.url)
        data = context.app.workspace(context.actor).read(path)
        headers = [("content-type", filetypes.type_by_name(path))]
        context.call.emit({"status": 200, "statusText": "OK", "headers": headers, "url": params.url})
        context.call.emit(data)
    else:
        params.anonymous = True
        await send(context, params)


def policy_for(context: Context, *, anonymous: bool) -> Policy:
    app, actor = context.app, context.actor
    cookies = None if anonymous else Cookies(app.browser, actor.tab)
    if context.skill or not actor.script:
        return SiteConsent(app.guard, actor, cookies)
    hosts = stored_header(actor.script.header).connects
    return Connect(app.guard, actor, cookies, hosts, context.session.caller.origin)
