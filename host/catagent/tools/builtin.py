"""The built-in tools. Users pay for these descriptions with every request, so they are short."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, OrderKey, Tool, define_tool
from catagent.app import App
from catagent.tools import files, pages, planning, subagents, web
from catagent.tools.overflow import limit_result
from catagent.util import new_id

P = TypeVar("P", bound=Struct)


def _tool(
    name: str,
    description: str,
    params: type[P],
    run: Callable[[RunContext, P], Awaitable[object]],
    order_key: Callable[[Arguments], OrderKey],
) -> Tool:
    return define_tool(
        name, description, params, lambda context, args: limit_result(context, run(context, args)), order_key
    )


def _independent(args: Arguments) -> OrderKey:
    return (new_id(),)


def _by_tab(args: Arguments) -> OrderKey:
    """A call without a tab id may affect any tab."""
    if args.get("target") == "sandbox":
        return ("sandbox",)
    return ("tabs",) if args.get("tab_id") is None else ("tabs", str(args["tab_id"]))


def _by_tab_or_new(args: Arguments) -> OrderKey:
    return ("tabs", str(args.get("tab_id") or new_id()))


def _by_path(args: Arguments) -> OrderKey:
    return ("files", *(name for name in str(args.get("path") or "").split("/") if name not in ("", ".")))


def _todo_list(args: Arguments) -> OrderKey:
    return ("todos",)


_NEED_BROWSER = [
    _tool(
        "get_tab_content",
        "Read a tab as Markdown. A comment before a control gives its CSS selector.",
        pages.Content,
        pages.content,
        _by_tab,
    ),
    _tool("list_tabs", "List the open tabs.", pages.Filter, pages.list_tabs, _by_tab),
    _tool(
        "open_tab",
        "Open a URL in the user's browser, signed in as they are.",
        pages.Open,
        pages.open_tab,
        _by_tab_or_new,
    ),
    _tool("close_tab", "Close a tab.", pages.TabId, pages.close_tab, _by_tab),
    _tool("activate_tab", "Bring a tab to the front.", pages.TabId, pages.activate_tab, _by_tab),
    _tool(
        "execute_script",
        "Run the body of an async JavaScript function and get what it returns, as JSON. "
        "In a page: to click, fill and read. In the sandbox: to calculate, with no page or network.",
        pages.Execute,
        pages.execute,
        _by_tab,
    ),
]

_OTHERS = [
    _tool(
        "web_fetch",
        "Get the text of a web page, PDF, Office file or JSON, without cookies or JavaScript.",
        web.Fetch,
        web.fetch,
        _independent,
    ),
    _tool("web_search", "Search the web.", web.Query, web.search, _independent),
    _tool("opfs_write", "Write a file in the workspace.", files.Write, files.write, _by_path),
    _tool(
        "opfs_read",
        "Read a workspace file, also PDF, Office or image. Page through long ones.",
        files.Read,
        files.read,
        _by_path,
    ),
    _tool("opfs_list", "List a workspace folder.", files.Folder, files.list_entries, _by_path),
    _tool("opfs_delete", "Delete a workspace file or folder.", files.AtPath, files.delete, _by_path),
    _tool("create_task", "Add an item to your to-do list.", planning.Create, planning.create, _todo_list),
    _tool("update_task", "Change a to-do item.", planning.Update, planning.update, _todo_list),
    _tool("list_tasks", "Show your to-do list.", planning.NoArguments, planning.list_items, _todo_list),
    _tool(
        "ask_user",
        "Ask the user, when you cannot go on without them.",
        planning.Ask,
        planning.ask_user,
        lambda _: ("user",),
    ),
    _tool(
        "agent",
        "Hand a self-contained job to a sub-agent and get its answer. Several can run at once.",
        subagents.Job,
        subagents.delegate,
        _by_tab_or_new,
    ),
]


def built_in_tools(app: App) -> list[Tool]:
    return [*_OTHERS, *_NEED_BROWSER] if app.browser.has_tabs else _OTHERS
