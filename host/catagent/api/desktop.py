"""The GM functions that reach past the page: clipboard, notifications, downloads and tabs."""

import asyncio
import base64
import re
from contextlib import nullcontext
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.request import Headers, policy_for
from catagent.api.session import Context
from catagent.browser.tabs import TabAccess
from catagent.errors import HostError
from catagent.net.addresses import is_url, origin_of
from catagent.permissions import questions
from catagent.permissions.data_flow import Outgoing
from catagent.util.aio import tool_timeout

PROGRESS_SECONDS = 0.1


class Clip(Struct):
    text: str
    type: Literal["text/plain", "text/html"]


class Notice(Struct):
    text: str
    title: str = ""
    image: str = ""
    timeout: Annotated[float, Meta(ge=0)] = 0


class Download(Struct):
    url: str
    name: str = ""
    headers: Headers = {}
    saveAs: bool = False


class Progress(Struct):
    loaded: int
    total: int
    done: bool


class Open(Struct):
    url: str
    active: bool = False
    insert: bool = True
    setParent: bool = True


class Opened(Struct):
    tab: int


async def write_clipboard(context: Context, params: Clip) -> None:
    await context.app.browser.do("clipboard.write", text=params.text, type=params.type)


async def notify(context: Context, params: Notice) -> bool:
    """Ends when the notification does, with whether it was clicked."""
    source = script.name if (script := context.script) else context.skill or "catagent"
    # The browser would fetch any other image itself, unasked and outside a private window.
    fetchable = is_url(params.image) and not (context.skill or context.actor.window.private)
    return await context.app.browser.get(
        bool,
        "notification.show",
        title=params.title or source,
        text=params.text,
        source=source,
        image=params.image if fetchable or params.image.startswith("data:") else "",
        timeout=params.timeout,
    )


async def download(context: Context, params: Download) -> None:
    browser, window = context.app.browser, context.actor.window
    if not params.url.startswith("data:"):
        await _admit_visit(context, params.url)
        if context.skill or window.private:
            params = await _fetched(context, params)
        elif params.headers:  # Without them, the page could make the same request by a link.
            await policy_for(context, params.url, params.headers, anonymous=True).admit(params.url)
    started = await browser.get(int, "download.start", download=params, window=window)
    while not (progress := await browser.get(Progress, "download.progress", id=started)).done:
        context.call.emit(progress)
        try:
            await asyncio.sleep(PROGRESS_SECONDS)
        except asyncio.CancelledError:
            if not context.call.port.closed:  # Leaving the page does not stop a download.
                await browser.do("download.cancel", id=started)
            raise
    if window.private:  # The file stays, but not its entry in the normal windows' list of downloads.
        await browser.do("download.forget", id=started)
    context.call.emit(progress)


async def _fetched(context: Context, wanted: Download) -> Download:
    """The same file as a data URL. The browser's downloader would follow any redirect, with the
    cookies of normal windows.
    """
    client = await context.app.web.client()
    from email.message import Message

    from catagent.web.client import iter_body

    policy = policy_for(context, wanted.url, wanted.headers, anonymous=False)
    opening = client.open(wanted.url, policy, "GET", wanted.headers)
    async with tool_timeout(limits.RESPONSE_SECONDS, "The download"), opening as response:
        if not response.is_success:
            raise HostError(
                "network_error", f"The download failed: the server answered HTTP {response.status_code}."
            )
        data = b"".join([piece async for piece in iter_body(response, limits.FILE_BYTES)])
    head = Message()
    head["content-disposition"] = response.headers.get("content-disposition", "")
    suggested = head.get_filename() or response.url.path.rpartition("/")[2]
    name = wanted.name or re.sub(r'[\x00-\x1f/\\:*?"<>|~]', "_", suggested).strip(". ") or "download"
    # With any other type, Chromium would change the name's extension to fit it.
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return Download(url, name, saveAs=wanted.saveAs)


async def open_tab(context: Context, params: Open) -> int:
    if params.url != "about:blank":
        await _admit_visit(context, params.url)
    app, actor = context.app, context.actor
    # A userscript needs no consent to open a tab, since its page could do the same.
    async with app.tabs.holding(TabAccess(actor), params.url) if context.skill else nullcontext() as hold:
        tab = await app.browser.get(
            int, "tabs.open", wanted=params, opener=actor.tab, hold=hold, window=actor.window
        )
    context.session.opened_tabs.add(tab)
    return tab


async def wait_for_tab(context: Context, params: Opened) -> None:
    await context.app.browser.do("tabs.waitClosed", tab=_own(context, params))


async def close_tab(context: Context, params: Opened) -> None:
    await context.app.browser.do("tabs.close", tab=_own(context, params))


def _own(context: Context, params: Opened) -> int:
    if params.tab not in context.session.opened_tabs:
        raise HostError("not_found", f"Tab {params.tab} not found among those that this script opened.")
    return params.tab


async def _admit_visit(context: Context, url: str) -> None:
    origin = origin_of(url)
    if context.skill:
        await context.app.guard.require_site(
            context.actor, origin, questions.Level.ACT, Outgoing(url, is_url=True)
        )
