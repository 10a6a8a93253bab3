"""The tools for tabs, and execute_script."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from catagent import limits
from catagent.browser.tabs import Tab, TabAccess
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.questions import Level
from catagent.tools.extraction import Narrowing, narrowed, parsed
from catagent.tools.scene import Scene
from catagent.util import jsontext
from catagent.util.patterns import fits

Pattern = Annotated[str, Meta(description="Regular expression")]


class OfTab(Struct):
    tab_id: int


class Content(Narrowing):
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


async def content(scene: Scene, given: Content) -> object:
    _, page = await scene.services.tabs.act(
        _Outline, TabAccess(scene.actor), given.tab_id, Level.READ, "outline", selector=given.selector
    )
    fields = await narrowed(
        scene, await parsed(scene, "annotated", page.html, page.selectors, page.url), given
    )
    fields["truncated"] = fields["truncated"] or page.cut
    return {
        "tab_id": given.tab_id,
        "url": page.url,
        "title": page.title,
        **fields,
        "used_selector": given.selector or None,
    }


async def list_tabs(scene: Scene, given: Filter) -> object:
    await scene.services.guard.require(scene.actor, questions.TAB_LIST)

    def wanted(tab: Tab) -> bool:
        equal = ((given.active, tab.active), (given.window_id, tab.windowId), (given.audible, tab.audible))
        patterns = ((given.url_pattern, tab.url), (given.title_pattern, tab.title))
        return all(asked in (None, actual) for asked, actual in equal) and all(
            fits(pattern, text, ignore_case=True) for pattern, text in patterns if pattern
        )

    tabs = filter(wanted, await scene.services.tabs.all())
    return [_fields(tab, "active", "windowId", "index", "audible", "status") for tab in tabs]


async def open_tab(scene: Scene, given: Open) -> object:
    seconds = limits.PAGE_SECONDS if given.wait_until_loaded else None
    tab = await scene.services.tabs.navigate(
        TabAccess(scene.actor),
        given.url,
        given.tab_id,
        seconds,
        active=given.active,
        windowId=given.window_id,
    )
    return _fields(tab, "windowId", "index", "status")


async def close_tab(scene: Scene, given: OfTab) -> object:
    await scene.services.tabs.act(object, TabAccess(scene.actor), given.tab_id, Level.ACT, "close")
    return {"success": True, "tab_id": given.tab_id}


async def activate_tab(scene: Scene, given: OfTab) -> object:
    tab, _ = await scene.services.tabs.act(
        object, TabAccess(scene.actor), given.tab_id, Level.READ, "activate"
    )
    return _fields(tab, "windowId") | {"active": True}


async def execute(scene: Scene, given: Execute) -> object:
    if given.target == "page":
        tab, returned = await scene.services.tabs.act(
            _Returned, TabAccess(scene.actor), given.tab_id, Level.ACT, "execute", code=given.code
        )
        return {"result": returned.value, "target": "page", "tab_id": tab.id}
    # The call has no scope, so the host lets none of the code's own calls in.
    sandbox = scene.services.sandboxes.get(scene.actor.owner, "", None)
    try:
        answer = await sandbox.run(
            lambda peer: peer.ask("code.run", scene.services.sandboxes.stoppable(given.code)),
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
