"""A decision of the user's binds the work that is already running."""

import json
import threading
import time

import pytest

from support.extension import LEAVE_OPEN
from support.home import userscript
from support.host import CallError
from support.provider import HANG, Answer, calls, event, text, use

EVERY_SECOND = {"name": "Tick", "crontab": "* * * * * *", "mode": "internal"}


def failure_of(port, call_id):
    with pytest.raises(CallError) as caught:
        port.finish(call_id)
    return caught.value


@pytest.mark.parametrize("command", ["disable", "remove"])
def test_switching_a_script_off_in_another_process_ends_its_turn_and_its_questions(setup, provider, command):
    setup.browser.choices.append(LEAVE_OPEN)
    provider.will(calls(use("web_fetch", url=provider.origin), use("agent", prompt="Work")), Answer([HANG]))
    turn = setup.port.start_chat("c", "Go")
    setup.browser.wait_until(lambda: setup.browser.open_dialogs and provider.hanging.is_set())
    setup.home.run("script", command, "test")
    assert "switched off or removed" in failure_of(setup.port, turn).message
    setup.browser.wait_until(lambda: not setup.browser.open_dialogs and provider.abandoned.is_set())
    assert (len(provider.requests), provider.visits) == (2, [])


def test_an_answer_given_after_the_removal_is_not_stored(setup, provider):
    setup.browser.choices.append(LEAVE_OPEN)
    provider.will(calls(use("web_fetch", url=provider.origin)))
    turn = setup.port.start_chat("c", "Go")
    (window,) = setup.browser.wait_until(lambda: [*setup.browser.open_dialogs])
    setup.home.run("script", "remove", "test")
    setup.browser.background.send(kind="result", id=window, body='"always"')
    failure_of(setup.port, turn)
    assert (setup.saved_answers(), provider.visits) == ([], [])


def test_background_turns_tasks_and_sandboxes_end_too(setup, provider):
    setup.install_skill("slow", wait=lambda call, args: LEAVE_OPEN)
    provider.otherwise = Answer([HANG])
    setup.port.call("conversation.create", id="b", background=True)
    task = setup.port.call("task.create", options={**EVERY_SECOND, "enabled": False})["id"]
    setup.port.call("task.runNow", id=task)
    setup.port.start_chat("b", "Go")
    setup.port.start("skills.call", skillName="slow", scriptName="wait")
    setup.browser.wait_until(lambda: len(provider.requests) == 2 and setup.browser.sandboxes)
    setup.change_script(enabled=False)
    setup.browser.wait_until(
        lambda: not setup.browser.sandboxes and not setup.page.call("popup.describe", tab=1, urls=[])["turns"]
    )
    assert "switched off" in setup.page.call("tasks.history", id=task)[0]["error"]
    with pytest.raises(CallError, match="switched off"):
        setup.page.call("task.runNow", id=task)


def test_a_turn_ends_when_an_update_takes_its_grant_away(setup, provider):
    provider.will(Answer([HANG]))
    turn = setup.port.start_chat("c", "Go")
    assert provider.hanging.wait(30)
    code = userscript("test", **{**setup.header, "grants": ["CAT.agent.model"]})
    setup.page.call("scripts.save", id=setup.script, code=code)
    assert "@grant CAT.agent.conversation" in failure_of(setup.port, turn).message


@pytest.mark.parametrize("given", ["an answer", "trust"])
def test_what_is_taken_back_during_a_turn_is_asked_again(setup, provider, given):
    fetch, resume = use("web_fetch", url=provider.origin), threading.Event()
    if given == "trust":
        setup.change_script(trusted=True)
    else:
        setup.browser.choices.append("always")
    provider.will(calls(fetch), Answer([resume, *calls(fetch).steps]), text("Done."))
    turn = setup.port.start_chat("c", "Go")
    setup.browser.wait_until(lambda: len(provider.requests) == 2)
    setup.browser.titles()
    setup.change_script(trusted=False)
    setup.home.run("permission", "revoke", "test")
    resume.set()
    statuses = [call["status"] for call in setup.port.finish(turn)["value"]["toolCalls"]]
    assert (statuses, len(provider.visits), len(setup.browser.titles())) == (["completed", "error"], 1, 1)


def test_each_queued_question_is_shown_and_gets_its_full_time(provider, script_id, start_extension):
    browser = start_extension(CATAGENT_PROMPT_TIMEOUT="0.2")
    port = browser.open(script_id)
    port.call("conversation.create", id="c")
    browser.choices.extend([LEAVE_OPEN] * 4)
    provider.will(calls(*(use("web_fetch", url=f"http://127.0.0.{n}:1") for n in range(2, 6))))
    start = time.monotonic()
    port.chat("c", "Go")
    assert (len(browser.dialogs), time.monotonic() - start >= 0.79) == (4, True)


def test_a_tasks_question_names_the_task(setup, provider):
    provider.will(calls(use("web_fetch", url=provider.origin)))
    task = setup.port.call("task.create", options={**EVERY_SECOND, "name": "Digest", "enabled": False})
    setup.port.call("task.runNow", id=task["id"])
    (title,) = setup.browser.wait_until(setup.browser.titles)
    assert title.startswith("The task “Digest” of the script “test” wants to send requests")


def test_revoking_an_allow_keeps_the_deny_for_the_same_site(setup, provider):
    fetch, open_tab = use("web_fetch", url=provider.origin), use("open_tab", url=provider.origin)
    both = [("site", provider.origin, False), ("site", provider.origin, True)]
    assert setup.use(fetch, open_tab, choices=["always", "never"]) == [True, False]
    assert setup.saved_answers() == both
    setup.page.call("answers.revoke", owner=setup.script, kind="site", subject=provider.origin, allowed=True)
    assert setup.saved_answers() == both[:1]

    assert setup.use(fetch, choices=["always"]) == [True]
    assert "--denied" in setup.home.run("permission", "revoke", "test", provider.origin).stderr
    assert setup.saved_answers() == both[:1]
    setup.home.run("permission", "revoke", "test", provider.origin, "--denied")
    assert setup.saved_answers() == []


def test_a_listener_hears_nothing_after_its_permission_is_revoked(setup):
    task = setup.page.call("task.create", options={**EVERY_SECOND, "mode": "event", "enabled": False})["id"]
    setup.browser.choices.append("always")
    listening = setup.port.start("task.listen", id=task)
    setup.browser.wait_until(setup.saved_answers)
    setup.home.run("permission", "revoke", "test")
    setup.page.call("task.runNow", id=task)
    setup.browser.wait_until(lambda: setup.page.call("tasks.history", id=task)[0]["endtime"])
    setup.port.send(kind="cancel", id=listening)
    assert setup.port.next(listening)[0] == "error"


def test_a_lowered_budget_stops_the_next_round(setup, provider):
    resume = threading.Event()
    provider.will(Answer([resume, *calls(use("list_tasks")).steps]))
    turn = setup.port.start_chat("c", "Go")
    setup.browser.wait_until(lambda: provider.requests)
    setup.change_script(budget=10)
    resume.set()
    assert (failure_of(setup.port, turn).code, len(provider.requests)) == ("budget_exceeded", 1)


@pytest.mark.parametrize(
    "delta",
    [
        {"content": "word " * 20},
        {"reasoning_content": "想" * 30},
        {"tool_calls": [{"index": 0, "function": {"name": "x", "arguments": "a" * 100}}]},
    ],
)
def test_endless_answers_end_at_the_budget(setup, provider, delta):
    setup.change_script(budget=10_000)
    provider.otherwise = Answer([event(delta) * 2000, HANG])
    for name in "ab":
        setup.port.call("conversation.create", id=name, builtinTools=False)
    turns = [setup.port.start_chat(name, "Go") for name in "ab"]
    assert [failure_of(setup.port, turn).code for turn in turns] == ["budget_exceeded"] * 2
    (record,) = [record for record in setup.home.json("usage") if record["owner"] == setup.script]
    assert 9_500 < record["inputTokens"] + record["outputTokens"] < 11_000


def test_an_answer_may_run_on_to_what_the_user_has_allowed(setup, provider):
    setup.change_script(budget=1000)
    provider.will(text("First.", tokens=(990, 10)), text(*["word " * 20] * 30))
    setup.port.chat("c", "Go")
    setup.browser.choices.append("always")
    assert len(setup.port.chat("c", "Go on")["content"]) == 3000


def run_skill(name, script, **params):
    return use("load_skill", skill_name=name), use(
        "execute_skill_script", skill=name, script=script, params=params
    )


def test_a_task_that_a_skill_made_for_the_user_has_a_budget_and_stops_with_the_skill(own_setup, provider):
    setup = own_setup
    options = {**EVERY_SECOND, "crontab": "0 0 1 1 *"}
    setup.install_skill(
        "planner", "@grant CAT.agent.task", plan=lambda call, _: call("task.create", options=options)
    )
    assert setup.use(*run_skill("planner", "plan"), port=setup.page) == [True, True]
    task = setup.last_result()["id"]
    setup.home.run("task", "budget", "15")

    def run():
        count = len(setup.page.call("tasks.history", id=task))
        setup.page.call("task.runNow", id=task)
        ended = lambda: [r for r in setup.page.call("tasks.history", id=task) if r["endtime"]]  # noqa: E731
        setup.browser.wait_until(lambda: len(ended()) > count)
        return ended()[0]["error"]

    assert run() == ""
    assert "tasks and skills have used their daily budget of 15" in run()
    assert setup.browser.titles()[0].startswith(
        "The skill “planner”, working for your task “Tick”, wants to go past"
    )
    assert setup.page.chat("c", "My own chat has no budget")["content"] == "ok"

    setup.home.run("skill", "remove", "planner")
    assert setup.page.call("task.get", id=task)["enabled"] is False


def test_the_users_own_task_has_a_budget(own_setup):
    setup = own_setup
    setup.home.run("task", "budget", "0")
    task = setup.page.call("task.create", options=EVERY_SECOND)["id"]
    error = setup.browser.wait_until(lambda: setup.page.call("task.get", id=task).get("lastRunError"))
    assert ("daily budget" in error, setup.provider.requests) == (True, [])


def test_a_skill_in_the_users_chat_is_asked_before_it_uses_another_skills_secrets(keyring, own_setup):
    setup = own_setup
    setup.install_skill("bank", config="config:\n  KEY: {secret: true}", pay=lambda call, _: "paid")
    setup.page.call("skills.configure", name="bank", changes={"KEY": "secret-value"})

    def borrow(call, _):
        return call("skills.call", skillName="bank", scriptName="pay")

    setup.install_skill("first", "@grant CAT.agent.skills", borrow=borrow)
    setup.install_skill("second", "@grant CAT.agent.skills", borrow=borrow)
    assert setup.use(*run_skill("bank", "pay"), port=setup.page) == [True, True]
    assert setup.use(*run_skill("first", "borrow"), port=setup.page, choices=["always"]) == [True, True]
    assert setup.use(*run_skill("second", "borrow"), port=setup.page) == [True, False]
    assert [title.split(",")[0] for title in setup.browser.titles()] == [
        "The skill “first”",
        "The skill “second”",
    ]
    setup.home.run("skill", "remove", "first")
    assert setup.saved_answers() == []


def test_a_conversation_that_a_skill_starts_counts_as_unattended(own_setup, provider):
    setup = own_setup

    def chat(call, _):
        call("conversation.create", id="inner")
        return call("conversation.chat", id="inner", prompt={"content": "Hi"})

    setup.install_skill("chatty", "@grant CAT.agent.conversation", chat=chat)
    setup.home.run("task", "budget", "0")
    assert setup.use(*run_skill("chatty", "chat"), port=setup.page) == [True, False]
    assert "daily budget" in json.dumps(setup.last_result())
