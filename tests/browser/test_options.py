"""schema, signal, temperature, maxTokens and reasoning."""

import pytest

from support.provider import HANG, Answer, calls, event, failure, text
from support.wires import gemini_parts

SCHEMA = 'schema: { type: "object", properties: { n: { type: "integer" } }, required: ["n"] }'


@pytest.mark.parametrize(
    "answer", ['{"n": 1}', 'Sure [see below]:\n```json\n{"n": 1}\n```', 'It is {"n": 1}.']
)
def test_a_schema_gives_the_validated_value(tab, provider, answer):
    provider.will(text(answer), text(answer))
    reply, chunks = tab.run(f"""
        const conv = await create({{ builtinTools: false }});
        return [await conv.chat("Count", {{ {SCHEMA} }}), await collect(conv.chatStream("Again", {{ {SCHEMA} }}))]""")
    assert reply["data"] == chunks[-1]["data"] == {"n": 1}
    first, second = provider.requests
    assert first.body["response_format"]["json_schema"]["schema"]["required"] == ["n"]
    assert '"required":["n"]' in first.said[0][1]
    assert second.said[0] == first.said[0]


def test_null_is_a_value_and_tools_still_run(tab, provider):
    provider.will(calls(("t", "")), text("null"))
    reply = tab.run(
        'return (await create({ tools: [tool("t", () => 1)] })).chat("go", { schema: { type: "null" } })'
    )
    assert (reply["data"], len(reply["toolCalls"])) == (None, 1)


def test_an_answer_that_does_not_fit_is_repaired_once(tab, provider):
    provider.will(text('{"n": "one"}'), text('{"n": 1}'), text("No."), text('{"n": 1}', finish="length"))
    reply, error = tab.run(f"""
        const ask = async () => (await create()).chat("Count", {{ {SCHEMA} }});
        return [await ask(), await failure(ask())]""")
    assert (reply["data"], reply["usage"]["inputTokens"]) == ({"n": 1}, 20)
    assert 'at /n: "one" is not of type "integer"' in provider.requests[1].said[-1][1]
    assert (error["errorCode"], len(provider.requests)) == ("invalid_output", 4)


def test_a_schema_that_takes_for_ever_fails_alone(tab):
    error, order, after = tab.run("""
        const twice = (n) => [n, { allOf: [{ $ref: `#/$defs/${n + 1}` }, { $ref: `#/$defs/${n + 1}` }] }];
        const $defs = { ...Object.fromEntries(Array.from({ length: 60 }, (_, n) => twice(n))), 60: { maxLength: 1 } };
        const order = [];
        const slow = failure((await create()).chat("a", { schema: { $defs, $ref: "#/$defs/0" } })).finally(() => order.push("slow"));
        order.push((await (await create()).chat("b")).content);
        return [await slow, order, (await failure((await create()).chat("c", { schema: {} }))).errorCode]""")
    assert (error["errorCode"], "takes over" in error["message"]) == ("invalid_argument", True)
    assert (order, after) == (["ok", "slow"], "invalid_output")


def test_settings_reach_the_provider_for_that_turn_only(tab, provider):
    tab.run("""
        const conv = await create();
        await conv.chat("a", { temperature: 0, maxTokens: 50, reasoning: "high" });
        await conv.chat("b");""")
    sent = [
        [r.body.get(name) for name in ("temperature", "max_tokens", "reasoning_effort")]
        for r in provider.requests
    ]
    assert sent == [[0, 50, "high"], [None] * 3]


def test_a_setting_that_the_model_refuses_is_dropped_with_a_warning(tab, provider):
    refusals = [
        "Unsupported value: 'temperature'",
        "reasoning_effort is unknown",
        "response_format is unavailable",
    ]
    provider.will(*(failure(400, words) for words in refusals), text('{"n": 1}'))
    reply = tab.run(
        f'return (await create({{ builtinTools: false }})).chat("a", {{ temperature: 0, reasoning: "low", {SCHEMA} }})'
    )
    assert (reply["data"], reply["warning"].count("was left out")) == ({"n": 1}, 2)
    assert provider.requests[-1].body.keys() == {"model", "stream", "stream_options", "messages"}


def test_a_signal_cancels_a_chat_and_a_stream(tab, provider):
    provider.will(Answer([HANG]), Answer([event({"content": "a"}), HANG]))
    tab.run("""
        globalThis.stop = new AbortController();
        globalThis.conv = await create();
        globalThis.pending = failure(conv.chat("one", { signal: stop.signal }));""")
    assert provider.hanging.wait(20)
    error, late, rest, stored = tab.run("""
        stop.abort();
        const error = await pending;
        const late = await failure(conv.chat("never sent", { signal: stop.signal }));
        const second = new AbortController();
        const stream = await conv.chatStream("two", { signal: second.signal });
        await stream.next();
        second.abort();
        return [error, late, await collect(stream), (await conv.getMessages()).map((m) => m.content)]""")
    assert error["errorCode"] == late["errorCode"] == rest[0]["errorCode"] == "cancelled"
    assert (stored, provider.abandoned.wait(20)) == (["one", "", "two", "a", ""], True)


def test_a_filter_is_a_warning_after_some_text_and_an_error_without(tab, provider):
    provider.will(gemini_parts({"text": "Some"}, finish="SAFETY"), gemini_parts(finish="RECITATION"))
    reply, error = tab.run("""
        const conv = await create({ model: "gemini" });
        return [await conv.chat("a"), await failure(conv.chat("b"))]""")
    assert "content filter" in reply["warning"]
    assert error["errorCode"] == "api_error"
