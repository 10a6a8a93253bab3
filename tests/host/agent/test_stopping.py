"""An answer that ends early is kept, and its usage is the same figure everywhere."""

import json

import pytest

from support.host import CallError
from support.provider import DROP, HANG, Answer, call_delta, calls, event, text, use
from support.wires import ANSWERS, check_history

SO_FAR = [
    event({"reasoning_content": "Hm."}),
    event({"content": "Once upon"}),
    call_delta(0, "c", "x", '{"a'),
]


def start_and_read(port):
    turn = port.start_chat("c", "Tell a story", stream=True)
    while '"tool_delta"' not in json.dumps(port.next(turn)):
        pass
    return turn


def failure_of(port, turn):
    while (packet := port.next(turn))[0] != "error":
        pass
    return packet[1]


@pytest.mark.parametrize("ending", ["stop", "dropped connection", "closed browser"])
def test_the_answer_so_far_is_kept(home, provider, port, script_id, start_host, ending):
    provider.will(Answer([*SO_FAR, DROP if ending == "dropped connection" else HANG]))
    turn = start_and_read(port)
    if ending == "closed browser":
        port.host.close()
        port = start_host().open(script_id)
    else:
        port.send(kind="cancel", id=turn if ending == "stop" else 0)
        failure_of(port, turn)

    _, partial, record = port.messages("c")
    assert (partial["content"], partial["thinking"], partial["stopped"]) == (
        "Once upon",
        {"content": "Hm."},
        True,
    )
    assert ("toolCalls" in partial, record["content"], "error" in record) == (False, "", True)
    exported = port.host.open("", "page").call("conversations.export", id="c", owner=script_id)
    assert "Once upon\n\n*This answer was stopped" in exported

    for wire, answer in ANSWERS.items() if ending == "stop" else ():
        home.add_model(wire, provider.origin, "--provider", wire)
        port.call("conversation.create", id="c", model=wire)
        provider.will(answer("a time."))
        port.chat("c", "Continue")
        check_history(wire, provider.requests[-1].body)
        assert b"Once upon\\n\\n[The answer was stopped here" in provider.requests[-1].raw


def test_text_that_is_already_stored_is_not_kept_twice(provider, port):
    provider.will(calls(use("mine"), say="One moment."))
    turn = port.start_chat("c", "Go", tools=[{"name": "mine"}])
    port.next(turn)
    port.send(kind="cancel", id=turn)
    failure_of(port, turn)
    assert [message["content"] for message in port.messages("c")].count("One moment.") == 1


def test_a_stopped_turn_reports_what_the_usage_page_counts(home, provider, port):
    provider.will(calls(use("agent", prompt="Work")), Answer([*SO_FAR, HANG]))
    turn = port.start_chat("c", "Go")
    assert provider.hanging.wait(30)
    port.send(kind="cancel", id=turn)
    usage = failure_of(port, turn)["usage"]
    (record,) = home.json("usage")
    assert usage == port.messages("c")[-1]["usage"]
    assert (usage["inputTokens"], usage["outputTokens"]) == (record["inputTokens"], record["outputTokens"])


def test_figures_that_the_provider_did_not_report_are_marked(home, provider, port):
    provider.will(text("word " * 80, tokens=None))
    usage = port.chat("c", "Go")["usage"]
    assert (usage["outputTokens"], usage["estimated"], "cost" in usage) == (100, True, False)
    assert home.run("usage").stdout.splitlines()[1].split()[-2:] == ["~100", "unknown"]
    assert "estimated" not in port.chat("c", "Go")["usage"]


def test_a_request_that_fails_without_output_costs_nothing(home, provider, port):
    provider.will(Answer([b'data: {"error": {"message": "No", "code": 400}}\n\n']))
    with pytest.raises(CallError):
        port.chat("c", "word " * 20_000)
    assert home.json("usage") == []
