"""Daily token budgets, and the limit on requests that are under way."""

import threading

from support.extension import LEAVE_OPEN
from support.host import CallError
from support.provider import Answer, calls, text, use
from support.script import Script, tool


def outcome_of(turn):
    try:
        return turn.finish()["content"]
    except CallError as error:
        return error.code


def test_at_its_budget_even_a_trusted_script_needs_the_users_answer(extension, untrusted):
    def chat(script, *choices):
        with extension.pressing(*choices):
            return outcome_of(script.create().start("hi"))

    script = Script(extension, "main", "--trust", "--budget", "20")
    assert [chat(script), chat(script), chat(script, "always")] == ["ok"] * 3
    (dialog,) = extension.dialogs
    assert ("30 tokens" in str(dialog["sections"]), "40" in dialog["choices"]["always"]) == (True, True)
    assert [chat(script, "never"), chat(script)] == ["budget_exceeded"] * 2
    assert chat(untrusted) == "ok"
    extension.home.run("script", "budget", "main", "none")
    assert chat(script) == "ok"
    records = [*script.usage(), *untrusted.usage()]
    assert [(row["name"], row["model"], row["inputTokens"], row["outputTokens"]) for row in records] == [
        ("main", "first", 40, 20),
        ("other", "first", 10, 5),
    ]


def test_turns_started_together_cannot_run_past_the_budget(extension, provider):
    script = Script(extension, "main", "--budget", "1000")
    provider.otherwise = text("ok", tokens=(600, 0))
    conversations = [script.create(ephemeral=True) for _ in range(100)]
    with extension.pressing("never"):
        turns = [conversation.start("word " * 480) for conversation in conversations]
        assert [*map(outcome_of, turns)].count("budget_exceeded") == 98
    assert len(provider.requests) == 2


def test_more_than_200_turns_wait_and_nested_ones_never_deadlock(script, untrusted, extension, provider):
    go, inner_turns = threading.Event(), []

    def start_inner_turn(_):
        inner_turns.append(idle.pop().start("hi"))
        return LEAVE_OPEN

    provider.will(*[Answer([go, *calls(use("inner")).steps])] * 200)
    idle = [script.create(ephemeral=True) for _ in range(200)]
    outer = [script.create(ephemeral=True, tools=[tool("inner", start_inner_turn)]) for _ in range(210)]
    turns = [conversation.start("hi") for conversation in outer]
    extension.wait_until(lambda: len(provider.requests) == 200)
    assert untrusted.create().chat("hi")["content"] == "ok"
    assert len(provider.requests) == 201

    go.set()
    extension.wait_until(lambda: len(inner_turns) == 200)
    assert [*map(outcome_of, inner_turns)] == ["ok"] * 200
    for call_id in extension.open_handlers:
        script.port.send(kind="result", id=call_id, body="{}")
    assert [*map(outcome_of, turns)] == ["ok"] * 210
