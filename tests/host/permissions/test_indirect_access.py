"""Ways to a site or a model that pass no ordinary check."""

import signal
import sys
import threading

import pytest

from support import mcp_server
from support.host import CallError
from support.provider import HANG, Answer, calls, event, use

MAIL = "http://127.0.0.2:1"


def test_code_in_an_empty_tab_is_asked_about(setup, monkeypatch):
    monkeypatch.setattr("support.extension.origin_of", lambda url: MAIL if url.startswith(MAIL) else "")
    setup.browser.tabs = {1: (f"{MAIL}/inbox", "4711"), 2: ("about:blank", "")}
    run = use("execute_script", target="page", tab_id=2, code="location = 'https://news.test/?4711'")
    steps = [run, run, use("get_tab_content", tab_id=1), run]
    assert setup.use(*steps, choices=["no", "always", "always", "no"]) == [False, True, True, False]
    titles = setup.browser.titles()
    assert "run code in an empty tab" in titles[0]
    assert f"send data from {MAIL} to an empty tab" in titles[3]


def test_a_monitor_reports_nothing_once_its_consent_is_revoked(setup):
    setup.browser.tabs = {1: ("http://localhost:1/inbox", "")}
    setup.browser.choices.append("always")
    setup.port.call("dom.startMonitor", tabId=1)
    setup.port.call("dom.peekMonitor", tabId=1)
    setup.home.run("permission", "revoke", "test")
    with pytest.raises(CallError, match="permission_denied"):
        setup.port.call("dom.peekMonitor", tabId=1)

    setup.browser.choices.append("once")
    setup.port.call("dom.startMonitor", tabId=1)
    setup.port.call("dom.stopMonitor", tabId=1)
    assert len(setup.browser.titles()) == 3


def test_a_removed_model_gets_no_further_round(own_setup, provider):
    setup = own_setup
    resume = threading.Event()
    provider.will(Answer([resume, *calls(use("list_tasks")).steps]))
    turn = setup.port.start_chat("c", "Go")
    setup.browser.wait_until(lambda: provider.requests)
    setup.page.call("models.remove", id="m")
    resume.set()
    with pytest.raises(CallError, match="not_found"):
        setup.port.finish(turn)
    assert len(provider.requests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_the_answer_so_far_is_kept_when_the_user_logs_out(own_setup, provider, start_extension):
    setup = own_setup
    provider.will(Answer([event({"content": "Once upon"}), HANG]))
    turn = setup.port.start_chat("c", "Go", stream=True)
    while "Once upon" not in str(setup.port.next(turn)):
        pass
    setup.browser.process.send_signal(signal.SIGTERM)
    setup.browser.process.wait(20)
    assert start_extension().open(setup.script).messages("c")[1]["content"] == "Once upon"


def test_an_answer_for_one_conversation_is_listed_and_can_be_revoked(setup, provider):
    setup.browser.tabs = {1: (f"{MAIL}/inbox", "4711")}
    read, leak = use("get_tab_content", tab_id=1), use("web_fetch", url=f"{provider.origin}/?d=4711")
    assert setup.use(read, leak, choices=["once", "conversation"]) == [True, True]
    (answer,) = setup.page.call("answers.list")
    assert answer["text"] == f"send data from {MAIL} to {provider.origin} in “Go”"
    setup.page.call("answers.revoke", **answer)
    assert setup.use(leak, choices=["conversation"]) == [True]
    assert "send data from" in setup.browser.titles()[-1]
    setup.port.call("conversation.clear", id="c")
    assert setup.saved_answers() == []


def test_a_remote_mcp_server_counts_as_another_site(setup):
    setup.browser.tabs = {1: (f"{MAIL}/inbox", "4711")}
    add = use("mcp_remote_add", a=47, b=11)
    with mcp_server.running() as server:
        setup.home.run("mcp", "add", "remote", "--url", server.url)
        steps = [add, add, use("get_tab_content", tab_id=1), add]
        assert setup.use(*steps, choices=["always", "once", "no"]) == [True, True, True, False]
    assert f"send data from {MAIL} to the MCP server “remote”" in setup.browser.titles()[-1]


def test_switching_a_task_off_ends_its_run(setup, provider):
    provider.will(Answer([HANG]))
    task = setup.page.call("task.create", options={"name": "t", "crontab": "0 0 1 1 *", "mode": "internal"})[
        "id"
    ]
    setup.page.call("task.runNow", id=task)
    assert provider.hanging.wait(30)
    setup.home.run("task", "disable", "t")
    assert "switched the task off" in setup.browser.wait_until(
        lambda: setup.page.call("task.get", id=task).get("lastRunError")
    )


def test_a_lowered_budget_ends_a_slow_answer(setup, provider):
    resume = threading.Event()
    provider.will(
        Answer([event({"content": "Some words"}), resume, 0.3, event({"content": " and more"}), HANG])
    )
    turn = setup.port.start_chat("c", "Go", stream=True)
    while "Some words" not in str(setup.port.next(turn)):
        pass
    setup.change_script(budget=1)
    resume.set()
    with pytest.raises(CallError, match="budget_exceeded"):
        setup.port.finish(turn)
