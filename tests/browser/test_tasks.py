"""CAT.agent.task."""

import pytest

from support.home import eventually
from support.provider import calls, text, use
from support.skills import install_code

pytestmark = pytest.mark.firefox

YEARLY = 'name: "Report", crontab: "0 0 1 1 *"'


@pytest.fixture
def tab(open_tab):
    tab = open_tab()
    yield tab
    tab.run("for (const { id } of await task.list()) await task.remove(id)")


def ended(tab):
    return eventually(lambda: (found := tab.run("return task.get(made.id)")).get("lastRunStatus") and found)


def test_a_task_is_created_changed_and_removed(tab):
    changed, listed, removed, found = tab.run(f"""
        const {{ id }} = await task.create({{ {YEARLY}, mode: "internal" }});
        return [await task.update(id, {{ prompt: "P" }}), await task.list(), await task.remove(id, {{}}), typeof await task.get(id)]""")
    assert (changed["prompt"], listed, removed, found) == ("P", [changed], True, "undefined")


def test_an_internal_task_fires_with_no_page_open_and_notifies(tab, open_tab, shared_browser, provider):
    provider.will(calls(use("opfs_write", path="report.txt", content="Done")), text("Written."))
    maker = open_tab()
    made = maker.run(
        'return task.create({ name: "Report", crontab: "* * * once * *", mode: "internal", modelId: "second", notify: true })'
    )
    maker.page.close()
    tab.run(f'globalThis.made = {{ id: "{made["id"]}" }}')
    assert ended(tab)["lastRunStatus"] == "success"
    (run,) = shared_browser.home.json("task", "history", made["id"])
    assert tab.run(
        f'return [(await get("{run["conversation"]}")).title, (await CAT.agent.opfs.read("report.txt")).content]'
    ) == ["Report", "Done"]
    assert (run["tokens"], provider.requests[0].said, provider.requests[0].body["model"]) == (
        30,
        [("user", "Report")],
        "second-name",
    )
    worker = shared_browser.worker()
    (shown,) = eventually(lambda: worker.evaluate("chrome.notifications.getAll()"))
    worker.evaluate("(id) => chrome.notifications.clear(id)", shown)


def test_an_event_reaches_every_instance_and_another_script_if_allowed(tab, open_tab, shared_browser):
    made = tab.run(
        f'globalThis.made = await task.create({{ {YEARLY}, mode: "event" }}); await task.runNow(made.id); return made'
    )
    assert "No page was listening" in ended(tab)["lastRunError"]
    listen = f'globalThis.heard = []; globalThis.listener = task.addListener("{made["id"]}", (trigger) => heard.push(trigger)); await task.list()'
    second = open_tab()
    for where in (tab, second):
        where.run(listen)
    tab.run(listen, "other")
    assert "“other” wants to be told when the task “Report” fires" in shared_browser.answer("Allow")
    eventually(lambda: shared_browser.home.json("permission", "list"))
    second.run("task.removeListener(listener)" + listen.replace("globalThis.heard = []", ""))
    tab.run("await task.runNow(made.id)")
    (trigger,) = eventually(lambda: tab.run("return heard", "other"))
    assert trigger == {
        "taskId": made["id"],
        "name": "Report",
        "crontab": "0 0 1 1 *",
        "triggeredAt": trigger["triggeredAt"],
    }
    eventually(lambda: [where.run("return heard") for where in (tab, second)] == [[trigger]] * 2)
    assert tab.run("return task.get(made.id)")["lastRunStatus"] == "success"


@pytest.mark.usefixtures("no_skills")
def test_a_skill_script_manages_its_callers_tasks(tab):
    body = f"""const {{ task }} = CAT.agent, make = () => task.create({{ {YEARLY}, mode: "internal", skills: "auto" }});
        await task.remove((await make()).id); return task.update((await make()).id, {{ enabled: false }})"""
    tab.run(f"await {install_code('s', go=[body, '@grant CAT.agent.task'])}")
    assert [tab.run('return skills.call("s", "go")')] == tab.run("return task.list()")
