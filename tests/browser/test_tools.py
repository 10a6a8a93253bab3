"""A script's own tools."""

import json

import pytest

from support.browser import add_driver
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
    assert provider.requests[1].body["messages"][2:] == [
        {
            "role": "assistant",
            "content": "Working.",
            "reasoning_content": "A.",
            "tool_calls": [
                {"id": "call_0", "type": "function", "function": {"name": "slow", "arguments": '{"n":1}'}},
                {"id": "call_1", "type": "function", "function": {"name": "quick", "arguments": "{}"}},
            ],
        },
        {"role": "tool", "content": "Test", "tool_call_id": "call_0"},
        {"role": "tool", "content": "null", "tool_call_id": "call_1"},
    ]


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
    ("call", "handler", "complaint"),
    [
        (("t", "{}"), "throw new Error('Boom')", "Boom"),
        (("t", "{}"), "throw 'a string'", "a string"),
        (("t", "{}"), "throw undefined", "undefined"),
        (("t", "{}"), "const o = {}; o.o = o; return o", "cannot be sent as JSON"),
        (("t", '{"a":'), "return 'ran'", "not a valid JSON object"),
        (("t", "[1]"), "return 'ran'", "not a valid JSON object"),
        (("nope", "{}"), "return 'ran'", '"nope" not found'),
    ],
)
def test_a_failed_tool_is_a_result_and_the_turn_goes_on(tab, provider, call, handler, complaint):
    provider.will(calls(call), text("Sorry."))
    reply, stored = tab.run(f"""
        const conv = await create({{ tools: [tool("t", () => {{ {handler} }})] }});
        return [await conv.chat("go"), (await conv.getMessages())[1].toolCalls]""")
    assert (reply["content"], reply["toolCalls"][0]["status"]) == ("Sorry.", "error")
    assert stored == reply["toolCalls"]
    *_, asked, answered = provider.requests[1].body["messages"]
    assert complaint in json.loads(answered["content"])["error"]
    assert asked["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_call_cut_off_by_the_output_limit_is_not_run(tab, provider):
    provider.will(calls(("t", "{}"), finish="length"), text("Half", finish="length"))
    reply = tab.run('return (await create({ tools: [tool("t", () => "ran")] })).chat("go")')
    assert "not run" in reply["toolCalls"][0]["result"]
    assert "cut off" in reply["warning"]


def test_per_call_tools_merge_win_and_last_for_that_call_only(tab, provider):
    provider.will(calls(("a", ""), ("b", ""), ("c", "")), text("ok"), calls(("a", "")))
    results = tab.run("""
        const conv = await create({ builtinTools: false, tools: [tool("a", () => "created"), tool("b", () => "kept")] });
        const first = await conv.chat("1", { tools: [tool("a", () => "per call"), tool("c", () => "extra")] });
        return [first, await conv.chat("2")].map((reply) => reply.toolCalls.map((call) => call.result))""")
    assert results == [["per call", "kept", "extra"], ["created"]]
    offered = [[tool["function"]["name"] for tool in request.body["tools"]] for request in provider.requests]
    assert offered == [["a", "b", "c"]] * 2 + [["a", "b"]] * 2


@pytest.mark.parametrize(("option", "rounds"), [("", 20), ("maxIterations: 2", 2), ("maxIterations: 0", 0)])
def test_max_iterations_asks_once_more_and_then_fails(tab, provider, option, rounds):
    provider.will(*[calls(("t", "{}"))] * (rounds + 1))
    error, ran, messages = tab.run(f"""
        let ran = 0;
        const conv = await create({{ tools: [tool("t", () => ++ran)], {option} }});
        const error = await failure(conv.chat("go"));
        const messages = await conv.getMessages();
        await conv.chat("again");
        return [error, ran, messages]""")
    assert (error["errorCode"], ran) == ("max_iterations", rounds)
    assert error["usage"] == {"inputTokens": 10 * (rounds + 1), "outputTokens": 5 * (rounds + 1)}
    assert messages[-3]["toolCalls"][0]["status"] == "error"
    assert (messages[-1]["content"], messages[-1]["errorCode"]) == ("", "max_iterations")
    assert [role for role, _ in provider.requests[-1].said] == [
        "user",
        *["assistant", "tool"] * (rounds + 1),
        "user",
    ]


def test_the_answer_after_the_last_allowed_round_counts(tab, provider):
    provider.will(calls(("t", "{}")), text("Just in time."))
    reply = tab.run('return (await create({ maxIterations: 1, tools: [tool("t", () => 1)] })).chat("go")')
    assert reply["content"] == "Just in time."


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


def test_a_handler_that_runs_out_of_time_is_aborted_and_ends_the_turn(home, launch, provider):
    home.env["CATAGENT_TOOL_TIMEOUT"] = "0.3"
    home.add_model("m", provider.url)
    add_driver(home)
    provider.will(calls(("stuck", "{}"), ("stuck", "{}")))
    error, signals, roles, after = launch().first.run("""
        const signals = [];
        const conv = await create({ tools: [tool("stuck", (_, signal) => new Promise(() => signals.push(signal)))] });
        const error = await failure(conv.chat("go"));
        return [error, signals.map((s) => s.aborted), (await conv.getMessages()).map((m) => m.role),
          (await conv.chat("again")).content]""")
    assert (error["errorCode"], signals, after) == ("tool_timeout", [True], "ok")
    assert "timeout" in error["message"]
    assert roles == ["user", "assistant", "tool", "tool", "assistant"]
