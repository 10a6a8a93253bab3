"""The built-in tools. Users pay for these descriptions with every request, so they are short."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple

from catagent.agent.tools import Lane, Result, ToolDefinition, ToolGroup
from catagent.tools import files, pages, planning, subagents, web
from catagent.tools.overflow import within_bounds
from catagent.tools.scene import Scene
from catagent.types.messages import ToolSpec
from catagent.util import new_id

Arguments = dict[str, Any]


def _free(given: Arguments) -> Lane:
    return (new_id(),)


def _of_tab(given: Arguments) -> Lane:
    """Without a tab's id, a call may mean any of them."""
    if given.get("target") == "sandbox":
        return ("sandbox",)
    return ("tabs",) if given.get("tab_id") is None else ("tabs", str(given["tab_id"]))


def _of_own_tab(given: Arguments) -> Lane:
    return ("tabs", str(given.get("tab_id") or new_id()))


def _of_path(given: Arguments) -> Lane:
    return ("files", *(name for name in str(given.get("path") or "").split("/") if name not in ("", ".")))


def _of_todos(given: Arguments) -> Lane:
    return ("todos",)


class BuiltIn(NamedTuple):
    kind: ToolDefinition[Any]
    run: Callable[[Scene, Any], Awaitable[object]]


_OF_BROWSER = [
    BuiltIn(
        ToolDefinition(
            "get_tab_content",
            "Read a tab as Markdown. A comment before a control gives its CSS selector.",
            pages.Content,
            _of_tab,
        ),
        pages.content,
    ),
    BuiltIn(ToolDefinition("list_tabs", "List the open tabs.", pages.Filter, _of_tab), pages.list_tabs),
    BuiltIn(
        ToolDefinition(
            "open_tab", "Open a URL in the user's browser, signed in as they are.", pages.Open, _of_own_tab
        ),
        pages.open_tab,
    ),
    BuiltIn(ToolDefinition("close_tab", "Close a tab.", pages.OfTab, _of_tab), pages.close_tab),
    BuiltIn(
        ToolDefinition("activate_tab", "Bring a tab to the front.", pages.OfTab, _of_tab), pages.activate_tab
    ),
    BuiltIn(
        ToolDefinition(
            "execute_script",
            "Run the body of an async JavaScript function and get what it returns, as JSON. "
            "In a page: to click, fill and read. In the sandbox: "
            "to calculate, with no page or network.",
            pages.Execute,
            _of_tab,
        ),
        pages.execute,
    ),
]
_FOR_ALL = [
    BuiltIn(
        ToolDefinition(
            "web_fetch",
            "Get the text of a web page, PDF or JSON, without cookies or JavaScript.",
            web.Fetch,
            _free,
        ),
        web.fetch,
    ),
    BuiltIn(ToolDefinition("web_search", "Search the web.", web.Query, _free), web.search),
    BuiltIn(
        ToolDefinition("opfs_write", "Write a file in the workspace.", files.Write, _of_path), files.write
    ),
    BuiltIn(
        ToolDefinition("opfs_read", "Read a workspace file. Page through long ones.", files.Read, _of_path),
        files.read,
    ),
    BuiltIn(
        ToolDefinition("opfs_list", "List a workspace folder.", files.Folder, _of_path), files.list_entries
    ),
    BuiltIn(
        ToolDefinition("opfs_delete", "Delete a workspace file or folder.", files.At, _of_path), files.delete
    ),
    BuiltIn(
        ToolDefinition("create_task", "Add an item to your to-do list.", planning.Create, _of_todos),
        planning.create,
    ),
    BuiltIn(
        ToolDefinition("update_task", "Change a to-do item.", planning.Update, _of_todos), planning.update
    ),
    BuiltIn(
        ToolDefinition("list_tasks", "Show your to-do list.", planning.Nothing, _of_todos),
        planning.list_items,
    ),
]
_NOT_FOR_SUBAGENTS = [
    BuiltIn(
        ToolDefinition(
            "ask_user", "Ask the user, when you cannot go on without them.", planning.Ask, lambda _: ("user",)
        ),
        planning.ask_user,
    ),
    BuiltIn(
        ToolDefinition(
            "agent",
            "Hand a self-contained job to a sub-agent and get its answer. Several can run at once.",
            subagents.Job,
            _of_own_tab,
        ),
        subagents.delegate,
    ),
]


def describe_all() -> list[ToolSpec]:
    """Each is worked out once, which takes as long as a whole turn."""
    return [kind.spec for kind, _ in (*_FOR_ALL, *_OF_BROWSER, *_NOT_FOR_SUBAGENTS)]


def built_in(scene: Scene) -> ToolGroup:
    possible = (
        _FOR_ALL + _OF_BROWSER * scene.services.browser.has_tabs + _NOT_FOR_SUBAGENTS * (not scene.parent)
    )
    return ToolGroup(
        [kind.bind(partial(_run, run, scene)) for kind, run in possible if scene.wants(kind.name)],
        unasked=scene.root.settings.builtinTools is True,
    )


async def _run(run: Callable[[Scene, Any], Awaitable[object]], scene: Scene, given: object) -> Result:
    return await within_bounds(scene, run(scene, given))
