"""Ways to a site or a model that pass no ordinary check."""

import signal
import sys
import threading

import pytest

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


def test_a_removed_model_gets_no_further_round(setup, provider):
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
def test_the_answer_so_far_is_kept_when_the_user_logs_out(setup, provider):
    provider.will(Answer([event({"content": "Once upon"}), HANG]))
    turn = setup.port.start_chat("c", "Go", stream=True)
    while "Once upon" not in str(setup.port.next(turn)):
        pass
    setup.browser.process.send_signal(signal.SIGTERM)
    setup.browser.process.wait(20)
    setup.browser = type(setup.browser)(setup.home)
    assert setup.browser.open(setup.script).messages("c")[1]["content"] == "Once upon"
