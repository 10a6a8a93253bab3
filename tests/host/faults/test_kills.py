"""The host is killed at random moments. With --thorough that is 200 times."""

import itertools
import json
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing

import pytest

from catagent.storage.migrations import MIGRATIONS
from support.home import ALL_GRANTS, userscript
from support.provider import Answer, failure
from support.skills import entry
from support.wires import (
    ANSWERS,
    HISTORY_FIELD,
    check_history,
    check_request,
    wire_of,
    without_reasoning_details,
)

TOOLS = [{"name": "mine"}]
CALLS = [
    ("mine", {}),
    ("opfs_write", {"path": "a.txt", "content": "a" * 10_000}),
    ("create_task", {"subject": "s"}),
]


def query(home, sql):
    with closing(sqlite3.connect(home.data / "catagent.db")) as database:
        return database.execute(sql).fetchall()


def assert_database_intact(home):
    assert query(home, "PRAGMA integrity_check") == [("ok",)]
    assert query(home, "PRAGMA foreign_key_check") == []
    stored = "SELECT count(*) FROM messages WHERE conversation = conversations.key"
    assert query(home, f"SELECT id FROM conversations WHERE length != ({stored})") == []


def until_killed(host, seconds, work):
    killer = threading.Timer(seconds, host.process.kill)
    killer.start()
    with pytest.raises(BrokenPipeError):  # noqa: PT012
        while True:
            work()
    killer.join()
    host.process.wait()


def slow_model(activity, chance):
    def answer(request):
        wire = wire_of(request)
        summarising = b"Write a summary" in request.raw
        if activity == "compaction" and not summarising and len(request.body[HISTORY_FIELD[wire]]) > 5:
            return failure(400, "This is over the maximum context length.")
        call = chance.choice([*CALLS, None]) if activity == "tools" else None
        steps = ANSWERS[wire]("Said.", call).steps
        return Answer([step for event in steps for step in (0.001, event)] if activity != "tools" else steps)

    return answer


@pytest.mark.parametrize("activity", ["streaming", "tools", "compaction"])
def test_a_completed_turn_survives_a_kill_and_the_next_works_with_each_provider(
    home, provider, start_host, chance, times, activity
):
    for wire in ANSWERS:
        home.add_model(wire, provider.origin, "--provider", wire)
    script = home.add_script("s", userscript("s"), "--trust", "--budget", "none")
    completed, numbers, endings = {}, itertools.count(), Counter()

    def turn(port, name, wire):
        port.call("conversation.create", id=name, model=wire, maxIterations=1000)
        port.chat(name, said := f"Turn {next(numbers)}", tools=TOOLS, stream=True)
        completed.setdefault(name, []).append(said)

    port = start_host().open(script)
    for kill in range(times(4, 40)):
        name, port.tool_result = f"c{kill // 4}", "Done."
        provider.otherwise = slow_model(activity, chance)
        turn(port, name, "openai")  # The host has loaded all it needs by now.
        until_killed(port.host, chance.uniform(0, 0.15), lambda: turn(port, name, chance.choice([*ANSWERS])))  # noqa: B023

        port = start_host().open(script)
        messages = port.messages(name)
        endings["a call" if messages[-1].get("toolCalls") else messages[-1]["role"]] += 1
        finished, question = [], None
        for message in messages:
            if message["role"] == "user" and message["content"].startswith("Turn"):
                question = message["content"]
            elif "durationMs" in message and message["content"] == "Said.":
                finished.append(question)
        assert [said for said in finished if said in completed[name]] == completed[name]
        provider.otherwise = lambda request: ANSWERS[wire_of(request)]("Said.")
        for wire in chance.sample([*ANSWERS], len(ANSWERS)):
            turn(port, name, wire)
            body = provider.requests[-1].body
            check_request(wire, without_reasoning_details(body) if wire == "openai" else body)
            check_history(wire, body)
        assert_database_intact(home)
    print(f"{activity}: {sum(map(len, completed.values()))} turns kept; the last message was {dict(endings)}")
    assert "unexpected" not in home.log()


def test_the_check_of_a_history_catches_an_unanswered_call():
    call = {"role": "assistant", "content": "", "tool_calls": [{"type": "function", "id": "1"}]}
    user = {"role": "user", "content": "Hi"}
    check_history("openai", {"messages": [user, call, {"role": "tool", "tool_call_id": "1"}, user]})
    with pytest.raises(AssertionError):
        check_history("openai", {"messages": [user, call, user]})


def test_a_kill_never_leaves_a_partly_installed_or_outdated_skill(home, start_host, chance, times):
    script = home.add_script("s", userscript("s", grants=ALL_GRANTS), "--trust")
    versions, completed = itertools.count(), []

    def install(port):
        version = next(versions)
        references = [{"name": f"{i}.md", "content": f"{version} " * 5000} for i in range(20)]
        port.call("skills.install", skillMd=entry("s", f"version: {version}", version), references=references)
        completed.append(version)

    for _ in range(times(4, 40)):
        port = start_host().open(script)
        install(port)
        until_killed(port.host, chance.uniform(0, 0.1), lambda: install(port))  # noqa: B023
        ((version,),) = query(home, "SELECT json_extract(body, '$.version') FROM skills")
        assert int(version) >= completed[-1]
        assert [text.split()[0] for (text,) in query(home, "SELECT text FROM skill_files")] == [version] * 21
        assert_database_intact(home)


def test_a_migration_is_applied_completely_or_not_at_all(home, start_host, chance, times, tmp_path):
    old, code = tmp_path / "old.db", userscript("s", "// Filler.\n" * 20_000)
    fields = {
        "version": "",
        "source": "",
        "grants": ALL_GRANTS,
        "budget": None,
        "trusted": False,
        "enabled": True,
    }
    with closing(sqlite3.connect(old)) as database, database:
        database.executescript(
            ";".join(["PRAGMA journal_mode = WAL", *MIGRATIONS[0], "PRAGMA user_version = 1"])
        )
        for name in map(str, range(30)):  # Enough for the migration to take a while.
            body = json.dumps({"id": name, "name": name, **fields})
            database.execute("INSERT INTO scripts VALUES (?, 0, ?, ?)", (name, body, code))
    found = Counter()
    for _ in range(times(4, 40)):
        shutil.rmtree(home.data, ignore_errors=True)
        home.data.mkdir()
        shutil.copy(old, home.data / "catagent.db")
        command = [sys.executable, "-I", "-m", "catagent.native"]
        with subprocess.Popen(
            command, env=home.env, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as host:
            while not home.host_pids():  # It logs its start just before it opens the database.
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.08))
            host.kill()
        ((version,),) = query(home, "PRAGMA user_version")
        found[version] += 1
        assert bool(query(home, "SELECT 1 FROM sqlite_master WHERE name = 'revisions'")) == (version > 1)
        port = start_host().open("29")
        assert port.call("model.list") == []
        port.host.close()
        assert query(home, "SELECT DISTINCT code, count(*) FROM scripts") == [(code, 30)]
        assert_database_intact(home)
    print(f"migration: the version after the kill was {dict(found)}")
