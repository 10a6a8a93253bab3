"""CAT.agent.task."""

import pytest

from support.browser import asked
from support.home import eventually
from support.provider import HANG, Answer, calls, text, use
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


def test_a_task_is_made_changed_and_removed_by_its_owner_only(tab):
    made = tab.run(
        f'return globalThis.made = await task.create({{ {YEARLY}, mode: "internal", prompt: "P", unknown: 1 }})'
    )
    assert list(made) == [
        "name",
        "crontab",
        "mode",
        "enabled",
        "notify",
        "prompt",
        "id",
        "createtime",
        "updatetime",
        "nextruntime",
    ]
    assert (made["enabled"], made["notify"], made["nextruntime"] > made["createtime"]) == (True, False, True)
    others = f"""const id = "{made["id"]}";
        return [await task.list(), typeof await task.get(id), await task.remove(id),
            (await failure(task.update(id, {{}}))).errorCode, (await failure(task.runNow(id))).errorCode]"""
    assert tab.run(others, "other") == [[], "undefined", False, "not_found", "not_found"]

    changed = tab.run(
        'return task.update(made.id, { ...made, id: "x", generation: 1, enabled: false, prompt: null, skills: "auto" })'
    )
    assert (changed["id"], changed["skills"], {"nextruntime", "prompt"} & set(changed)) == (
        made["id"],
        "auto",
        set(),
    )
    for patch, cause in [
        ('crontab: "* 25 * * *"', "hour"),
        ('modelId: "none"', "first, second"),
        ('mode: "x"', "mode"),
    ]:
        assert cause in tab.run(f"return failure(task.update(made.id, {{ {patch} }}))")["message"]
    assert tab.run(
        "return [await task.list(), await task.remove(made.id, {}), await task.remove(made.id)]"
    ) == [[changed], True, False]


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


def test_a_run_keeps_its_limit_never_overlaps_and_ends_with_its_task(tab, provider):
    provider.will(calls(use("list_tasks")), Answer([HANG]))
    tab.run(f"""globalThis.made = await task.create({{ {YEARLY}, mode: "internal", enabled: false, maxIterations: 0, conversationId: "diary" }});
        await task.runNow(made.id)""")
    assert "after 0 rounds" in ended(tab)["lastRunError"]
    tab.run("await task.runNow(made.id)")
    assert provider.hanging.wait(20)
    assert provider.requests[1].said[0] == ("user", "Report")
    assert tab.run("return failure(task.runNow(made.id))")["errorCode"] == "conversation_busy"
    tab.run("await task.remove(made.id)")
    assert provider.abandoned.wait(20)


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


def test_a_task_asks_for_site_consent_like_its_script(start, provider):
    browser = start()
    provider.will(calls(use("web_fetch", url=f"{provider.origin}/asked")))
    said, _ = asked(
        browser,
        f'task.create({{ {YEARLY}, mode: "internal" }}).then(({{ id }}) => task.runNow(id))',
        "Not now",
    )
    assert "“main” wants to send requests" in said
    eventually(lambda: len(provider.requests) == 2)
    assert "permission" in provider.requests[1].said[-1][1]
