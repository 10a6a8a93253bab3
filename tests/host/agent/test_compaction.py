"""Summarising a long conversation. The model "small" has a context window of 1,000 tokens."""

import pytest

from support.provider import HANG, Answer, calls, failure, json_page, text, use
from support.script import Script, error_of, joined, tool

SUMMARY = ("user", "[Conversation Summary]\nThe gist.")
OVERFLOW = failure(400, "prompt is too long")


@pytest.fixture
def conversation(script):
    return script.create(model="small", tools=[tool("t", lambda args: "r" * args["n"])])


def full():
    return text("Full.", tokens=(800, 5))


def test_past_80_percent_a_summary_replaces_older_messages_in_requests_only(conversation, provider):
    provider.will(
        text("Roomy.", tokens=(700, 5)), full(), text("The gist.", thinking="Unseen"), text("Third.")
    )
    conversation.chat("one")
    conversation.chat("two")
    events, reply = conversation.stream("three")
    conversation.chat("four")

    *_, summarising, third, fourth = provider.requests
    assert "User: one\n\nAssistant: Roomy.\n\nUser: two" in summarising.said[0][1]
    assert "tools" not in summarising.body
    assert third.said == [SUMMARY, ("user", "three")]
    assert fourth.said == [*third.said, ("assistant", "Third."), ("user", "four")]
    assert ([event["type"] for event in events], joined(events)) == (["started", "content_delta"], "Third.")
    assert reply["usage"] == {"inputTokens": 20, "outputTokens": 10}
    stored = [(message["role"], message["content"]) for message in conversation.messages()]
    assert [content for _, content in stored[:5]] == ["one", "Roomy.", "two", "Full.", "three"]
    assert stored[5] == SUMMARY


@pytest.mark.parametrize(("size", "roles"), [(1900, ["user", "assistant", "tool"]), (2400, ["user"])])
def test_a_tool_loop_is_compacted_without_separating_a_call_from_its_result(
    conversation, provider, size, roles
):
    provider.will(
        calls(use("t", n=1)), calls(use("t", n=size), tokens=(400, 5)), text("The gist."), text("Done.")
    )
    assert conversation.chat("go")["content"] == "Done."
    assert provider.requests[-1].said[0] == SUMMARY
    assert [role for role, _ in provider.requests[-1].said] == roles


def test_without_usage_the_size_is_estimated_and_a_long_history_is_summarised_in_pieces(
    script, conversation, provider
):
    provider.otherwise = text("The gist.", tokens=None)
    wide = script.create(id=conversation.id, model="first")
    for letter in "abc":
        wide.chat(letter * 2500)
    script.create(id=conversation.id, model="small").chat("last")
    *pieces, last = provider.requests[3:]
    assert last.said == [SUMMARY, ("user", "last")]
    assert max(len(piece.raw) for piece in pieces) < 4000
    assert all(SUMMARY[1] in piece.said[0][1] for piece in pieces[1:])
    assert "c" * 100 in pieces[-1].said[0][1]


def test_an_overflow_is_compacted_once_and_a_message_that_never_fits_is_withdrawn(script, provider):
    provider.will(
        text("ok"), OVERFLOW, text("The gist."), text("Fits."), OVERFLOW, text("The gist."), OVERFLOW
    )
    conversation = script.create()
    conversation.chat("one")
    assert conversation.chat("two")["content"] == "Fits."
    assert error_of(conversation.chat, "huge")["errorCode"] == "context_too_large"
    conversation.chat("small")
    assert provider.requests[-1].said == [SUMMARY, ("user", "small")]


@pytest.mark.parametrize("summary", [failure(401), text(" "), text("The gi", finish="length")])
def test_a_failed_summary_loses_nothing(conversation, provider, summary):
    provider.will(full(), summary, text("Still."))
    conversation.chat("one")
    reply = conversation.chat("two")
    assert (reply["content"], len(conversation.messages())) == ("Still.", 4)
    assert "summarised" in reply["warning"]
    assert [content for _, content in provider.requests[-1].said] == ["one", "Full.", "two"]


def test_an_overflow_after_part_of_the_answer_is_not_retried(conversation, provider):
    provider.will(text("ok"), text("Half", finish="model_context_window_exceeded"))
    conversation.chat("one")
    assert (error_of(conversation.chat, "two")["errorCode"], len(provider.requests)) == ("api_error", 2)


def test_cancelling_during_a_summary_ends_the_turn(conversation, provider):
    provider.will(full(), Answer([HANG]))
    conversation.chat("one")
    turn = conversation.start("two")
    assert provider.hanging.wait(20)
    assert (turn.cancel()["errorCode"], len(provider.requests)) == ("cancelled", 2)


@pytest.fixture
def local_script(home, provider, start_extension):
    """Its model is on a local server that did not report a context window when the model was added."""
    provider.pages["/v1/models"] = json_page({"data": [{"id": "x"}]})
    home.run("model", "add", "m", "--provider", "openai", "--url", provider.url, "--model", "x")
    return Script(start_extension(), "main")


def report_window(provider):
    provider.pages["/props"] = json_page({"default_generation_settings": {"n_ctx": 32_000}})


def test_a_summary_survives_a_restart_and_a_local_server_is_asked_for_its_window(
    local_script, home, provider, start_extension
):
    assert "4,096" in local_script.create().chat("x" * 20_000)["warning"]
    provider.will(text("ok", tokens=(3500, 5)), text("The gist."), text("ok", tokens=(3500, 5)))
    for words in ("one", "two"):
        local_script.create(id="c").chat(words)
    local_script.extension.close()

    report_window(provider)
    local_script.in_new_page(start_extension()).create(id="c").chat("three")
    assert provider.requests[-1].said == [SUMMARY, ("user", "two"), ("assistant", "ok"), ("user", "three")]
    assert home.json("model", "list")[0]["contextWindow"] == 32_000


def test_the_window_that_a_local_server_reports_applies_to_the_whole_tool_loop(local_script, provider):
    report_window(provider)
    provider.will(*[calls(use("t"), tokens=(5000, 5))] * 3, text("Done."))
    reply = local_script.create(tools=[tool("t")]).chat("go")
    assert (reply["content"], reply.get("warning")) == ("Done.", None)
    assert [len(request.said) for request in provider.requests] == [1, 3, 5, 7]
