"""The model "small" has a window of 1,000 tokens."""

import pytest

from support.browser import add_driver
from support.provider import HANG, Answer, calls, failure, json_page, text

SUMMARY = ("user", "[Conversation Summary]\nThe gist.")
OVERFLOW = failure(400, "prompt is too long")
SMALL = 'globalThis.conv = await create({ model: "small", tools: [tool("t", ({ n }) => "r".repeat(n))] });'


def full(answer="Full."):
    return text(answer, tokens=(800, 5))


def test_past_80_percent_a_summary_replaces_older_messages_in_requests_only(tab, provider):
    provider.will(
        text("Roomy.", tokens=(700, 5)), full(), text("The gist.", thinking="Unseen"), text("Third.")
    )
    chunks, stored = tab.run(f"""{SMALL}
        await conv.chat("one");
        await conv.chat("two");
        const chunks = await collect(conv.chatStream("three"));
        await conv.chat("four");
        return [chunks, (await conv.getMessages()).map((m) => [m.role, m.content])]""")
    *_, summarising, third, fourth = provider.requests
    assert "User: one\n\nAssistant: Roomy.\n\nUser: two" in summarising.said[0][1]
    assert "tools" not in summarising.body
    assert third.said == [SUMMARY, ("user", "three")]
    assert fourth.said == [*third.said, ("assistant", "Third."), ("user", "four")]
    assert [chunk.get("content") for chunk in chunks] == ["Third.", None]
    assert chunks[-1]["usage"] == {"inputTokens": 20, "outputTokens": 10}
    assert [content for _, content in stored[:5]] == ["one", "Roomy.", "two", "Full.", "three"]
    assert tuple(stored[5]) == SUMMARY


@pytest.mark.parametrize(("size", "roles"), [(1900, ["user", "assistant", "tool"]), (2400, ["user"])])
def test_a_tool_loop_is_compacted_without_parting_a_call_from_its_result(tab, provider, size, roles):
    provider.will(
        calls(("t", '{"n": 1}')),
        calls(("t", f'{{"n": {size}}}'), tokens=(400, 5)),
        text("The gist."),
        text("Done."),
    )
    assert tab.run(f'{SMALL} return (await conv.chat("go")).content') == "Done."
    assert provider.requests[-1].said[0] == SUMMARY
    assert [role for role, _ in provider.requests[-1].said] == roles


def test_without_usage_the_size_is_estimated_and_a_long_history_summarised_in_pieces(tab, provider):
    provider.will(*[text("The gist.", tokens=None)] * 20)
    tab.run(f"""{SMALL}
        const wide = await create({{ id: conv.id, model: "first" }});
        for (const mark of "abc") await wide.chat(mark.repeat(2500));
        await (await create({{ id: conv.id, model: "small" }})).chat("last");""")
    *pieces, last = provider.requests[3:]
    assert last.said == [SUMMARY, ("user", "last")]
    assert max(len(piece.raw) for piece in pieces) < 4000
    assert all(SUMMARY[1] in piece.said[0][1] for piece in pieces[1:])
    assert "c" * 100 in pieces[-1].said[0][1]


def test_an_overflow_is_compacted_once_and_a_message_that_never_fits_is_withdrawn(tab, provider):
    provider.will(
        text("ok"), OVERFLOW, text("The gist."), text("Fits."), OVERFLOW, text("The gist."), OVERFLOW
    )
    reply, error = tab.run("""
        const conv = await create();
        await conv.chat("one");
        const outcomes = [await conv.chat("two"), await failure(conv.chat("huge"))];
        await conv.chat("small");
        return outcomes""")
    assert (reply["content"], error["errorCode"]) == ("Fits.", "context_too_large")
    assert provider.requests[-1].said == [SUMMARY, ("user", "small")]


@pytest.mark.parametrize("summary", [failure(401), text(" "), text("The gi", finish="length")])
def test_a_failed_summary_loses_nothing(tab, provider, summary):
    provider.will(full(), summary, text("Still."))
    reply, count = tab.run(
        f'{SMALL} await conv.chat("one"); return [await conv.chat("two"), (await conv.getMessages()).length]'
    )
    assert (reply["content"], "could not be summarised" in reply["warning"], count) == ("Still.", True, 4)
    assert [content for _, content in provider.requests[-1].said] == ["one", "Full.", "two"]


def test_an_overflow_after_part_of_the_answer_is_not_asked_again(tab, provider):
    provider.will(text("ok"), text("Half", finish="model_context_window_exceeded"))
    error = tab.run(f'{SMALL} await conv.chat("one"); return failure(conv.chat("two"))')
    assert (error["errorCode"], len(provider.requests)) == ("api_error", 2)


def test_cancelling_during_a_summary_ends_the_turn(tab, provider):
    provider.will(full(), Answer([HANG]))
    tab.run(f"""{SMALL} await conv.chat("one");
        globalThis.stop = new AbortController();
        globalThis.pending = failure(conv.chat("two", {{ signal: stop.signal }}));""")
    assert provider.hanging.wait(20)
    assert tab.run("stop.abort(); return (await pending).errorCode") == "cancelled"
    assert len(provider.requests) == 2


def test_a_summary_holds_after_a_restart_and_a_local_servers_window_is_asked_for(home, launch, provider):
    provider.pages["/v1/models"] = json_page({"data": [{"id": "x"}]})
    home.run("model", "add", "m", "--provider", "openai", "--url", provider.url, "--model", "x")
    add_driver(home)
    chat = 'return (await create({ id: "c" })).chat("TEXT")'
    before = launch()
    assert (
        "window of 4,096"
        in before.first.run(chat.replace('"c"', '"d"').replace("TEXT", "x" * 20_000))["warning"]
    )
    provider.will(text("ok", tokens=(3500, 5)), text("The gist."), text("ok", tokens=(3500, 5)))
    for words in ("one", "two"):
        before.first.run(chat.replace("TEXT", words))
    before.close()

    provider.pages["/props"] = json_page({"default_generation_settings": {"n_ctx": 32_000}})
    launch().first.run(chat.replace("TEXT", "three"))
    assert provider.requests[-1].said == [SUMMARY, ("user", "two"), ("assistant", "ok"), ("user", "three")]
    assert home.json("model", "list")[0]["contextWindow"] == 32_000


def test_a_window_that_a_local_server_tells_holds_for_the_whole_tool_loop(home, launch, provider):
    provider.pages["/v1/models"] = json_page({"data": [{"id": "x"}]})
    home.run("model", "add", "m", "--provider", "openai", "--url", provider.url, "--model", "x")
    add_driver(home)
    provider.pages["/props"] = json_page({"default_generation_settings": {"n_ctx": 32_000}})
    provider.will(*[calls(("t", "{}"), tokens=(5000, 5))] * 3, text("Done."))
    reply = launch().first.run('return (await create({ tools: [tool("t", () => 1)] })).chat("go")')
    assert (reply["content"], reply.get("warning")) == ("Done.", None)
    assert [len(request.said) for request in provider.requests] == [1, 3, 5, 7]
