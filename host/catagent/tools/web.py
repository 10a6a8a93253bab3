"""web_fetch and web_search."""

from msgspec import Struct

from catagent import limits
from catagent.errors import HostError, invalid
from catagent.permissions import questions
from catagent.tools.extraction import Narrowing, narrowed, parsed
from catagent.tools.scene import Scene
from catagent.util.aio import tool_timeout
from catagent.web.policy import SiteConsent

MOST_RESULTS = 10
ACCEPT = {"accept": "text/html, application/json, text/*, */*;q=0.5"}


class Fetch(Narrowing):
    url: str


class Query(Struct):
    query: str
    max_results: int = 5


async def fetch(scene: Scene, given: Fetch) -> object:
    client = await scene.services.web.client()
    from catagent.web.client import pieces

    policy = SiteConsent(scene.services.guard, scene.actor, None)
    async with (
        tool_timeout(limits.PAGE_SECONDS, "The download"),
        client.open(given.url, policy, "GET", ACCEPT) as answer,
    ):
        if not answer.is_success:
            raise HostError(
                "network_error", f"{answer.url} answered HTTP {answer.status_code} {answer.reason_phrase}."
            )
        data = b"".join([piece async for piece in pieces(answer, limits.PAGE_BYTES)])
    content_type = answer.headers.get("content-type", "")
    text = await parsed(scene, "readable", data, content_type, str(answer.url))
    return {
        "url": given.url,
        "content_type": content_type.partition(";")[0].strip().lower(),
        **await narrowed(scene, text, given),
        **({"final_url": str(answer.url)} if answer.extensions["redirects"] else {}),
    }


async def search(scene: Scene, given: Query) -> object:
    if not given.query.strip():
        raise invalid("The query is empty.")
    await scene.services.guard.require(scene.actor, questions.SEARCH)
    return await scene.services.search.find(given.query, min(max(given.max_results, 1), MOST_RESULTS))
