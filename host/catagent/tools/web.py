"""web_fetch and web_search."""

from msgspec import Struct

from catagent import limits
from catagent.agent.context import RunContext
from catagent.errors import HostError, invalid
from catagent.permissions import questions
from catagent.permissions.data_flow import Outgoing
from catagent.tools.extraction import ExtractOptions, can_show_image, extract, parse_in_worker, with_image
from catagent.util.aio import tool_timeout
from catagent.web.policy import SitePermissionPolicy

MOST_RESULTS = 10
ACCEPT = {"accept": "text/html, application/json, text/*, */*;q=0.5"}


class Fetch(ExtractOptions):
    url: str


class Query(Struct):
    query: str
    max_results: int = 5


async def fetch(context: RunContext, args: Fetch) -> object:
    client = await context.app.web.client()
    from catagent.web.client import iter_body

    policy = SitePermissionPolicy(context.app.guard, context.actor, None, Outgoing(args.url, is_url=True))
    async with (
        tool_timeout(limits.PAGE_SECONDS, "The download"),
        client.open(args.url, policy, "GET", ACCEPT) as answer,
    ):
        if not answer.is_success:
            raise HostError(
                "network_error", f"{answer.url} answered HTTP {answer.status_code} {answer.reason_phrase}."
            )
        data = b"".join([piece async for piece in iter_body(answer, limits.PAGE_BYTES)])
    content_type = answer.headers.get("content-type", "")
    source: dict[str, object] = {
        "url": args.url,
        "content_type": content_type.partition(";")[0].strip().lower(),
    }
    if answer.extensions["redirects"]:
        source["final_url"] = str(answer.url)
    if can_show_image(context, data):
        return with_image({**source, "content": "The image is attached.", "truncated": False}, data)
    text = await parse_in_worker(context, "readable", data, content_type, str(answer.url))
    return {**source, **await extract(context, text, args)}


async def search(context: RunContext, args: Query) -> object:
    if not args.query.strip():
        raise invalid("The query is empty.")
    await context.app.guard.require(context.actor, questions.SEARCH)
    context.flow.add_composed(args.query)
    hits = await context.app.search.find(args.query, min(max(args.max_results, 1), MOST_RESULTS))
    context.flow.add_links(" ".join(f"{hit.url} {hit.snippet}" for hit in hits))
    return hits
