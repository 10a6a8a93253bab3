"""create, get, and what a conversation keeps."""

import time

import pytest

from support.provider import calls, text

pytestmark = pytest.mark.firefox


def test_a_new_conversation_has_the_default_model_and_no_title(tab):
    one, two, blank = tab.run(
        'return [await create(), await create({}), await create({ model: "", id: "" })]'
    )
    assert (one["title"], one["modelId"], blank["modelId"]) == ("New Chat", "first", "first")
    assert len({one["id"], two["id"], blank["id"], ""}) == 4


def test_chat_gives_the_answer_with_thinking_usage_and_duration(tab, provider):
    provider.will(text("Hel", "lo", thinking="Hm.", tokens=(12, 3)))
    reply = tab.run('return (await create({ model: "second" })).chat("Hi")')
    assert reply.pop("durationMs") >= 0
    assert reply == {"content": "Hello", "thinking": "Hm.", "usage": {"inputTokens": 12, "outputTokens": 3}}
    (request,) = provider.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "second-name")
    assert request.body["stream_options"] == {"include_usage": True}
    assert "authorization" not in request.headers
    assert "web_fetch" in request.tools


def test_system_follows_the_built_in_prompt_and_is_not_a_message(tab, provider):
    roles = tab.run("""
        await (await create()).chat("a");
        const conv = await create({ system: "Be brief." });
        await conv.chat("a");
        return (await conv.getMessages()).map((m) => m.role)""")
    built_in, both = (request.body["messages"][0] for request in provider.requests)
    assert both == {"role": "system", "content": built_in["content"] + "\n\nBe brief."}
    assert roles == ["user", "assistant"]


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


def test_resuming_replaces_the_options_given_and_keeps_the_rest(tab, open_tab, provider):
    tab.run('await (await create({ id: "resumed", system: "One.", model: "second" })).chat("first")')
    open_tab().run("""
        await (await create({ id: "resumed" })).chat("second");
        await (await create({ id: "resumed", system: "Two.", model: "" })).chat("third");""")
    _, kept, replaced = provider.requests
    assert kept.body["messages"][0]["content"].endswith("One.")
    assert replaced.body["messages"][0]["content"].endswith("Two.")
    assert replaced.body["model"] == "second-name"
    assert [content for _, content in replaced.said] == ["first", "ok", "second", "ok", "third"]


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


@pytest.mark.parametrize(
    ("first", "title"), [("x" * 30, "x" * 30), ("x" * 31, "x" * 30 + "..."), ("😀" * 31, "😀" * 30 + "...")]
)
def test_the_title_is_the_start_of_the_first_message(tab, first, title):
    assert (
        tab.run(f'const c = await create(); await c.chat("{first}"); await c.chat("b"); return c.title')
        == title
    )


def test_properties_stay_current_on_every_instance_and_are_read_only(tab):
    assert tab.run("""
        const early = await create({ id: "current" });
        const late = await create({ id: "current", model: "second" });
        await collect(late.chatStream("Streamed"));
        early.title = "mine";
        return early""") == {"id": "current", "title": "Streamed", "modelId": "second"}


def test_an_unknown_model_is_refused_with_the_known_ones(tab, provider):
    error = tab.run('return failure(create({ model: "frist" }))')
    assert (error["isError"], error["errorCode"]) == (True, "not_found")
    assert "first, second, down" in error["message"]
    assert not provider.requests


def test_get_messages_has_every_field(tab, provider):
    provider.will(calls(("add", '{"a":1}'), say="Adding.", thinking="Sum."), text("Two.", tokens=(20, 1)))
    before = time.time() * 1000 - 1
    messages = tab.run("""
        const conv = await create({ id: "fields", tools: [tool("add", ({ a }) => a + 1)] });
        await conv.chat([{ type: "text", text: "1+1" }, { type: "text", text: "please" }]);
        return conv.getMessages()""")
    ids = [message.pop("id") for message in messages]
    assert len(set(ids)) == 4
    assert [message.pop("parentId", None) for message in messages] == [None, *ids[:-1]]
    assert all(before <= message.pop("createtime") <= time.time() * 1000 for message in messages)
    assert {message.pop("conversationId") for message in messages} == {"fields"}
    assert messages[-1].pop("durationMs") >= 0
    call = {"id": "call_0", "name": "add", "arguments": '{"a":1}', "result": "2", "status": "completed"}
    assert messages == [
        {"role": "user", "content": [{"type": "text", "text": "1+1"}, {"type": "text", "text": "please"}]},
        {
            "role": "assistant",
            "content": "Adding.",
            "thinking": {"content": "Sum."},
            "toolCalls": [call],
            "modelId": "first",
        },
        {"role": "tool", "content": "2", "toolCallId": "call_0"},
        {
            "role": "assistant",
            "content": "Two.",
            "modelId": "first",
            "usage": {"inputTokens": 30, "outputTokens": 6},
        },
    ]
    assert provider.requests[0].said == [("user", "1+1\nplease")]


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


def test_an_ephemeral_conversation_remembers_but_is_not_stored(tab, provider, shared_browser):
    assert tab.run("""
        const conv = await create({ id: "fleeting", ephemeral: true, system: "Only this." });
        await conv.chat("zebra-one");
        await conv.chat("zebra-two");
        await (await create({ id: "fleeting", ephemeral: true })).chat("apart");
        return [(await conv.getMessages()).length, conv.title, await get("fleeting")]""") == [
        4,
        "zebra-one",
        None,
    ]
    assert provider.requests[1].body["messages"][0] == {"role": "system", "content": "Only this."}
    assert len(provider.requests[1].said) == 3
    assert provider.requests[2].body["messages"] == [{"role": "user", "content": "apart"}]
    assert not [file for file in shared_browser.home.data.glob("*.*") if b"zebra" in file.read_bytes()]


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
