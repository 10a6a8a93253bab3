"""CAT.agent.dom: reading and acting on tabs."""

import asyncio
import time
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, convert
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

NonNegative = Annotated[float, Meta(ge=0, le=2**40)]


class TabParams(Struct, kw_only=True):
    tabId: int | None = None
    """None means the active tab."""


class NavigateParams(TabParams):
    url: str
    waitUntil: bool = True
    timeout: NonNegative = 30_000


class ReadPageParams(TabParams):
    selector: str = ""
    maxLength: NonNegative = 200_000
    removeTags: list[str] = []


class ScreenshotParams(TabParams):
    quality: Annotated[float, Meta(ge=0, le=100)] = 80
    fullPage: bool = False
    selector: str = ""
    saveTo: str = ""


class ClickParams(TabParams):
    selector: str
    trusted: bool = False


class FillParams(TabParams):
    selector: str
    value: str | int | float | bool
    trusted: bool = False


class ScrollParams(TabParams):
    direction: Literal["up", "down", "top", "bottom"]
    selector: str = ""


class WaitParams(TabParams):
    selector: str
    timeout: NonNegative = 10_000


class ExecuteParams(TabParams):
    code: str


class MonitorParams(Struct):
    tabId: int


class TabInfo(Struct):
    tabId: int
    url: str
    title: str


class ListedTab(TabInfo):
    active: bool
    windowId: int
    discarded: bool


class ScreenshotResult(Struct, omit_defaults=True):
    dataUrl: str
    path: str | None = None
    size: int | None = None


class ElementInfo(Struct, omit_defaults=True):
    selector: str
    tag: str
    text: str
    visible: bool
    role: str | None = None
    type: str | None = None


class WaitResult(Struct, omit_defaults=True):
    found: bool
    element: ElementInfo | None = None


class ExecuteResult(Struct):
    tabId: int
    value: Any | UnsetType = UNSET


# The browser builds the results below, and the host forwards their JSON unchanged.


class PageContent(Struct):
    title: str
    url: str
    html: str
    truncated: bool
    totalLength: int


class NewTab(Struct):
    tabId: int
    url: str


class ActionResult(Struct, omit_defaults=True):
    success: bool
    navigated: bool
    url: str
    newTab: NewTab | None = None


class ScrollResult(Struct):
    scrollTop: float
    scrollHeight: float
    clientHeight: float
    atBottom: bool


class MonitorStatus(Struct):
    hasChanges: bool
    dialogCount: int
    nodeCount: int


class MonitorResult(Struct):
    dialogs: list[dict[str, str]]
    addedNodes: list[dict[str, str]]


class _LinkSource(Struct):
    html: str = ""
    url: str = ""


_link_source = Decoder(_LinkSource)


class RedirectParams(Struct):
    url: str


async def admit_redirect(context: Context, params: RedirectParams) -> None:
    """Check that a tab may follow a redirect. The browser calls this while it handles `tabs.hold`."""
    if not isinstance(hold := context.call.scope, Hold):
        raise HostError("cancelled", "The navigation was cancelled.")
    await hold.admit(params.url)


async def list_tabs(context: Context, params: Struct) -> list[ListedTab]:
    if context.skill:
        await context.app.guard.require(context.actor, questions.TAB_LIST)
    tabs = await context.app.tabs.all(context.actor)
    return [ListedTab(tab.id, tab.url, tab.title, tab.active, tab.windowId, tab.discarded) for tab in tabs]


async def navigate(context: Context, params: NavigateParams) -> TabInfo:
    seconds = params.timeout / 1000 if params.waitUntil else None
    tab = await context.app.tabs.navigate(
        _tab_access(context), params.url, params.tabId, seconds, active=True
    )
    return TabInfo(tab.id, tab.url, tab.title)


async def read_page(context: Context, params: ReadPageParams) -> Annotated[Raw, PageContent]:
    page = await _act(context, params, Level.READ, "read")
    if context.actor.flow:
        context.actor.flow.add_links_of_html(*astuple(jsontext.decode(_link_source, bytes(page))))
    return page


async def screenshot(context: Context, params: ScreenshotParams) -> ScreenshotResult:
    path = clean_path(params.saveTo) if params.saveTo else None
    _, image = await context.app.tabs.act(
        str, _tab_access(context), params.tabId, Level.READ, "screenshot", given=params
    )
    data_url = f"data:image/jpeg;base64,{image}"
    if path is None:
        return ScreenshotResult(data_url)
    data = filetypes.decode_base64(image)
    context.app.workspace(context.actor).write(path, data)
    return ScreenshotResult(data_url, path, len(data))


async def click(context: Context, params: ClickParams) -> Annotated[Raw, ActionResult]:
    return await _act(context, params, Level.ACT, "click")


async def fill(context: Context, params: FillParams) -> Annotated[Raw, ActionResult]:
    return await _act(context, params, Level.ACT, "fill", Outgoing(str(params.value)))


async def scroll(context: Context, params: ScrollParams) -> Annotated[Raw, ScrollResult]:
    return await _act(context, params, Level.READ, "scroll")


async def wait_for(context: Context, params: WaitParams) -> WaitResult:
    """This polls from the host, so that the wait continues when the tab loads another page."""
    tab_id, end = params.tabId, None
    while True:
        tab, element = await context.app.tabs.act(
            object, _tab_access(context), tab_id, Level.READ, "describe", given=params
        )
        if element:
            return WaitResult(True, convert(element, ElementInfo))
        tab_id, end = tab.id, end or time.monotonic() + params.timeout / 1000
        if time.monotonic() >= end:
            return WaitResult(False)
        await asyncio.sleep(POLL_SECONDS)


async def execute_script(context: Context, params: ExecuteParams) -> ExecuteResult:
    tab, outcome = await context.app.tabs.act(
        dict[str, Any],
        _tab_access(context),
        params.tabId,
        Level.ACT,
        "execute",
        outgoing=Outgoing(params.code),
        code=params.code,
    )
    return ExecuteResult(tab.id, outcome.get("value", UNSET))


async def start_monitor(context: Context, params: MonitorParams) -> None:
    browser, session = context.app.browser, context.session

    async def hold() -> str:
        """The browser ends the session's monitors when this call ends."""
        with context.app.supervisor.watch(Actor(context.owner)):
            return await browser.do("monitors.hold", holder=session.id)

    if not session.monitor_call or session.monitor_call.done():
        session.monitor_call = asyncio.create_task(hold())
        context.call.port.tie(session.monitor_call)
    tab, _ = await context.app.tabs.act(
        object, _tab_access(context), params.tabId, Level.ACT, "monitor", holder=session.id
    )
    session.monitored[tab.id] = (tab, context.actor.allowed_once)


async def peek_monitor(context: Context, params: MonitorParams) -> Annotated[Raw, MonitorStatus]:
    return await _read_monitor(context, "monitors.peek", params.tabId)


async def stop_monitor(context: Context, params: MonitorParams) -> Annotated[Raw, MonitorResult]:
    return await _read_monitor(context, "monitors.stop", params.tabId)


async def _read_monitor(context: Context, method: str, tab_id: int) -> Raw:
    """Consent is checked again, because the user may have revoked it since the monitor started."""
    changes = await context.app.browser.do(method, holder=context.session.id, tab=tab_id)
    if tab_id in context.session.monitored:
        tab, allowed_once = context.session.monitored[tab_id]
        access = _tab_access(context)._replace(actor=replace(context.actor, allowed_once=allowed_once))
        await context.app.tabs.require_reading(access, tab)
    return Raw(changes)


async def _act(
    context: Context, params: TabParams, level: Level, action: str, outgoing: Outgoing | None = None
) -> Raw:
    return (
        await context.app.tabs.act(
            Raw, _tab_access(context), params.tabId, level, action, outgoing=outgoing, given=params
        )
    )[1]


def _tab_access(context: Context) -> TabAccess:
    script = context.script
    return TabAccess(context.actor, stored_header(script.header).url_rules if script else None)
