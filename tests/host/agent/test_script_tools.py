"""The tool loop, with a script's own tools."""

import json

import pytest

from support.extension import LEAVE_OPEN
from support.host import CallError
from support.provider import calls, text, use
from support.script import Script, error_of, tool


def test_tools_run_in_order_and_the_reply_covers_all_rounds(script, provider):
    provider.will(
        calls(("first", '{"n":1}'), ("second", ""), say="Working.", thinking="A."),
        calls(use("second"), thinking="B."),
        text("Done."),
    )
    seen, schema = [], {"type": "object", "properties": {"n": {"type": "number", "x-mine": [1, None]}}}
    tools = [
        tool("first", lambda args: seen.append(args) or "One", parameters=schema),
        tool("second", seen.append),
    ]
    reply = script.create(builtinTools=False, tools=tools).chat("go")

    assert seen == [{"n": 1}, {}, {}]
    assert (reply["content"], reply["thinking"]) == ("Done.", "A.B.")
    assert reply["usage"] == {"inputTokens": 30, "outputTokens": 15}
    assert [(call["name"], call["result"], call["status"]) for call in reply["toolCalls"]] == [
        ("first", "One", "completed"),
        ("second", "null", "completed"),
        ("second", "null", "completed"),
    ]
    assert provider.requests[0].body["tools"][0] == {
        "type": "function",
        "function": {"name": "first", "description": "first", "parameters": schema},
    }
    assert provider.requests[1].body["messages"][2:] == [
        {
            "role": "assistant",
            "content": "Working.",
            "reasoning_content": "A.",
            "tool_calls": [
                {"id": "call_0", "type": "function", "function": {"name": "first", "arguments": '{"n":1}'}},
                {"id": "call_1", "type": "function", "function": {"name": "second", "arguments": "{}"}},
            ],
        },
        {"role": "tool", "content": "One", "tool_call_id": "call_0"},
        {"role": "tool", "content": "null", "tool_call_id": "call_1"},
    ]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (("t", "{}"), "Boom"),
        (("t", '{"a":'), "JSON object"),
        (("t", "[1]"), "JSON object"),
        (("nope", "{}"), '"nope" not found'),
    ],
)
def test_a_failed_call_is_a_result_and_the_turn_goes_on(script, provider, call, complaint):
    def throw(_):
        raise CallError({"errorCode": "tool_error", "message": "Boom"})

    provider.will(calls(call), text("Sorry."))
    conversation = script.create(tools=[tool("t", throw)])
    reply = conversation.chat("go")
    assert (reply["content"], reply["toolCalls"][0]["status"]) == ("Sorry.", "error")
    assert conversation.messages()[1]["toolCalls"] == reply["toolCalls"]
    *_, asked, answered = provider.requests[1].body["messages"]
    assert complaint in json.loads(answered["content"])["error"]
    assert asked["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_call_cut_off_by_the_output_limit_is_not_run(script, provider):
    provider.will(calls(use("t"), finish="length"), text("Half", finish="length"))
    reply = script.create(tools=[tool("t")]).chat("go")
    assert "not run" in reply["toolCalls"][0]["result"]
    assert "cut off" in reply["warning"]


@pytest.mark.parametrize(("limit", "rounds"), [(None, 20), (2, 2), (0, 0)])
def test_at_max_iterations_the_model_is_asked_once_more_and_then_the_turn_fails(
    script, provider, limit, rounds
):
    provider.will(*[calls(use("t"))] * (rounds + 1))
    ran = []
    conversation = script.create(tools=[tool("t", ran.append)], maxIterations=limit)
    error = error_of(conversation.chat, "go")
    messages = conversation.messages()
    conversation.chat("again")

    assert (error["errorCode"], len(ran)) == ("max_iterations", rounds)
    assert error["usage"] == {"inputTokens": 10 * (rounds + 1), "outputTokens": 5 * (rounds + 1)}
    assert messages[-3]["toolCalls"][0]["status"] == "error"
    assert (messages[-1]["content"], messages[-1]["errorCode"]) == ("", "max_iterations")
    assert [role for role, _ in provider.requests[-1].said] == [
        "user",
        *["assistant", "tool"] * (rounds + 1),
        "user",
    ]


def test_an_answer_after_the_last_allowed_round_is_accepted(script, provider):
    provider.will(calls(use("t")), text("Just in time."))
    assert script.create(maxIterations=1, tools=[tool("t")]).chat("go")["content"] == "Just in time."


def test_a_handler_cannot_change_its_own_conversation_but_can_chat_in_another(script, provider):
    def handler(_):
        codes = [error_of(conversation.chat, "x")["errorCode"], error_of(conversation.clear)["errorCode"]]
        return [*codes, len(conversation.messages()), script.create(ephemeral=True).chat("x")["content"]]

    provider.will(calls(use("t")), text("inner"), text("outer"))
    conversation = script.create(tools=[tool("t", handler)])
    reply = conversation.chat("go")
    assert json.loads(reply["toolCalls"][0]["result"]) == [*["conversation_busy"] * 2, 2, "inner"]
    assert reply["content"] == "outer"


def test_a_handler_that_runs_out_of_time_is_aborted_and_ends_the_turn(home, provider, start_extension):
    home.add_model("m", provider.url)
    script = Script(start_extension(CATAGENT_TOOL_TIMEOUT="0.2"), "main")
    provider.will(calls(use("stuck"), use("stuck")))
    started = []
    conversation = script.create(tools=[tool("stuck", lambda args: started.append(args) or LEAVE_OPEN)])
    error = error_of(conversation.chat, "go")
    assert (error["errorCode"], "timeout" in error["message"]) == ("tool_timeout", True)
    assert [message["role"] for message in conversation.messages()] == [
        "user",
        "assistant",
        "tool",
        "tool",
        "assistant",
    ]
    assert (len(started), script.extension.open_handlers) == (1, [])
    assert conversation.chat("again")["content"] == "ok"
