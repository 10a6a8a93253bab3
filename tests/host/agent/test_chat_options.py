"""The options of one chat: schema, temperature, maxTokens and reasoning."""

import pytest

from support.provider import failure, text
from support.script import Script, error_of

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}


@pytest.mark.parametrize(
    "answer", ['{"n": 1}', 'Sure [see below]:\n```json\n{"n": 1}\n```', 'It is {"n": 1}.']
)
def test_a_schema_gives_the_validated_value(script, provider, answer):
    provider.will(text(answer))
    assert script.create(builtinTools=False).chat("Count", schema=SCHEMA)["data"] == {"n": 1}
    assert provider.requests[0].body["response_format"]["json_schema"]["schema"]["required"] == ["n"]


def test_an_answer_that_does_not_fit_is_sent_back_once(script, provider):
    provider.will(text('{"n": "one"}'), text('{"n": 1}'), text("No."), text("Still no."))
    assert script.create().chat("Count", schema=SCHEMA)["data"] == {"n": 1}
    assert "at /n" in provider.requests[1].said[-1][1]
    assert error_of(script.create().chat, "Count", schema=SCHEMA)["errorCode"] == "invalid_output"
    assert len(provider.requests) == 4


def test_settings_apply_to_one_turn_and_those_that_the_model_refuses_are_dropped(
    home, provider, start_extension
):
    home.add_model("m", provider.url)
    conversation = Script(start_extension(), "main").create()
    conversation.chat("a", temperature=0, maxTokens=50, reasoning="high")
    conversation.chat("b")
    provider.will(failure(400, "Unsupported value: 'temperature'"))
    assert "temperature" in conversation.chat("c", temperature=1)["warning"]
    names = "temperature", "max_tokens", "reasoning_effort"
    sent = [[request.body.get(name) for name in names] for request in provider.requests]
    assert sent == [[0, 50, "high"], [None] * 3, [1, None, None], [None] * 3]
