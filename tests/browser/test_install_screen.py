"""Opening a link to a script or a skill, and updates."""

import json
import sqlite3
from contextlib import suppress

from playwright.sync_api import Error as PlaywrightError

from catagent.setup.bundled import EXTENSION
from support.home import eventually, userscript
from support.skills import entry, serve, skill_script, write_folder

COUNT = 'GM_setValue("n", GM_getValue("n", 0) + 1); document.title = `${GM_info.script.version} ${GM_getValue("n") > 1}`'


def publish(provider, version, *more, path="/a.user.js"):
    header = [f"@version {version}", "@description <img src=x>", "@connect example.com", *more]
    code = userscript(
        "Counter", COUNT, grants=["GM_getValue", "GM.setValue"], match="http://127.0.0.1/", more=header
    )
    return serve(provider, path, code, "text/javascript")


def follow(browser, url):
    with suppress(PlaywrightError):  # The browser may take it for a download.
        browser.context.new_page().goto(url)


def installed(home):
    return [
        (script["version"], script["source"].rpartition("/")[2]) for script in home.json("script", "list")
    ]


def test_a_link_shows_what_the_script_may_do_and_installs_only_on_a_yes(home, launch, provider):
    browser = launch()
    follow(browser, serve(provider, "/page.user.js", "<!doctype html><pre>// ==UserScript==", "text/html"))
    follow(browser, publish(provider, "1", "@grant GM_cookie"))
    browser.dialog().get_by_text("Source").click()
    eventually(lambda: COUNT in browser.dialog().inner_text("main"))
    said = browser.answer("Cancel")
    shown = [
        "Install “Counter”?",
        "<img src=x>",
        "http://127.0.0.1/",
        "keep values of its own",
        "example.com",
        "GM_cookie is not",
    ]
    assert [part for part in shown if part not in said] == []
    assert installed(home) == []

    follow(browser, publish(provider, "1"))
    browser.answer("Install")
    browser.first.reload_until("document.title === '1 true'")

    follow(browser, publish(provider, "2", path="/b.user.js"))
    assert "installed from" in browser.answer("Replace it")
    eventually(lambda: installed(home) == [("2", "b.user.js")])
    browser.first.reload_until("document.title.startsWith('2')")
    assert browser.first.page.title() == "2 true"
    home.run("script", "add", publish(provider, "1"))
    assert installed(home) == [("2", "b.user.js"), ("1", "a.user.js")]


def test_a_script_that_cannot_be_installed_is_named_with_the_cause(home, launch, provider):
    browser = launch()
    follow(browser, publish(provider, "1", "@match nonsense"))
    assert "a.user.js: Line 9: @match nonsense" in browser.answer("Close")
    gone = serve(provider, "/gone.js", "", status=404)
    follow(browser, publish(provider, "1", f"@require {gone}", path="/b.user.js"))
    browser.dialog()
    assert "/gone.js" not in [visit.path for visit in provider.visits]
    browser.answer("Install")
    assert f'"Counter": {gone}: The server answered HTTP 404' in browser.answer("Close")
    assert installed(home) == []


def test_updates_come_by_themselves_unless_they_widen_access(home, launch, provider):
    home.run("script", "add", publish(provider, "1.9"))
    home.run("script", "add", publish(provider, "1", path="/b.user.js"))
    publish(provider, "1.10")
    publish(provider, "2", "@grant GM_xmlhttpRequest", "@include *", path="/b.user.js")
    with sqlite3.connect(home.data / "catagent.db") as database:
        database.execute("UPDATE scripts SET body = json_set(body, '$.checktime', 0)")
    browser = launch(None)
    assert installed(home)[1] == ("1", "b.user.js")
    said = browser.answer("Update")
    assert (
        "asks for more\nMay send requests to other sites, with your cookies (GM_xmlhttpRequest)\nRuns on *"
        in said
    )
    eventually(lambda: installed(home) == [("1.10", "a.user.js"), ("2", "b.user.js")])


def test_a_link_to_a_skill(home, launch, provider):
    browser = launch()
    serve(provider, "/scripts/a.js", skill_script("a", "", "@grant CAT.agent.opfs"))
    follow(browser, serve(provider, "/SKILL.cat.md", entry("linked", "scripts: [a.js]")))
    assert "keep files of its own" in browser.answer("Install")
    assert eventually(lambda: home.json("skill", "list"))[0]["url"] == f"{provider.origin}/SKILL.cat.md"


def test_another_manager_still_gets_its_link_and_runs_its_scripts(home, launch, provider):
    rule = {"id": 1, "action": {"type": "redirect", "redirect": {"extensionPath": "/install.html"}}}
    rule["condition"] = {"urlFilter": ".user.js|", "resourceTypes": ["main_frame"]}
    manifest = {
        "manifest_version": 3,
        "name": "Another manager",
        "version": "1",
        "permissions": ["declarativeNetRequest"],
        "host_permissions": ["<all_urls>"],
        "declarative_net_request": {"rule_resources": [{"id": "r", "enabled": True, "path": "rules.json"}]},
        "web_accessible_resources": [{"resources": ["install.html"], "matches": ["<all_urls>"]}],
        "content_scripts": [{"matches": ["<all_urls>"], "js": ["theirs.js"]}],
    }
    files = {
        "manifest.json": json.dumps(manifest),
        "rules.json": json.dumps([rule]),
        "install.html": "<title>Theirs</title>",
    }
    other = write_folder(home.folder / "other", {**files, "theirs.js": "document.body.dataset.theirs = 1"})
    browser = launch(flags=[f"--load-extension={EXTENSION},{other}"])
    assert browser.open(publish(provider, "1")).page.title() == "Theirs"
    browser.answer("Install")
    browser.first.reload_until("document.title.startsWith('1') && document.body.dataset.theirs")
