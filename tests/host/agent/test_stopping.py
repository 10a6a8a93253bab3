"""An answer that ends early is kept, and its usage is the same figure everywhere."""

from support.extension import LEAVE_OPEN
from support.provider import DROP, HANG, Answer, call_delta, calls, event, text, use
from support.script import Script, error_of, tool
from support.wires import ANSWERS, check_history

SO_FAR = [
    event({"reasoning_content": "Hm."}),
    event({"content": "Once upon"}),
    call_delta(0, "c", "x", '{"a'),
]


def check_kept(conversation):
    _, partial, record = conversation.messages()
    assert (partial["content"], partial["thinking"], partial["stopped"]) == (
        "Once upon",
        {"content": "Hm."},
        True,
    )
    assert ("toolCalls" in partial, record["content"], "error" in record) == (False, "", True)


def check_exported(script):
    exported = script.extension.page.call("conversations.export", id="c", owner=script.id)
    assert "Once upon\n\n*This answer was stopped" in exported


def start_story(script, provider, end):
    provider.will(Answer([*SO_FAR, end]))
    turn = script.create(id="c").start("Tell a story", stream=True)
    turn.read_until("tool_delta")
    return turn


def test_a_stopped_answer_is_kept_and_every_provider_can_continue_it(script, provider):
    start_story(script, provider, HANG).cancel()
    check_kept(script.get("c"))
    check_exported(script)
    for wire, answer in ANSWERS.items():
        provider.will(answer("a time."))
        script.create(id="c", model=wire).chat("Continue")
        check_history(wire, provider.requests[-1].body)
        assert b"Once upon\\n\\n[The answer was stopped here" in provider.requests[-1].raw


def test_the_answer_so_far_is_kept_when_the_connection_drops(script, provider):
    error_of(start_story(script, provider, DROP).finish)
    check_kept(script.get("c"))
    check_exported(script)


def test_the_answer_so_far_is_kept_when_the_browser_closes(home, provider, start_extension):
    home.add_model("m", provider.url)
    script = Script(start_extension(), "main")
    start_story(script, provider, HANG)
    script.extension.close()
    script = script.in_new_page(start_extension())
    check_kept(script.get("c"))
    check_exported(script)


def test_text_that_is_already_stored_is_not_kept_twice(script, provider):
    provider.will(calls(use("mine"), say="One moment."))
    conversation = script.create(tools=[tool("mine", lambda _: LEAVE_OPEN)])
    turn = conversation.start("Go", stream=True)
    turn.read_until("tool_update")
    turn.cancel()
    assert [message["content"] for message in conversation.messages()].count("One moment.") == 1


def test_a_stopped_turn_reports_what_the_usage_page_counts(script, provider):
    provider.will(calls(use("agent", prompt="Work")), Answer([*SO_FAR, HANG]))
    conversation = script.create()
    turn = conversation.start("Go")
    assert provider.hanging.wait(30)
    usage = turn.cancel()["usage"]
    (record,) = script.usage()
    assert usage == conversation.messages()[-1]["usage"]
    assert (usage["inputTokens"], usage["outputTokens"]) == (record["inputTokens"], record["outputTokens"])


def test_figures_that_the_provider_did_not_report_are_marked(home, provider, port):
    provider.will(text("word " * 80, tokens=None))
    usage = port.chat("c", "Go")["usage"]
    assert (usage["outputTokens"], usage["estimated"], "cost" in usage) == (100, True, False)
    assert home.run("usage").stdout.splitlines()[1].split()[-2:] == ["~100", "unknown"]
    assert "estimated" not in port.chat("c", "Go")["usage"]


def test_a_request_that_fails_without_output_costs_nothing(script, provider):
    provider.will(Answer([b'data: {"error": {"message": "No", "code": 400}}\n\n']))
    error_of(script.create().chat, "word " * 20_000)
    assert script.usage() == []
