"""The GM functions that act outside the page: clipboard, notifications, downloads and tabs."""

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


class ClipboardParams(Struct):
    text: str
    type: Literal["text/plain", "text/html"]


class NotificationParams(Struct):
    text: str
    title: str = ""
    image: str = ""
    timeout: Annotated[float, Meta(ge=0)] = 0


class DownloadParams(Struct):
    url: str
    name: str = ""
    headers: Headers = {}
    saveAs: bool = False


class DownloadProgress(Struct):
    loaded: int
    total: int
    done: bool


class OpenTabParams(Struct):
    url: str
    active: bool = False
    insert: bool = True
    setParent: bool = True


class OpenedTabParams(Struct):
    tab: int


async def write_clipboard(context: Context, params: ClipboardParams) -> None:
    await context.app.browser.do("clipboard.write", text=params.text, type=params.type)


async def notify(context: Context, params: NotificationParams) -> bool:
    """Wait until the notification is closed, and return whether it was clicked."""
    source = script.name if (script := context.script) else context.skill or "catagent"
    # The browser fetches an image URL itself, without asking for permission and outside any private window.
    # So skills and private windows may only use data URLs.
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


async def download(context: Context, params: DownloadParams) -> None:
    browser, window = context.app.browser, context.actor.window
    if not params.url.startswith("data:"):
        await _check_url(context, params.url)
        if context.skill or window.private:
            params = await _fetch_as_data_url(context, params)
        elif params.headers:  # Without headers, the page could make the same request with a link.
            await policy_for(context, params.url, params.headers, anonymous=True).admit(params.url)
    started = await browser.get(int, "download.start", download=params, window=window)
    while not (progress := await browser.get(DownloadProgress, "download.progress", id=started)).done:
        context.call.emit(progress)
        try:
            await asyncio.sleep(PROGRESS_SECONDS)
        except asyncio.CancelledError:
            if not context.call.port.closed:  # Leaving the page does not stop a download.
                await browser.do("download.cancel", id=started)
            raise
    if window.private:  # Keep the file, but remove it from the download list of normal windows.
        await browser.do("download.forget", id=started)
    context.call.emit(progress)


async def _fetch_as_data_url(context: Context, wanted: DownloadParams) -> DownloadParams:
    """Fetch the file in the host, and return a download of it as a data URL.

    The browser's downloader would follow any redirect, and would send the cookies of normal windows.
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
        data = b"".join([chunk async for chunk in iter_body(response, limits.FILE_BYTES)])
    head = Message()
    head["content-disposition"] = response.headers.get("content-disposition", "")
    suggested = head.get_filename() or response.url.path.rpartition("/")[2]
    name = wanted.name or re.sub(r'[\x00-\x1f/\\:*?"<>|~]', "_", suggested).strip(". ") or "download"
    # With any other media type, Chromium would change the file name's extension to match the type.
    url = f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"
    return DownloadParams(url, name, saveAs=wanted.saveAs)


async def open_tab(context: Context, params: OpenTabParams) -> int:
    if params.url != "about:blank":
        await _check_url(context, params.url)
    app, actor = context.app, context.actor
    # A userscript needs no permission to open a tab, because its page could do the same.
    async with app.tabs.holding(TabAccess(actor), params.url) if context.skill else nullcontext() as hold:
        tab = await app.browser.get(
            int, "tabs.open", wanted=params, opener=actor.tab, hold=hold, window=actor.window
        )
    context.session.opened_tabs.add(tab)
    return tab


async def wait_for_tab(context: Context, params: OpenedTabParams) -> None:
    await context.app.browser.do("tabs.waitClosed", tab=_own_tab(context, params))


async def close_tab(context: Context, params: OpenedTabParams) -> None:
    await context.app.browser.do("tabs.close", tab=_own_tab(context, params))


def _own_tab(context: Context, params: OpenedTabParams) -> int:
    if params.tab not in context.session.opened_tabs:
        raise HostError("not_found", f"Tab {params.tab} not found among the tabs that this script opened.")
    return params.tab


async def _check_url(context: Context, url: str) -> None:
    origin = origin_of(url)
    if context.skill:
        await context.app.guard.require_site(
            context.actor, origin, questions.Level.ACT, Outgoing(url, is_url=True)
        )
