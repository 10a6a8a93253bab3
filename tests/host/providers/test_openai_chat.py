"""The ways in which compatible servers differ."""

import json

import pytest

from catagent.providers.response import Response
from catagent.providers.sse import EventSplitter
from catagent.providers.think_tags import ThinkTags
from catagent.types.events import ignore
from catagent.types.messages import Usage
from support.provider import Answer, call_delta, ending, event

DONE = b"data: [DONE]\n\n"


def splits(whole):
    """Split `whole` in two at every position, and also into single items."""
    return [[whole[:at], whole[at:]] for at in range(len(whole))] + [
        [whole[at : at + 1] for at in range(len(whole))]
    ]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_events_are_the_same_wherever_the_bytes_are_cut(end):
    stream = "\ufeffdata: é\u2028x\n\n: idle\n\nevent: e\ndata:a\ndata:b\n\ndata: last".encode().replace(
        b"\n", end
    )
    for chunks in splits(stream):
        splitter = EventSplitter()
        events = [event for chunk in chunks if chunk for event in splitter.feed(chunk)] + splitter.finish()
        assert events == ["é\u2028x".encode(), b"a\nb", b"last"]


@pytest.mark.parametrize(
    ("written", "thinking", "content"),
    [
        ("\n<think>a < b</think>\n\nSo.", "a < b", "So."),
        ("<think>unfinished</thi", "unfinished</thi", ""),
        ("Use <think>tags</think>.", "", "Use <think>tags</think>."),
        (" <thin", "", " <thin"),
    ],
)
def test_think_tags_are_found_wherever_the_text_is_cut(written, thinking, content):
    for pieces in splits(written):
        response = Response(ignore)
        tags = ThinkTags(response)
        for piece in pieces:
            tags.feed(piece)
        tags.flush()
        assert (response.thinking, response.text) == (thinking, content)


@pytest.mark.parametrize(
    "deltas",
    [
        pytest.param(
            [(0, "x", "a", "{"), (1, "y", "b", "["), (0, None, None, "}"), (1, "", "", "]")], id="interleaved"
        ),
        pytest.param([(0, "x", "a", "{"), (0, None, None, "}"), (0, "y", "b", "[]")], id="index reused"),
        pytest.param([(None, "x", "a", "{"), (None, "y", "b", "[]"), (None, "x", None, "}")], id="no index"),
        pytest.param(
            [(None, None, "a", "{"), (None, None, None, "}"), (None, None, "b", "[]")], id="neither"
        ),
        pytest.param([(3, "x", None, "{"), (3, None, "a", "}"), (4, "", "b", "[]")], id="name late"),
        pytest.param(
            [(0, "x", "a", "{"), (0, "x", "a", "}"), (1, "x", "b", "[]")], id="id and name repeated"
        ),
        pytest.param([(0, "x", "a", "{"), (0, "z", None, "}"), (1, "y", "b", "[]")], id="id changes"),
        pytest.param([(0, "x", "a", {}), (1, "y", "b", "[]")], id="arguments as an object"),
    ],
)
def test_parallel_calls_are_told_apart(ask, deltas):
    response, _ = ask(Answer([*(call_delta(*delta) for delta in deltas), ending()]))
    calls = response.calls
    assert [(call.name, call.arguments) for call in calls] == [("a", "{}"), ("b", "[]")]
    assert len({call.id for call in calls} - {""}) == 2


@pytest.mark.parametrize(
    "delta",
    [
        {"reasoning": "Hm", "reasoning_details": [{"text": "Hm"}], "content": "Yes"},
        {"reasoning_content": "", "reasoning_text": "Hm", "content": "Yes"},
        {"reasoning_details": [{"data": "encrypted"}, {"text": "Hm"}], "content": "Yes"},
        {"content": [{"type": "thinking", "thinking": [{"text": "Hm"}]}, {"type": "text", "text": "Yes"}]},
        {"reasoning": "Hm", "refusal": "Yes"},
    ],
)
def test_reasoning_is_read_under_each_name_once(ask, delta):
    response, error = ask(Answer([b'data: {"choices": []}\n\ndata: {}\n\n', event(delta), DONE]))
    assert (response.thinking, response.text, error) == ("Hm", "Yes", None)


@pytest.mark.parametrize(
    ("fields", "usage"),
    [
        (
            {
                "usage": {
                    "prompt_tokens": 9,
                    "completion_tokens": 2,
                    "prompt_tokens_details": {"cached_tokens": 4},
                }
            },
            Usage(9, 2, 4),
        ),
        ({"usage": {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 20}}, Usage(9, 11)),
        ({"x_groq": {"usage": {"prompt_tokens": 9, "completion_tokens": 2}}}, Usage(9, 2)),
        ({}, None),
    ],
)
def test_usage_may_follow_the_finish_or_be_missing(ask, fields, usage):
    response, error = ask(Answer([event({"content": "x"}, "stop"), event(**fields)]))
    assert (response.usage, error) == (usage, None)


def test_a_server_that_ignores_stream_is_understood(ask):
    whole = {"choices": [{"message": {"content": "Hi"}, "finish_reason": None}]}
    response, error = ask(Answer([json.dumps(whole, indent=1).encode()], headers={}))
    assert (response.text, error) == ("Hi", None)


def test_a_model_may_start_inside_its_reasoning():
    response = Response(ignore)
    ThinkTags(response, inside=True).feed("Hm.</think> So.")
    assert (response.thinking, response.text) == ("Hm.", "So.")
