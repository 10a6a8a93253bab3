"""The tools for tabs, and execute_script."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from catagent import limits
from catagent.agent.context import RunContext
from catagent.browser.tabs import Tab, TabAccess
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.data_flow import Outgoing
from catagent.permissions.questions import Level
from catagent.tools.extraction import ExtractOptions, extract, parse_in_worker
from catagent.util import jsontext
from catagent.util.patterns import regex_matches

Pattern = Annotated[str, Meta(description="Regular expression")]


class TabId(Struct):
    tab_id: int


class Content(ExtractOptions):
    tab_id: int
    selector: str | None = None


class Filter(Struct):
    url_pattern: Pattern | None = None
    title_pattern: Pattern | None = None
    active: bool | None = None
    window_id: int | None = None
    audible: bool | None = None


class Open(Struct):
    url: str
    tab_id: Annotated[int, Meta(description="Navigate this tab instead")] | None = None
    active: bool = True
    window_id: int | None = None
    wait_until_loaded: bool = True


class Execute(Struct):
    code: str
    target: Literal["page", "sandbox"]
    tab_id: Annotated[int, Meta(description="Default: the active tab")] | None = None


class _Outline(Struct):
    url: str
    title: str
    html: str
    selectors: list[str]
    cut: bool


class _Returned(Struct):
    value: Raw = Raw(b"null")


_returned = msgspec.json.Decoder(_Returned)


async def content(context: RunContext, args: Content) -> object:
    _, page = await context.app.tabs.act(
        _Outline, TabAccess(context.actor), args.tab_id, Level.READ, "outline", selector=args.selector
    )
    fields = await extract(
        context, await parse_in_worker(context, "annotated", page.html, page.selectors, page.url), args
    )
    fields["truncated"] = fields["truncated"] or page.cut
    return {
        "tab_id": args.tab_id,
        "url": page.url,
        "title": page.title,
        **fields,
        "used_selector": args.selector or None,
    }


async def list_tabs(context: RunContext, args: Filter) -> object:
    await context.app.guard.require(context.actor, questions.TAB_LIST)

    def wanted(tab: Tab) -> bool:
        equal = ((args.active, tab.active), (args.window_id, tab.windowId), (args.audible, tab.audible))
        patterns = ((args.url_pattern, tab.url), (args.title_pattern, tab.title))
        return all(asked in (None, actual) for asked, actual in equal) and all(
            regex_matches(pattern, text, ignore_case=True) for pattern, text in patterns if pattern
        )

    tabs = [*filter(wanted, await context.app.tabs.all(context.actor))]
    context.flow.add_links(" ".join(tab.url for tab in tabs))
    return [_fields(tab, "active", "windowId", "index", "audible", "status") for tab in tabs]


async def open_tab(context: RunContext, args: Open) -> object:
    seconds = limits.PAGE_SECONDS if args.wait_until_loaded else None
    tab = await context.app.tabs.navigate(
        TabAccess(context.actor),
        args.url,
        args.tab_id,
        seconds,
        active=args.active,
        windowId=args.window_id,
    )
    return _fields(tab, "windowId", "index", "status")


async def close_tab(context: RunContext, args: TabId) -> object:
    await context.app.tabs.act(object, TabAccess(context.actor), args.tab_id, Level.ACT, "close")
    return {"success": True, "tab_id": args.tab_id}


async def activate_tab(context: RunContext, args: TabId) -> object:
    tab, _ = await context.app.tabs.act(object, TabAccess(context.actor), args.tab_id, Level.READ, "activate")
    return _fields(tab, "windowId") | {"active": True}


async def execute(context: RunContext, args: Execute) -> object:
    if args.target == "page":
        tab, returned = await context.app.tabs.act(
            _Returned,
            TabAccess(context.actor),
            args.tab_id,
            Level.ACT,
            "execute",
            outgoing=Outgoing(args.code),
            code=args.code,
        )
        return {"result": returned.value, "target": "page", "tab_id": tab.id}
    # This call has no `scope`, so the host refuses any call that the code itself makes.
    sandbox = context.app.sandboxes.get(context.actor, "", None)
    try:
        answer = await sandbox.run(
            lambda peer: peer.ask("code.run", args.code),
            limits.PAGE_SECONDS,
            "execute_script",
        )
        return {"result": jsontext.decode(_returned, answer).value, "target": "sandbox"}
    except TimeoutError:
        raise HostError("tool_timeout", f"The code hit its timeout of {limits.PAGE_SECONDS:g} s.") from None
    except ValueError as error:
        raise HostError("tool_error", f"The result is invalid: {error}") from error


def _fields(tab: Tab, *more: str) -> dict[str, object]:
    return {name: getattr(tab, name) for name in ("id", "url", "title", *more)}
