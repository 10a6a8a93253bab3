"""Several processes that share one data folder."""

import threading

from support.provider import HANG, Answer, ending, event


def contents(port):
    return [message["content"] for message in port.messages("c")]


def test_hosts_that_start_together_on_a_new_folder_all_serve(start_host):
    ports = [start_host().open("nobody") for _ in range(4)]
    calls = [port.start("conversation.get", id="c") for port in ports]
    answers = [port.next(call_id) for port, call_id in zip(ports, calls, strict=True)]
    assert [body["errorCode"] for _, body in answers] == ["permission_denied"] * 4


def test_each_host_sees_what_the_other_added_or_cleared(port, script_id, start_host, provider):
    other = start_host().open(script_id)
    port.chat("c", "1")
    other.chat("c", "2")
    assert contents(port) == ["1", "ok", "2", "ok"]
    other.call("conversation.clear", id="c")
    for text in "345":
        other.chat("c", text)
    port.chat("c", "6")
    assert [content for role, content in provider.requests[-1].said if role == "user"] == list("3456")


def test_turns_of_two_hosts_never_interleave(port, script_id, start_host, provider):
    gate = threading.Event()
    provider.will(Answer([event({"content": "slow"}), gate, ending()]))
    first = port.start_chat("c", "1", stream=True)
    while "slow" not in str(port.next(first)):
        pass
    other = start_host().open(script_id)
    second = other.start_chat("c", "2", stream=True)
    assert other.next(second) == ("event", [])
    assert contents(other) == ["1"]
    gate.set()
    other.finish(second)
    assert contents(port) == ["1", "slow", "2", "ok"]


def test_a_killed_host_does_not_keep_its_conversation_locked(port, script_id, start_host, provider):
    provider.will(Answer([HANG]))
    port.start_chat("c", "1")
    assert provider.hanging.wait(20)
    port.host.process.kill()
    assert start_host().open(script_id).chat("c", "2")["content"] == "ok"
