"""Fuzzes the parsers of providers' event streams."""

import json
import re

import msgspec
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from catagent.agent.tools import failed_call
from catagent.providers.errors import ProviderError, http_error
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.providers.sse import EventSplitter
from catagent.providers.wires import WIRES
from catagent.storage.models import Model
from catagent.types.events import ignore
from catagent.types.history import History
from catagent.types.messages import Message, Private, Usage
from support import fuzz
from support.wires import ANSWERS

PIECES = [
    b"data:",
    b"data: ",
    b"event: a",
    b":",
    b"\n",
    b"\r",
    b"\r\n",
    b"\n\n",
    b"x",
    b" ",
    "\u2028é".encode(),
]
ERROR = {
    "type": "error",
    "error": {"message": "No", "code": 429, "type": "api_error", "metadata": {"raw": "{}"}},
}


@given(st.lists(st.sampled_from(PIECES)).map(b"".join), st.lists(st.integers(1, 9)))
def test_events_do_not_depend_on_where_the_stream_is_split(stream, lengths):
    blocks = re.sub(rb"\r\n?", b"\n", stream).split(b"\n\n")
    lines = ([line[5:] for line in block.split(b"\n") if line.startswith(b"data:")] for block in blocks)
    expected = [b"\n".join(data).strip() for data in lines if data]
    splitter, events = EventSplitter(), []
    for length in [*lengths, len(stream)]:
        events += splitter.feed(stream[:length]) if stream else []
        stream = stream[length:]
    assert events + splitter.finish() == expected


@pytest.mark.parametrize("wire", ANSWERS)
@given(data=st.data())
def test_a_damaged_answer_is_refused_or_can_be_stored_and_sent_back(wire, data):
    sent = EventSplitter().feed(b"".join(ANSWERS[wire]("Text", ("tool", {"a": 1})).steps))
    events = [json.loads(event) for event in sent if event != b"[DONE]"] + [ERROR] * data.draw(st.booleans())
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(events) - 1))
        events[at] = data.draw(fuzz.damaged_json(events[at]) | st.sampled_from(events))
    profile, response = Profile(Model("m", wire, "name", "http://model.test")), Response(ignore)
    reader = WIRES[wire].reader(profile, response)
    try:
        for event in events:
            reader.feed(json.dumps(event).encode())
    except (ValueError, ProviderError):
        return
    reader.flush()
    private = Private(origin=profile.origin, replay=response.replay)
    answer = Message(
        "assistant", response.text, toolCalls=response.calls or None, usage=response.usage, private=private
    )
    answer = msgspec.json.decode(msgspec.json.encode(answer), type=Message)
    results = [failed_call(call, "No") for call in response.calls]
    history = History(Message("user", "Hi"), answer, *results, Message("user", "Again"))
    assert json.loads(WIRES[wire].body(profile, Request("", history)))
    if response.usage:  # A count is added to the user's budget, and stored.
        assert all(0 <= count < 2**53 for count in (response.usage.inputTokens, response.usage.outputTokens))


@given(
    st.integers(300, 599),
    fuzz.damaged_json(ERROR).map(json.dumps) | fuzz.damaged_text('{"retryDelay": "1.5s"}', "."),
    fuzz.damaged_text("Wed, 21 Oct 2037 07:28:00 GMT", "9" * 30) | st.none(),
)
@example(429, '{"retryDelay": "1.2.3s"}', None)
@example(429, "", f"21 Oct {'9' * 30} 07:28:00 GMT")
def test_any_http_error_has_a_code_and_an_encodable_message(status, body, wait):
    error = http_error(status, {"retry-after": wait} if wait else {}, body)
    assert len(msgspec.json.encode(error.as_json())) < 5000


@pytest.mark.parametrize(
    "usage", [Usage(-1, 5), Usage(2**63, 5), Usage(1, 1, cost=-1), Usage(1, 1, cost=1e308)]
)
def test_impossible_usage_figures_are_ignored(usage):
    response = Response(ignore)
    response.usage = usage
    assert response.usage is None


@pytest.mark.parametrize(
    ("wire", "event", "usage"),
    [
        (
            "anthropic",
            {"type": "message_delta", "usage": {"input_tokens": 2, "output_tokens": True}},
            Usage(2, 0),
        ),
        ("openai", {"choices": [], "usage": {"prompt_tokens": 2, "cost": True}}, Usage(2, 0)),
    ],
)
def test_a_boolean_is_not_read_as_a_number(wire, event, usage):
    profile, response = Profile(Model("m", wire, "name", "http://model.test")), Response(ignore)
    WIRES[wire].reader(profile, response).feed(json.dumps(event).encode())
    assert response.usage == usage
