"""CAT.agent.task."""

from support.provider import HANG, Answer, calls, text, use
from support.script import error_of

YEARLY = {"name": "Report", "crontab": "0 0 1 1 *", "mode": "internal"}


def create(script, **options):
    return script.call("task.create", options={**YEARLY, **options})


def after_run(script, task):
    script.extension.wait_until(lambda: "lastRunStatus" in script.call("task.get", id=task["id"]))
    return script.call("task.get", id=task["id"])


def test_a_task_is_created_changed_and_removed_by_its_owner_only(script, untrusted):
    made = create(script, prompt="P", unknown=1)
    task_id = made["id"]
    assert " ".join(made) == "name crontab mode enabled notify prompt id createtime updatetime nextruntime"
    assert (made["enabled"], made["notify"], made["nextruntime"] > made["createtime"]) == (True, False, True)

    assert [untrusted.call(f"task.{method}", id=task_id) for method in ("list", "get", "remove")] == [
        [],
        None,
        False,
    ]
    for method in ("update", "runNow"):
        assert error_of(untrusted.call, f"task.{method}", id=task_id, patch={})["errorCode"] == "not_found"

    patch = {**made, "id": "x", "generation": 1, "enabled": False, "prompt": None, "skills": "auto"}
    changed = script.call("task.update", id=task_id, patch=patch)
    assert (changed["id"], changed["skills"], {"nextruntime", "prompt"} & set(changed)) == (
        task_id,
        "auto",
        set(),
    )
    for patch, fact in [
        ({"crontab": "* 25 * * *"}, "hour"),
        ({"modelId": "none"}, "first, second"),
        ({"mode": "x"}, "mode"),
    ]:
        assert fact in error_of(script.call, "task.update", id=task_id, patch=patch)["message"]
    assert script.call("task.list") == [changed]
    assert [script.call("task.remove", id=task_id) for _ in range(2)] == [True, False]


def test_a_run_is_a_conversation_of_the_tasks_owner(script, extension, provider):
    provider.will(calls(use("opfs_write", path="report.txt", content="Done")), text("Written."))
    task = create(script, crontab="* * * once * *", modelId="second")
    assert after_run(script, task)["lastRunStatus"] == "success"
    (run,) = extension.home.json("task", "history", task["id"])
    assert (script.get(run["conversation"]).info["title"], script.read("report.txt")) == ("Report", b"Done")
    first = provider.requests[0]
    assert (run["tokens"], first.said, first.body["model"]) == (30, [("user", "Report")], "second-name")


def test_a_run_keeps_its_limit_never_overlaps_and_ends_with_its_task(script, provider):
    provider.will(calls(use("list_tasks")), Answer([HANG]))
    task = create(script, enabled=False, maxIterations=0, conversationId="diary")
    script.call("task.runNow", id=task["id"])
    assert "0 rounds" in after_run(script, task)["lastRunError"]
    script.call("task.runNow", id=task["id"])
    assert provider.hanging.wait(20)
    assert provider.requests[1].said[0] == ("user", "Report")
    assert error_of(script.call, "task.runNow", id=task["id"])["errorCode"] == "conversation_busy"
    script.call("task.remove", id=task["id"])
    assert provider.abandoned.wait(20)


def test_a_task_asks_for_site_consent_as_its_script_would(untrusted, extension, provider):
    provider.will(calls(use("web_fetch", url=f"{provider.origin}/asked")))
    with extension.pressing("no") as dialogs:
        untrusted.call("task.runNow", id=create(untrusted)["id"])
        extension.wait_until(lambda: len(provider.requests) == 2)
    assert "“other” wants to send requests" in dialogs[0]["title"]
    assert "permission" in provider.requests[1].said[-1][1]
