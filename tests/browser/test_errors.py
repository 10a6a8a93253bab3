"""How failures reach a script, bad input that the extension finds, and very large values."""

import json

import pytest

from support.provider import Answer, call_delta, failure, text

pytestmark = pytest.mark.firefox


def test_a_failed_chat_rejects_with_an_error_that_has_its_code_and_usage(tab, provider):
    provider.will(failure(401, "Bad key"))
    error = tab.run('return failure((await create()).chat("hi"))')
    assert "Bad key" in error.pop("message")
    assert error == {"isError": True, "errorCode": "auth", "usage": {"inputTokens": 0, "outputTokens": 0}}


def test_a_failed_stream_ends_with_an_error_chunk(tab):
    (chunk,) = tab.run('return collect((await create({ model: "down" })).chatStream("hi"))')
    assert (chunk["type"], chunk["errorCode"]) == ("error", "api_error")
    assert "not running" in chunk["error"]


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("create('text')", "must be an object"),
        ("create({ id: 7 })", "`id`"),
        ("create({ system: () => 'x' })", "`system`"),
        ("create({ maxIterations: NaN })", "`maxIterations`"),
        ("create({ maxIterations: 1n })", "BigInt"),
        ("create({ tools: {} })", "`tools`"),
        ("create({ tools: [{ name: 't' }] })", "`tools[0].handler`"),
        ("create({ tools: [{ handler() {} }] })", "`name`"),
        ("create({ commands: { export() {} } })", "starts with /"),
        ("create({ commands: { '/x': 'text' } })", "must be a function"),
        ("conv.chat()", "`content`"),
        ("conv.chat(7)", "`content`"),
        ("conv.chat([{ type: 'text' }])", "`text`"),
        ("conv.chat('x', { tools: 7 })", "`tools`"),
        ("conv.chat('x', { signal: {} })", "`signal`"),
        ("conv.chatStream(null)", "`content`"),
        ("conv.chat('x'.repeat(2 ** 27))", "over the limit"),
    ],
)
def test_a_wrong_argument_fails_that_call_alone_and_names_the_cause(tab, call, names):
    error, stored, after = tab.run(f"""
        const conv = await create();
        return [await failure({call}), await conv.getMessages(), (await conv.chat("hi")).content]""")
    assert (error["isError"], error["errorCode"], stored, after) == (True, "invalid_argument", [], "ok")
    assert names in error["message"]


def test_half_an_emoji_becomes_a_replacement_character(tab, provider):
    provider.will(text("ok \ud83d"))
    assert tab.run("""
        const half = "cut 😀".slice(0, 5);
        const conv = await create({ builtinTools: false, id: half, system: half, tools: [tool("t", () => 1, { parameters: { title: half } })] });
        await conv.chat(half);
        return (await (await get(half)).getMessages()).map((m) => m.content)""") == [
        "cut \ufffd",
        "ok \ufffd",
    ]
    assert provider.requests[0].body["tools"][0]["function"]["parameters"]["title"] == "cut \ufffd"


def test_values_far_past_the_frame_limit_cross_whole_in_both_directions(tab, provider):
    large = 'a😀"\\\n' * 1_000_000
    provider.will(
        Answer([call_delta(0, "c", "echo", json.dumps({"text": large})), b"data: [DONE]\n\n"]), text(large)
    )
    assert tab.run(r"""
        const large = 'a😀"\\\n'.repeat(1e6);
        const conv = await create({ ephemeral: true, tools: [tool("echo", ({ text }) => text)] });
        const chunks = await collect(conv.chatStream(large));
        const streamed = chunks.filter((c) => c.type === "content_delta").map((c) => c.content).join("");
        return [streamed === large, chunks.at(-1).type, ...(await conv.getMessages()).map((m) => m.content === large)]
        """) == [True, "done", True, False, True, True]
    assert provider.requests[1].said[-1] == ("tool", large)


def test_a_small_call_overtakes_a_large_one(tab):
    assert tab.run("""
        const conv = await create({ ephemeral: true });
        const order = [];
        const note = (name, promise) => promise.then(() => order.push(name));
        await Promise.all([note("large", conv.chat("x".repeat(2e7))), note("small", get("none"))]);
        return order""") == ["small", "large"]
