"""Failures of the provider, and bad input from the script."""

import json
import time

import pytest

from support.provider import DROP, Answer, call_delta, event, failure, text

pytestmark = pytest.mark.firefox

CHAT = 'return failure((await create()).chat("hi"))'


@pytest.mark.parametrize(
    ("answer", "code", "attempts", "advice"),
    [
        (failure(401, "Bad key"), "auth", 1, "Check the API key"),
        (failure(403), "auth", 1, "Check the API key"),
        (failure(400, "API key not valid."), "auth", 1, "Check the API key"),
        (failure(429, "Slow down", retry_after="0"), "rate_limit", 6, "Slow down"),
        (failure(429, retry_after="61"), "rate_limit", 1, "Try again in 61 seconds"),
        (
            failure(429, code="insufficient_quota", retry_after="0"),
            "rate_limit",
            1,
            "quota or credit is spent",
        ),
        (failure(402), "rate_limit", 1, "quota or credit is spent"),
        (failure(400, code="context_length_exceeded"), "context_too_large", 1, "too long"),
        (failure(400, "Bad temperature"), "api_error", 1, "Bad temperature"),
        (failure(404), "api_error", 1, "name and URL"),
        (failure(503, retry_after="0"), "api_error", 6, "HTTP 503"),
        (Answer([b"<!doctype html><h1>Sign in</h1>"], headers={}), "api_error", 1, "a web page"),
        (Answer([b"<html>Bad gateway"], 502, {"retry-after": "0"}), "api_error", 6, "a web page"),
    ],
)
def test_a_refusal_has_its_code_and_is_retried_only_where_that_helps(
    tab, provider, answer, code, attempts, advice
):
    provider.will(*[answer] * 10)
    error = tab.run(CHAT)
    assert advice in error.pop("message")
    assert error == {"isError": True, "errorCode": code, "usage": {"inputTokens": 0, "outputTokens": 0}}
    assert len(provider.requests) == attempts


def test_passing_failures_are_retried_until_the_answer_comes(tab, provider):
    passing = [failure(status, retry_after="0") for status in (408, 425, 500)]
    provider.will(Answer([DROP]), *passing, failure(429, retry_after="0.5"), text("At last."))
    start = time.monotonic()
    reply = tab.run('return (await create()).chat("hi")')
    assert (reply["content"], "warning" in reply) == ("At last.", False)
    assert time.monotonic() - start >= 1.5  # The first back-off, and the wait asked for.


def test_a_connection_that_the_server_closed_is_replaced_without_a_word(tab, provider):
    provider.will(DROP)
    chunks = tab.run('return collect((await create()).chatStream("hi"))')
    assert [chunk["type"] for chunk in chunks] == ["content_delta", "done"]


def test_a_local_server_that_is_down_is_named_without_retries(tab):
    (chunk,) = tab.run('return collect((await create({ model: "down" })).chatStream("hi"))')
    assert (chunk["type"], chunk["errorCode"]) == ("error", "api_error")
    assert "is not running" in chunk["error"]


@pytest.mark.parametrize(
    "rest",
    [[DROP], [], [b'data: {"choices": [{"del'], [b'data: {"error": {"code": 503, "message": "Busy"}}\n\n']],
)
def test_an_answer_that_breaks_off_fails_alone_and_runs_no_tool(tab, provider, rest):
    provider.will(Answer([event({"content": "Half"}), call_delta(0, "c", "t", "{}"), *rest]))
    chunks, ran, stored = tab.run("""
        let ran = false;
        const conv = await create({ tools: [tool("t", () => { ran = true; })] });
        const chunks = await collect(conv.chatStream("first"));
        await conv.chat("second");
        return [chunks, ran, (await conv.getMessages())[1]]""")
    assert [chunk["type"] for chunk in chunks] == ["content_delta", "tool_call", "error"]
    assert (chunks[-1]["errorCode"], ran) == ("api_error", False)
    assert (stored["role"], stored["content"], stored["error"]) == ("assistant", "", chunks[-1]["error"])
    assert [request.said for request in provider.requests[1:]] == [[("user", "first"), ("user", "second")]]


@pytest.mark.parametrize(
    ("call", "names"),
    [
        ("create('text')", "must be an object"),
        ("create({ id: 7 })", "`id`"),
        ("create({ id: 'x'.repeat(513) })", "`id`"),
        ("create({ system: () => 'x' })", "`system`"),
        ("create({ maxIterations: '5' })", "`maxIterations`"),
        ("create({ maxIterations: -1 })", "`maxIterations`"),
        ("create({ maxIterations: NaN })", "`maxIterations`"),
        ("create({ maxIterations: 1n })", "BigInt"),
        ("create({ skills: 'all' })", "`skills`"),
        ("create({ ephemeral: 'yes' })", "`ephemeral`"),
        ("create({ tools: {} })", "`tools`"),
        ("create({ tools: [{ name: 't' }] })", "`tools[0].handler`"),
        ("create({ tools: [{ handler() {} }] })", "`name`"),
        ("create({ tools: [tool('t', () => 1, { parameters: 'x' })] })", "`parameters`"),
        ("create({ commands: { export() {} } })", "starts with /"),
        ("create({ commands: { '/x': 'text' } })", "must be a function"),
        ("get(7)", "`id`"),
        ("conv.chat()", "`content`"),
        ("conv.chat(7)", "`content`"),
        ("conv.chat('  ')", "empty"),
        ("conv.chat([{ type: 'text' }])", "`text`"),
        ("conv.chat([{ type: 'video' }])", "`content[0].type`"),
        ("conv.chat('x', { tools: 7 })", "`tools`"),
        ("conv.chat('x', { temperature: 3 })", "`temperature`"),
        ("conv.chat('x', { maxTokens: 0 })", "`maxTokens`"),
        ("conv.chat('x', { reasoning: 'lots' })", "`reasoning`"),
        ("conv.chat('x', { signal: {} })", "`signal`"),
        ("conv.chat('x', { schema: { type: 'thing' } })", "`schema`"),
        ("conv.chat('x', { schema: { $ref: location.href } })", "only point inside"),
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
    assert provider.requests[0].body["tools"][0]["function"]["parameters"] == {"title": "cut \ufffd"}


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
