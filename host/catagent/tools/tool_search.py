"""Lets a model find and load MCP tools on demand, when there are too many to list in every request."""

import itertools
import re
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, Tool, ToolGroup, define_tool
from catagent.tools.overflow import result_limit
from catagent.types.results import Result

LOADED_PER_SEARCH = 8
MOST_LOADED = 32
"""Beyond this, the tools that were used longest ago are unloaded."""
CATALOGUE_BYTES = 3000
SUMMARY_CHARACTERS = 100
QUERY_WORDS = 50

_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])")
"""Inside a camelCase name, and around each Chinese or Japanese character."""


class Query(Struct):
    query: Annotated[str, Meta(description="Tool names, or a few words on what the tool should do")]


def searchable(by_server: Mapping[str, Sequence[Tool]]) -> ToolGroup:
    """A group that lists `find_tools` and the tools loaded so far. The others can still be called by name."""
    tools = {tool.spec.name: tool for tool in itertools.chain(*by_server.values())}
    callable_tools = {name: replace(tool, run=partial(_load_and_run, tool)) for name, tool in tools.items()}
    description = (
        f"Find and load tools of the user's MCP servers, so that you can call them.\n{_catalogue(by_server)}"
    )

    def loaded(context: RunContext) -> list[Tool]:
        return [callable_tools[name] for name in context.conversation.notes().tools if name in tools]

    return ToolGroup(
        "mcp",
        [define_tool("find_tools", description, Query, partial(_find, tools))],
        current_tools=loaded,
        find_unlisted=lambda context, name: callable_tools.get(name),
        by_default=True,
    )


def _catalogue(by_server: Mapping[str, Sequence[Tool]]) -> str:
    """A line for each server, with as many of its tools' names as its share of the space allows."""
    lines, space = [], CATALOGUE_BYTES
    for done, (server, tools) in enumerate(sorted(by_server.items(), key=lambda item: len(item[1]))):
        line, share = f"{server} ({len(tools)} tools):", space // (len(by_server) - done)
        for tool in tools:
            if len(f"{line} {tool.short_name}".encode()) > share:
                line += " …"
                break
            line += f" {tool.short_name}"
        lines.append(line)
        space -= len(line.encode())
    return "\n".join(lines)


async def _find(tools: Mapping[str, Tool], context: RunContext, args: Query) -> Result:
    ranked = _rank(tools, args.query)
    if not ranked:
        names = " ".join(tools)[: result_limit(context)]
        return f"No tool matches. Search with other words, in English, or for one of these names: {names}"
    _load(context, ranked[:LOADED_PER_SEARCH])
    lines = ["These tools are now loaded. Call them directly:"]
    for name in ranked[:LOADED_PER_SEARCH]:
        lines.append(f"- {name}: {' '.join(tools[name].spec.description.split())[:SUMMARY_CHARACTERS]}")
    if others := ranked[LOADED_PER_SEARCH : 4 * LOADED_PER_SEARCH]:
        lines.append(f"Other matches, which you can load by name: {' '.join(others)}")
    return "\n".join(lines)


def _rank(tools: Mapping[str, Tool], query: str) -> list[str]:
    """The names of the matching tools, best first. A query that only names tools gets exactly those."""
    terms = re.findall(r"[\w.-]+", query.casefold())[:QUERY_WORDS]
    named = {
        term: [name for name, tool in tools.items() if term in (name.casefold(), tool.short_name.casefold())]
        for term in terms
    }
    # A plain word such as "search" may be one tool's whole name, and still be meant as a keyword.
    exact = [name for term in terms if not term.isalpha() for name in named[term]]
    if terms and all(named[term] and not term.isalpha() for term in terms):
        return list(dict.fromkeys(exact))
    words = re.findall(r"[^\W_]+", _WORD_BREAK.sub(" ", query))[:QUERY_WORDS]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE tools USING fts5(id UNINDEXED, name, about, tokenize = porter)")
        index.executemany(
            "INSERT INTO tools VALUES (?, ?, ?)",
            (
                (
                    name,
                    _WORD_BREAK.sub(" ", f"{name} {tool.short_name}"),
                    _WORD_BREAK.sub(" ", tool.spec.description),
                )
                for name, tool in tools.items()
            ),
        )
        matches = index.execute(
            "SELECT id FROM tools WHERE tools MATCH ? ORDER BY bm25(tools, 0, 3, 1)",
            (" OR ".join(f'"{word}"' for word in words) or '""',),
        )
        only_word = named[terms[0]] if len(terms) == 1 else []
        return list(dict.fromkeys([*exact, *only_word, *(name for (name,) in matches)]))


async def _load_and_run(tool: Tool, context: RunContext, arguments: Arguments) -> Result:
    _load(context, [tool.spec.name])
    return await tool.run(context, arguments)


def _load(context: RunContext, names: Sequence[str]) -> None:
    with context.conversation.editing_notes() as notes:
        notes.tools = [*(name for name in notes.tools if name not in names), *names][-MOST_LOADED:]
