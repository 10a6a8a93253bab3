"""CAT.agent.dom."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta, Raw, Struct
from msgspec.json import Decoder
from msgspec.structs import astuple

from catagent.api.session import Context
from catagent.browser.holds import Hold
from catagent.browser.tabs import TabAccess
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.questions import Level
from catagent.storage.workspace import clean_path
from catagent.userscripts.header import stored_header
from catagent.util import filetypes, jsontext

POLL_SECONDS = 0.1

Amount = Annotated[float, Meta(ge=0, le=2**40)]


class In(Struct, kw_only=True):
    tabId: int | None = None


class Navigate(In):
    url: str
    waitUntil: bool = True
    timeout: Amount = 30_000


class Read(In):
    selector: str = ""
    maxLength: Amount = 200_000
    removeTags: list[str] = []


class Screenshot(In):
    quality: Annotated[float, Meta(ge=0, le=100)] = 80
    fullPage: bool = False
    selector: str = ""
    saveTo: str = ""


class Click(In):
    selector: str
    trusted: bool = False


class Fill(In):
    selector: str
    value: str | int | float | bool
    trusted: bool = False


class Scroll(In):
    direction: Literal["up", "down", "top", "bottom"]
    selector: str = ""


class Wait(In):
    selector: str
    timeout: Amount = 10_000


class Execute(In):
    code: str


class Monitored(Struct):
    tabId: int


class _Page(Struct):
    html: str = ""
    url: str = ""


_page = Decoder(_Page)


class Redirect(Struct):
    url: str


async def admit_redirect(context: Context, params: Redirect) -> None:
    """The browser asks this in the course of the host's `tabs.hold`."""
    if not isinstance(hold := context.call.scope, Hold):
        raise HostError("cancelled", "The navigation was cancelled.")
    await hold.admit(params.url)


async def list_tabs(context: Context, params: Struct) -> object:
    if context.skill:
        await context.app.guard.require(context.actor, questions.TAB_LIST)
    fields = ("url", "title", "active", "windowId", "discarded")
    tabs = await context.app.tabs.all(context.actor)
    return [{"tabId": tab.id, **{f: getattr(tab, f) for f in fields}} for tab in tabs]


async def navigate(context: Context, params: Navigate) -> object:
    seconds = params.timeout / 1000 if params.waitUntil else None
    tab = await context.app.tabs.navigate(_visitor(context), params.url, params.tabId, seconds, active=True)
    return {"tabId": tab.id, "url": tab.url, "title": tab.title}


async def read_page(context: Context, params: Read) -> Raw:
    page = await _act(context, params, Level.READ, "read")
    if context.actor.flow:
        context.actor.flow.add_links_of_html(*astuple(jsontext.decode(_page, bytes(page))))
    return page


async def screenshot(context: Context, params: Screenshot) -> object:
    path = clean_path(params.saveTo) if params.saveTo else None
    _, image = await context.app.tabs.act(
        str, _visitor(context), params.tabId, Level.READ, "screenshot", given=params
    )
    result = {"dataUrl": f"data:image/jpeg;base64,{image}"}
    if path is None:
        return result
    data = filetypes.decode_base64(image)
    context.app.workspace(context.actor).write(path, data)
    return {**result, "path": path, "size": len(data)}


async def click(context: Context, params: Click) -> Raw:
    return await _act(context, params, Level.ACT, "click")


async def fill(context: Context, params: Fill) -> Raw:
    return await _act(context, params, Level.ACT, "fill", Outgoing(str(params.value)))


async def scroll(context: Context, params: Scroll) -> Raw:
    return await _act(context, params, Level.READ, "scroll")


async def wait_for(context: Context, params: Wait) -> object:
    """Asks again and again, so that it outlasts a change of page."""
    tab_id, end = params.tabId, None
    while True:
        tab, element = await context.app.tabs.act(
            object, _visitor(context), tab_id, Level.READ, "describe", given=params
        )
        if element:
            return {"found": True, "element": element}
        tab_id, end = tab.id, end or time.monotonic() + params.timeout / 1000
        if time.monotonic() >= end:
            return {"found": False}
        await asyncio.sleep(POLL_SECONDS)


async def execute_script(context: Context, params: Execute) -> object:
    tab, outcome = await context.app.tabs.act(
        dict[str, Any],
        _visitor(context),
        params.tabId,
        Level.ACT,
        "execute",
        outgoing=Outgoing(params.code),
        code=params.code,
    )
    return {**outcome, "tabId": tab.id}


async def start_monitor(context: Context, params: Monitored) -> None:
    browser, session = context.app.browser, context.session

    async def hold() -> str:
        """The browser ends the session's monitors when this call ends."""
        with context.app.supervisor.watch(Actor(context.owner)):
            return await browser.do("monitors.hold", holder=session.id)

    if not session.holding or session.holding.done():
        session.holding = asyncio.create_task(hold())
        context.call.port.tie(session.holding)
    tab, _ = await context.app.tabs.act(
        object, _visitor(context), params.tabId, Level.ACT, "monitor", holder=session.id
    )
    session.monitored[tab.id] = (tab, context.actor.allowed_once)


async def peek_monitor(context: Context, params: Monitored) -> Raw:
    return await _read_monitor(context, "monitors.peek", params.tabId)


async def stop_monitor(context: Context, params: Monitored) -> Raw:
    return await _read_monitor(context, "monitors.stop", params.tabId)


async def _read_monitor(context: Context, method: str, tab_id: int) -> Raw:
    """Consent is checked again, because the user may have revoked it since the monitor started."""
    changes = await context.app.browser.do(method, holder=context.session.id, tab=tab_id)
    if tab_id in context.session.monitored:
        tab, allowed_once = context.session.monitored[tab_id]
        access = _visitor(context)._replace(actor=replace(context.actor, allowed_once=allowed_once))
        await context.app.tabs.require_reading(access, tab)
    return Raw(changes)


async def _act(
    context: Context, params: In, level: Level, action: str, outgoing: Outgoing | None = None
) -> Raw:
    return (
        await context.app.tabs.act(
            Raw, _visitor(context), params.tabId, level, action, outgoing=outgoing, given=params
        )
    )[1]


def _visitor(context: Context) -> TabAccess:
    script = context.script
    return TabAccess(context.actor, stored_header(script.header).url_rules if script else None)
