"""How the extension runs a script's tool handlers."""

import json

import pytest

from support.provider import calls, text

pytestmark = pytest.mark.firefox


def test_tools_run_in_order_and_the_reply_covers_all_rounds(tab, provider):
    provider.will(
        calls(("slow", '{"n":1}'), ("quick", ""), say="Working.", thinking="A."),
        calls(("quick", "{}"), thinking="B."),
        text("Done."),
    )
    reply, order = tab.run("""
        const order = [];
        const schema = { type: "object", properties: { n: { type: "number", "x-mine": [1, null] } } };
        const slow = async (args, signal) => {
          order.push(["slow", args, signal instanceof AbortSignal]);
          await new Promise((resolve) => setTimeout(resolve, 50));
          order.push("slow ended");
          return document.title;
        };
        const conv = await create({
            builtinTools: false,
          tools: [tool("slow", slow, { parameters: schema }), tool("quick", (args) => void order.push(args))] });
        return [await conv.chat("go"), order]""")
    assert order == [["slow", {"n": 1}, True], "slow ended", {}, {}]
    assert (reply["content"], reply["thinking"]) == ("Done.", "A.B.")
    assert reply["usage"] == {"inputTokens": 30, "outputTokens": 15}
    assert [(c["name"], c["result"], c["status"]) for c in reply["toolCalls"]] == [
        ("slow", "Test", "completed"),
        ("quick", "null", "completed"),
        ("quick", "null", "completed"),
    ]
    schema = {"type": "object", "properties": {"n": {"type": "number", "x-mine": [1, None]}}}
    assert provider.requests[0].body["tools"][1] == {
        "type": "function",
        "function": {"name": "slow", "description": "slow", "parameters": schema},
    }


@pytest.mark.parametrize(
    ("returned", "sent"),
    [
        ("'a \"b\"'", 'a "b"'),
        ("({ a: [1] })", '{"a":[1]}'),
        ("0", "0"),
        ("''", ""),
        ("({ content: 'plain' })", '{"content":"plain"}'),
        ("({ content: 'text', attachments: [] })", "text"),
        ("'cut 😀'.slice(0, 5)", "cut \ufffd"),
    ],
)
def test_a_result_goes_as_it_is_or_as_json(tab, provider, returned, sent):
    provider.will(calls(("t", "{}")))
    tab.run(f'await (await create({{ tools: [tool("t", () => {returned})] }})).chat("go")')
    assert provider.requests[1].said[-1] == ("tool", sent)


@pytest.mark.parametrize(
    ("handler", "complaint"),
    [
        ("throw new Error('Boom')", "Boom"),
        ("throw 'a string'", "a string"),
        ("throw undefined", "undefined"),
        ("const o = {}; o.o = o; return o", "cannot be sent as JSON"),
    ],
)
def test_a_handlers_failure_is_a_result_and_the_turn_goes_on(tab, provider, handler, complaint):
    provider.will(calls(("t", "{}")), text("Sorry."))
    reply, stored = tab.run(f"""
        const conv = await create({{ tools: [tool("t", () => {{ {handler} }})] }});
        return [await conv.chat("go"), (await conv.getMessages())[1].toolCalls]""")
    assert (reply["content"], reply["toolCalls"][0]["status"]) == ("Sorry.", "error")
    assert stored == reply["toolCalls"]
    *_, asked, answered = provider.requests[1].body["messages"]
    assert complaint in json.loads(answered["content"])["error"]
    assert asked["tool_calls"][0]["function"]["arguments"] == "{}"


def test_per_call_tools_merge_win_and_last_for_that_call_only(tab, provider):
    provider.will(calls(("a", ""), ("b", ""), ("c", "")), text("ok"), calls(("a", "")))
    results = tab.run("""
        const conv = await create({ builtinTools: false, tools: [tool("a", () => "created"), tool("b", () => "kept")] });
        const first = await conv.chat("1", { tools: [tool("a", () => "per call"), tool("c", () => "extra")] });
        return [first, await conv.chat("2")].map((reply) => reply.toolCalls.map((call) => call.result))""")
    assert results == [["per call", "kept", "extra"], ["created"]]
    offered = [[tool["function"]["name"] for tool in request.body["tools"]] for request in provider.requests]
    assert offered == [["a", "b", "c"]] * 2 + [["a", "b"]] * 2


def test_a_handler_cannot_chat_in_its_own_conversation_but_can_in_another(tab, provider):
    provider.will(calls(("t", "{}")), text("inner"), text("outer"))
    reply = tab.run("""
        const handler = async () => [
          (await failure(conv.chat("x"))).errorCode,
          (await failure(conv.chatStream("x"))).errorCode,
          (await failure((await get(conv.id)).clear())).errorCode,
          (await conv.getMessages()).length,
          (await (await create({ ephemeral: true })).chat("x")).content];
        const conv = await create({ tools: [tool("t", handler)] });
        return conv.chat("go")""")
    assert json.loads(reply["toolCalls"][0]["result"]) == [*["conversation_busy"] * 3, 2, "inner"]
    assert reply["content"] == "outer"
