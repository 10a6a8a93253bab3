"""What the extension does for `create` and `get`: options, properties, handlers and the order of calls."""

import pytest

from support.provider import text

pytestmark = pytest.mark.firefox


def test_chat_gives_the_answer_with_thinking_usage_and_duration(tab, provider):
    provider.will(text("Hel", "lo", thinking="Hm.", tokens=(12, 3)))
    reply = tab.run('return (await create({ model: "second" })).chat("Hi")')
    assert reply.pop("durationMs") >= 0
    assert reply == {"content": "Hello", "thinking": "Hm.", "usage": {"inputTokens": 12, "outputTokens": 3}}
    assert provider.requests[0].body["model"] == "second-name"


def test_every_option_is_taken_and_unknown_ones_are_ignored(tab):
    assert (
        tab.run("""
        const loop = {}; loop.loop = loop;
        const all = { id: "all", system: "s", model: "second", maxIterations: 3, tools: [], commands: {},
          ephemeral: false, cache: false, background: true, whatever: loop };
        await create({ ...all, skills: "auto", builtinTools: false });
        const conv = await create({ ...all, skills: ["unknown"], builtinTools: ["web_fetch"], system: null });
        return (await conv.chat("hi")).content""")
        == "ok"
    )


def test_get_finds_a_conversation_without_its_handlers(tab, provider):
    missing, found = tab.run("""
        await create({ id: "got", tools: [tool("t", () => 1)], commands: { "/c": () => "mine" } });
        const conv = await get("got");
        await conv.chat("/c");
        return [[await get("never made"), await get(undefined)], conv]""")
    assert missing == [None, None]
    assert found == {"id": "got", "title": "/c", "modelId": "first"}
    assert provider.requests[0].said == [("user", "/c")]
    assert "t" not in provider.requests[0].tools


def test_properties_stay_current_on_every_instance_and_are_read_only(tab):
    assert tab.run("""
        const early = await create({ id: "current" });
        const late = await create({ id: "current", model: "second" });
        await collect(late.chatStream("Streamed"));
        early.title = "mine";
        return early""") == {"id": "current", "title": "Streamed", "modelId": "second"}


def test_clear_drops_the_history_and_keeps_id_and_settings(tab, provider):
    assert tab.run("""
        const conv = await create({ id: "cleared", system: "Kept.", model: "second" });
        await conv.chat("old");
        const returned = await conv.clear();
        const after = [returned, await conv.getMessages(), { ...conv }];
        await conv.chat("new");
        await conv.save();
        return after""") == [None, [], {"id": "cleared", "title": "New Chat", "modelId": "second"}]
    assert provider.requests[1].said == [("user", "new")]
    assert provider.requests[1].body["messages"][0]["content"].endswith("Kept.")


def test_turns_of_one_conversation_queue_in_order_whatever_their_size(tab, provider):
    provider.will(text("1"), text("2"), text("3"))
    assert tab.run("""
        const conv = await create();
        const replies = await Promise.all([conv.chat("a".repeat(2e6)), conv.chat("b"), conv.chat("c")]);
        return replies.map((reply) => reply.content)""") == ["1", "2", "3"]
    assert [content[0] for _, content in provider.requests[2].said] == ["a", "1", "b", "2", "c"]


def test_save_makes_an_ephemeral_conversation_persistent(tab, open_tab, provider):
    tab.run("""
        const conv = await create({ id: "saved", ephemeral: true, system: "Mine." });
        await conv.chat("before");
        await Promise.all([conv.save(), conv.save(), conv.chat("during")]);
        await conv.chat("after");""")
    assert open_tab().run("""
        const conv = await get("saved");
        return [conv.title, (await conv.getMessages()).map((m) => m.content)]""") == [
        "before",
        ["before", "ok", "during", "ok", "after", "ok"],
    ]
    assert provider.requests[2].body["messages"][0]["content"].endswith(".\n\nMine.")


def test_save_never_overwrites_a_stored_conversation(tab):
    error, stored, fleeting = tab.run("""
        const stored = await create({ id: "taken" });
        await stored.chat("stored");
        const fleeting = await create({ id: "taken", ephemeral: true });
        await fleeting.chat("fleeting");
        const first = async (conv) => (await conv.getMessages())[0].content;
        return [await failure(fleeting.save()), await first(stored), await first(fleeting)]""")
    assert (error["errorCode"], stored, fleeting) == ("invalid_argument", "stored", "fleeting")
