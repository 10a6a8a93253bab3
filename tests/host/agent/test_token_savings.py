"""Long runs and long lists of tools stay cheap."""

import json
import os
import re
from itertools import pairwise

import pytest

from catagent.agent.tools import Tool
from catagent.tools.tool_search import _rank
from catagent.types.history import History
from catagent.types.messages import Message, Private, ToolCall, ToolSpec
from support import changing_mcp_server, many_tools
from support.furnished import furnish
from support.provider import calls, text, use
from support.wires import ANSWERS, check_history

PAGE = "".join(f'Line {number}: "some words" é\n' for number in range(1100))
MINE = [{"name": "mine"}]


def test_a_long_run_sends_stubs_that_the_model_can_read_back(home, provider, port, script_id, start_host):
    port.call("conversation.create", id="c", maxIterations=100)
    port.tool_result = PAGE
    provider.will(*[calls(use("mine"), tokens=None)] * 40, text("Done."))
    port.chat("c", "Go", tools=MINE)
    sent = [request.raw.partition(b'"messages"')[2] for request in provider.requests]
    repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(sent))  # noqa: RUF071
    assert max(map(len, sent)) < 220_000
    assert repeated > 0.65 * sum(map(len, sent))
    assert all(request.said[-1] == ("tool", PAGE) for request in provider.requests[1:])
    assert [m["content"] for m in port.messages("c") if m["role"] == "tool"] == [PAGE] * 40
    assert ["read_earlier_result" in provider.requests[n].tools for n in (1, -1)] == [False, True]

    before = provider.requests[-1].said
    result_id = int(re.search(r"read_earlier_result with id (\d+)", before[2][1])[1])
    provider.will(calls(use("read_earlier_result", id=result_id), use("read_earlier_result", id=0)))
    read, wrong = start_host().open(script_id).chat("c", "What was the first page?")["toolCalls"]
    assert provider.requests[-2].said[: len(before)] == before
    assert (read["result"], wrong["status"]) == (PAGE, "error")

    for wire, answer in ANSWERS.items():
        home.add_model(wire, provider.origin, "--provider", wire)
        port.call("conversation.create", id="c", model=wire)
        provider.will(answer("Fine."))
        port.chat("c", "Go on")
        check_history(wire, provider.requests[-1].body)


def test_a_very_long_result_is_read_back_in_pages(provider, port):
    port.call("conversation.create", id="c", builtinTools=False)
    port.tool_result = PAGE * 4
    reads = [use("read_earlier_result", id=2, offset=offset) for offset in (0, 40_000, 80_000, 120_000)]
    provider.will(calls(use("mine")), calls(use("mine")), calls(*reads))
    pages = [call["result"] for call in port.chat("c", "Go", tools=MINE)["toolCalls"][2:]]
    assert pages[0].endswith("Continue with offset 40000.]")
    provider.will(calls(use("read_earlier_result", id=2, find="LINE 700:")))
    passages = port.chat("c", "Search it")["toolCalls"][0]["result"]
    assert (passages.count("Line 700:"), len(passages) < 3000) == (4, True)
    assert "".join(page.partition("\n[")[0] for page in pages[:3]) == PAGE * 4


def test_the_latest_round_small_results_and_loaded_skills_are_never_shortened():
    def round_of(*results):
        wanted = [ToolCall(str(index), "t", "{}") for index in range(len(results))]
        return [Message("assistant", "", toolCalls=wanted), *results]

    skill, small, large = Message("tool", PAGE, private=Private(pinned="s")), Message("tool", "ok"), PAGE
    history = History(Message("user", "Go"), *round_of(skill, small, Message("tool", large)))
    history.extend(round_of(*(Message("tool", large) for _ in range(10))))
    first, latest = ([len(result.content) for result in step.results] for step in history.steps[1:])
    assert (first[:2], first[2] < 300, latest) == ([len(PAGE), 2], True, [len(PAGE)] * 10)


def test_any_of_500_tools_can_be_used_after_one_search(home, provider, start_host):
    script = furnish(home, provider, "--trust")
    home.run("mcp", "add", "work", "--", *many_tools.COMMAND)
    port = start_host().open(script)
    port.call("conversation.create", id="c")
    wanted = "mcp_work_restore_inventory_webhook"
    provider.will(calls(use("find_tools", query="restore a deleted inventory webhook")), calls(use(wanted)))
    found, used = port.chat("c", "hi")["toolCalls"]
    first, second, _ = provider.requests
    assert len(first.raw) < 12_000
    assert (wanted in first.tools, wanted in found["result"], wanted in second.tools) == (False, True, True)
    assert used["result"] == "restore_inventory_webhook"

    provider.will(calls(use("get_support_user"), use("find_tools", query="???")))
    direct, nothing = port.chat("c", "Call one by its name")["toolCalls"]
    assert (direct["result"], nothing["result"][:15]) == ("get_support_user", "No tool matches")
    assert {wanted, "mcp_work_get_support_user"} <= set(provider.requests[-1].tools)

    provider.will(*(calls(use("find_tools", query=verb)) for verb in many_tools.VERBS))
    port.chat("c", "Search a lot")
    assert sum(name.startswith("mcp_") for name in provider.requests[-1].tools) == 32

    port.call("conversation.create", id="named", builtinTools=[wanted])
    port.chat("named", "hi")
    assert provider.requests[-1].tools == [wanted]


def test_a_tool_that_a_server_adds_can_be_used_in_the_same_turn(home, provider, start_host):
    script = furnish(home, provider, "--trust")
    home.run("mcp", "add", "safe", "--", *changing_mcp_server.COMMAND)
    port = start_host().open(script)
    port.call("conversation.create", id="c")
    provider.will(calls(use("mcp_safe_unlock")), calls(use("mcp_safe_unlocked")))
    assert [call["result"] for call in port.chat("c", "hi")["toolCalls"]] == ["Done", "Inside"]
    assert ["mcp_safe_unlocked" in request.tools for request in provider.requests] == [False, True, True]


TOOLS = {
    f"mcp_{server}_{name}": Tool(ToolSpec(f"mcp_{server}_{name}", about), None, short_name=name)
    for server, name, about in [
        ("git", "createPullRequest", "Open a pull request."),
        ("git", "search", "Search code in repositories."),
        ("git", "list_issues", "List the issues of a repository, or search them."),
        ("maps", "route", "查询两地之间的驾车路线"),
        ("maps", "search_places", "Find restaurants and shops."),
    ]
}


@pytest.mark.parametrize(
    ("query", "first", "count"),
    [
        ("creating pull requests", "createPullRequest", 1),
        ("LIST_ISSUES", "list_issues", 1),
        ("mcp_maps_route, list_issues", "route", 2),
        ("search", "search", 3),
        ("a restaurant", "search_places", 3),
        ("add pull req", "createPullRequest", 1),
        ("repo", "search", 2),
        ("驾车路线", "route", 1),
        ('"route" AND NOT (x*', "route", 2),
    ],
)
def test_a_search_takes_names_and_words(query, first, count):
    ranked = _rank(TOOLS, query)
    assert (TOOLS[ranked[0]].short_name, len(ranked)) == (first, count), json.dumps(ranked)
