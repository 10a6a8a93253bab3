"""Lets a model find and load MCP tools on demand, when there are too many to list in every request."""

import itertools
import re
import sqlite3
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, Tool, ToolGroup, define_tool
from catagent.types.results import Result

LOADED_PER_SEARCH = 8
MOST_LOADED = 32
"""Beyond this, the tools that were used longest ago are unloaded."""
CATALOGUE_BYTES = 3000
SUMMARY_CHARACTERS = 100
QUERY_WORDS = 50

_SYNONYMS = [
    {"create", "add", "new", "make"},
    {"delete", "remove"},
    {"update", "edit", "change", "modify", "set"},
    {"get", "read", "fetch", "show"},
    {"search", "find", "query"},
]
"""The verbs that servers use interchangeably in tool names."""
_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?=[\u3040-\u9fff])|(?<=[\u3040-\u9fff])")
"""Inside a camelCase name, and around each Chinese or Japanese character."""


class Query(Struct):
    query: Annotated[str, Meta(description="Tool names, or keywords in the language of the names")]


def searchable(by_server: Mapping[str, Sequence[Tool]]) -> ToolGroup:
    """A group that lists `find_tools` and the tools loaded so far. The others can still be called by name."""
    tools = {tool.spec.name: tool for tool in itertools.chain(*by_server.values())}
    callable_tools = {name: replace(tool, run=partial(_load_and_run, tool)) for name, tool in tools.items()}
    # The catalogue shows the names without their prefix, so models also call them that way.
    counts = Counter(tool.short_name for tool in tools.values())
    by_short_name = {
        tool.short_name: tool for tool in callable_tools.values() if counts[tool.short_name] == 1
    }
    description = (
        f"Find and load tools of the user's MCP servers, so that you can call them.\n{_catalogue(by_server)}"
    )

    def loaded(context: RunContext) -> list[Tool]:
        return [callable_tools[name] for name in context.conversation.notes().tools if name in tools]

    return ToolGroup(
        "mcp",
        [define_tool("find_tools", description, Query, partial(_find, tools))],
        current_tools=loaded,
        find_unlisted=lambda context, name: callable_tools.get(name) or by_short_name.get(name),
    )


def _catalogue(by_server: Mapping[str, Sequence[Tool]]) -> str:
    """A line for each server: its tools' names or, if those do not fit, the words that they consist of."""
    lines, space = [], CATALOGUE_BYTES
    for done, (server, tools) in enumerate(sorted(by_server.items(), key=lambda item: len(item[1]))):
        share, names = space // (len(by_server) - done), " ".join(tool.short_name for tool in tools)
        line = f"{server}: {names}"
        if len(line.encode()) > share:
            words = Counter(_words(names))
            line = f"{server} has {len(tools)} tools, with these words in their names: " + " ".join(
                word for word, _ in words.most_common()
            )
        lines.append(line.encode()[:share].decode(errors="ignore"))
        space -= len(lines[-1].encode())
    return "\n".join(lines)


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _WORD_BREAK.sub(" ", text).lower())


async def _find(tools: Mapping[str, Tool], context: RunContext, args: Query) -> Result:
    ranked = _rank(tools, args.query)
    if not ranked:
        return "No tool matches. Search again with the names or words in the description of find_tools."
    _load(context, ranked[:LOADED_PER_SEARCH])
    lines = ["These tools are now loaded. Call them directly:"]
    for name in ranked[:LOADED_PER_SEARCH]:
        lines.append(f"- {name}: {textwrap.shorten(tools[name].spec.description, SUMMARY_CHARACTERS)}")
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
    words = _words(query)[:QUERY_WORDS]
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
            (" OR ".join(map(_search_term, words)) or '""',),
        )
        only_word = named[terms[0]] if len(terms) == 1 else []
        return list(dict.fromkeys([*exact, *only_word, *(name for (name,) in matches)]))


def _search_term(word: str) -> str:
    """Also matches a verb's synonyms, and longer words, such as "repository" for "repo"."""
    alike = next((group for group in _SYNONYMS if word in group), {word})
    return " OR ".join(f'"{each}"*' if len(each) >= 4 else f'"{each}"' for each in sorted(alike))


async def _load_and_run(tool: Tool, context: RunContext, arguments: Arguments) -> Result:
    _load(context, [tool.spec.name])
    return await tool.run(context, arguments)


def _load(context: RunContext, names: Sequence[str]) -> None:
    with context.conversation.editing_notes() as notes:
        notes.tools = [*(name for name in notes.tools if name not in names), *names][-MOST_LOADED:]
