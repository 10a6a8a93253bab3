"""Losing the host, the background or the browser."""

import json
import shutil
import sqlite3
import sys

import pytest

from catagent.setup.bundled import extension_digest
from catagent.setup.launch import OPTIONS_PAGE
from support.browser import add_driver
from support.home import ROOT, eventually
from support.provider import HANG, Answer, calls, event

CONTENTS = 'return (await (await get("kept")).getMessages()).map((m) => m.content)'


@pytest.fixture(autouse=True)
def _ready(home, provider):
    home.add_model("m", provider.url)
    add_driver(home)


def test_scripts_and_conversations_survive_browser_restarts(launch):
    for count in range(1, 5):  # A stale world shows only from the third start of a profile.
        browser = launch(prepared=False)
        browser.first.run('await (await create({ id: "kept" })).chat("hi")')
        assert browser.first.run(CONTENTS) == ["hi", "ok"] * count
        browser.close()


def test_an_updated_extension_replaces_the_old_one(home, launch):
    checkout = home.folder / "checkout"
    for folder in ("host", "extension-stub", "manifests"):
        shutil.copytree(ROOT / folder, checkout / folder)
    home.env["PYTHONPATH"] = str(checkout / "host")
    for version in (1, 2):
        for file in ("background/host.js", "script/start.js"):
            with (checkout / "extension-stub" / file).open("a") as source:
                source.write(f"globalThis.version = {version};")
        browser = launch(prepared=False)
        assert browser.first.run("await create(); return version") == version
        assert (
            eventually(lambda context=browser.context: context.service_workers)[0].evaluate("version")
            == version
        )
        browser.close()


def test_a_killed_host_fails_what_was_pending_and_comes_back_by_itself(home, launch, provider):
    browser = launch()
    tab = browser.first
    tab.run("""
        const began = Promise.withResolvers();
        globalThis.conv = await create({ id: "kept", tools: [tool("t", (_, s) => new Promise(() => began.resolve(s)))] });
        globalThis.began = began.promise;
        globalThis.fleeting = await create({ ephemeral: true });
        await conv.chat("safe");""")
    provider.will(calls(("t", "{}")), Answer([event({"content": "a"}), HANG]))
    tab.run("""
        globalThis.pending = failure(conv.chat("interrupted"));
        await began;
        globalThis.stream = await fleeting.chatStream("hi");
        await stream.next();""")
    hosts = len(home.host_pids())
    browser.kill_host()
    error, chunks, aborted = tab.run("return [await pending, await collect(stream), (await began).aborted]")
    assert (error["errorCode"], aborted) == ("host_unavailable", True)
    assert [(chunk["type"], chunk["errorCode"]) for chunk in chunks] == [("error", "host_unavailable")]
    eventually(lambda: len(home.host_pids()) > hosts)

    assert tab.run('return (await conv.chat("again")).content') == "ok"
    assert [role for role, _ in provider.requests[-1].said] == [
        "user",
        "assistant",
        "user",
        "assistant",
        "tool",
        "user",
    ]
    assert "host restarted" in tab.run('return failure(fleeting.chat("more"))')["message"]


def test_a_stopped_background_is_woken_by_the_next_call(launch):
    browser = launch()
    tab = browser.first
    tab.run('globalThis.conv = await create({ id: "kept" }); await conv.chat("hi")')
    session = browser.context.new_cdp_session(tab.page)
    session.send("ServiceWorker.enable")
    hosts = browser.home.log().count("stopped")
    session.send("ServiceWorker.stopAllWorkers")
    eventually(lambda: browser.home.log().count("stopped") > hosts)
    assert tab.run(CONTENTS) == ["hi", "ok"]


def test_a_page_restored_from_the_back_forward_cache_goes_on(launch, provider):
    tab = launch().first
    provider.will(Answer([event({"content": "a"}), HANG]))
    tab.run(
        'globalThis.conv = await create(); globalThis.stream = await conv.chatStream("hi"); await stream.next()'
    )
    tab.page.evaluate("window.cached = true")
    # Playwright loses track of a restored page, so the page goes there and back by itself, and reports.
    provider.pages["/away"] = Answer(
        [b"<script>onload = () => setTimeout(() => history.back(), 200)</script>"],
        headers={"content-type": "text/html"},
    )
    tab.run("""
        addEventListener("pageshow", async ({ persisted }) => {
          const [last] = await collect(stream);
          await conv.chat(`restored ${persisted} ${last.errorCode}`);
        });
        setTimeout(() => { location.href = "/away"; }, 200);""")
    eventually(lambda: provider.requests[-1].said[-1] == ("user", "restored true cancelled"))


def test_a_missing_host_says_how_to_install_it_and_is_found_later(launch):
    browser = launch()
    manifest = browser.profile / "NativeMessagingHosts" / "catagent.host.json"
    hidden = manifest.rename(manifest.with_suffix(".hidden"))
    browser.kill_host()
    call = "return failure(create())"
    eventually(lambda: "not installed" in browser.first.run(call)["message"])
    error = browser.first.run(call)
    assert error["errorCode"] == "host_unavailable"
    assert "python3 install.py" in error["message"]
    status = browser.open(OPTIONS_PAGE).page
    status.get_by_text("not installed").wait_for()

    hidden.rename(manifest)
    status.get_by_text("The host is running").wait_for()
    assert "resolved" in browser.first.run(call)


def test_a_host_of_another_version_is_refused_with_the_remedy(home, launch):
    browser = launch()
    program = "import catagent.messaging.frames as f; f.PROTOCOL += 1; import catagent.native as n; n.main()"
    (home.data / "catagent-host").write_text(f"#!/bin/sh\nexec {json.dumps(sys.executable)} -c '{program}'\n")
    browser.kill_host()
    eventually(lambda: "Reload the extension" in browser.first.run("return failure(create())")["message"])


def test_a_database_that_the_host_cannot_open_is_named(home, launch):
    browser = launch()
    with sqlite3.connect(home.data / "catagent.db") as database:
        database.execute("PRAGMA user_version = 9999")
    browser.kill_host()
    eventually(lambda: browser.first.run("return failure(create())")["errorCode"] == "storage_error")
    assert "newer catagent" in browser.first.run("return failure(create())")["message"]


def test_scripts_start_once_the_user_allows_them(home, launch, provider):
    # As after "Load unpacked": the profile is taken to be ready, so nothing is switched on for the user.
    (home.folder / "profile").mkdir()
    (home.folder / "profile" / "catagent-ready").write_text(extension_digest())
    browser = launch(None, prepared=False)
    status = browser.first.page
    with browser.context.expect_page() as opened:
        status.get_by_role("button", name="details").click()
    opened.value.locator("#allow-user-scripts cr-toggle").click()
    status.get_by_text("Scripts ready to run: 1").wait_for()
    assert browser.open(provider.origin).run('return (await (await create()).chat("hi")).content') == "ok"
