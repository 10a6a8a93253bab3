import sqlite3

from support.home import eventually, userscript
from support.provider import HANG, Answer


def runs(home, name="t"):
    return home.json("task", "history", name)[::-1]


def test_two_hosts_fire_a_task_once_and_the_second_takes_over(home, provider, start_host):
    home.add_model("m", provider.url)
    first, second = start_host(), start_host()
    home.run("task", "add", "t", "* * * * * *", "Tick")
    eventually(lambda: len(provider.requests) >= 4)
    home.run("task", "disable", "t")
    eventually(lambda: all(run["endtime"] for run in runs(home)))
    seconds = [run["starttime"] // 1000 for run in runs(home)]
    assert len(set(seconds)) == len(seconds) == len(provider.requests)

    second.process.kill()
    provider.will(Answer([HANG]))
    home.run("task", "enable", "t")
    assert provider.hanging.wait(20)
    start_host().open("nobody")
    eventually(lambda: len(home.host_pids()) == 3)
    assert [run["status"] for run in runs(home)[len(seconds) :]] == ["running"]
    first.process.kill()
    eventually(lambda: runs(home)[-1]["status"] == "success")
    assert runs(home)[len(seconds)]["error"] == "The host stopped during this run."


def test_missed_times_are_one_run_and_a_script_that_is_off_has_none(home, provider, start_host):
    home.add_model("m", provider.url)
    script = home.add_script("s", userscript("s", grants=["CAT.agent.task"]))
    host = start_host()
    host.open(script).call("task.create", options={"name": "off", "crontab": "0 0 1 1 *", "mode": "internal"})
    host.close()
    home.run("script", "disable", "s")
    home.run("task", "add", "t", "0 0 1 1 *", "Yearly")
    with sqlite3.connect(home.data / "catagent.db") as database:  # As after years asleep.
        database.execute("UPDATE tasks SET next = 1, body = json_set(body, '$.nextruntime', 1)")
    start_host()
    eventually(lambda: [run["status"] for run in runs(home)] == ["success"])
    assert all(task["nextruntime"] > runs(home)[0]["endtime"] for task in home.json("task", "list"))
    assert (runs(home, "off"), len(provider.requests)) == ([], 1)


def test_an_event_reaches_a_listener_of_another_host_once(home, start_host):
    script = home.add_script("s", userscript("s", grants=["CAT.agent.task"]))
    firing, listening = start_host().open(script), start_host().open(script)
    task = firing.call("task.create", options={"name": "t", "crontab": "0 0 1 1 *", "mode": "event"})["id"]
    listener = listening.start("task.listen", id=task)
    firing.call("task.runNow", id=task)
    assert listening.next(listener)[1]["taskId"] == task
    assert [run["status"] for run in runs(home)] == ["success"]
