import json
import sqlite3
import subprocess

from catagent import limits
from catagent.storage.migrations import MIGRATIONS
from support.home import CATAGENT, userscript
from support.provider import Answer
from support.skills import serve, write_folder


def test_updating_keeps_identity_and_budget_and_another_source_is_another_owner(home, provider):
    first = home.add_script("a", userscript("Same", more=["@version 1"]), "--budget", "100", "--trust")
    assert home.add_script("a", userscript("Same", more=["@version 2"])) == first
    provider.pages["/moved"] = Answer([], 302, {"location": "/a.user.js"})
    provider.pages["/a.user.js"] = Answer([userscript("Same").encode()])
    assert "is installed too" in home.run("script", "add", f"{provider.origin}/moved").stderr
    assert "transfer-encoding" not in provider.visits[-1].headers
    listed = [
        (s["id"] == first, s["version"], s["budget"], s["trusted"]) for s in home.json("script", "list")
    ]
    assert listed == [(True, "2", 100, False), (False, "", limits.DAILY_TOKENS, False)]
    assert "Use one of their ids" in home.run("script", "remove", "same", ok=False).stderr
    home.run("script", "remove", first)
    assert first not in home.run("script", "list").stdout


def test_adding_says_what_the_script_may_do_and_what_is_unsupported(home):
    file = home.folder / "a.user.js"
    file.write_text(userscript("A", more=["@grant GM_cookie"]))
    added = home.run("script", "add", file)
    assert "http://127.0.0.1/*" in added.stdout
    assert "chat with your models" in added.stdout
    assert "GM_cookie is not supported" in added.stderr
    file.write_text(userscript("B", "\nif ("))
    assert '"B": The script seems to have a syntax error in line 7' in home.run("script", "add", file).stderr


def test_a_library_that_cannot_be_loaded_leaves_the_installed_version(home, provider):
    file = home.folder / "scripts" / "a.user.js"
    write_folder(
        home.folder,
        {"scripts/a.user.js": userscript("A", more=["@version 1"]), "scripts/key": "", "b.js": ""},
    )
    home.run("script", "add", file)
    for line, cause in [
        ("@require lib.js", "No such file"),
        ("@require ../b.js", "in the script's folder"),
        ("@resource k key", "in the script's folder"),
        (f"@require {provider.origin}/lib.js#sha256=00", "not what the URL says"),
    ]:
        file.write_text(userscript("A", more=["@version 2", line]))
        message = home.run("script", "add", file, ok=False).stderr
        assert '"A"' in message
        assert cause in message
    assert [script["version"] for script in home.json("script", "list")] == ["1"]


def test_a_source_that_cannot_be_read_is_named(home, provider):
    provider.pages["/gone"] = Answer([], 404)
    for source, cause in [
        ("nope.js", "No such file"),
        (f"{provider.origin}/gone", "404"),
        (provider.origin, "has no header"),
    ]:
        message = home.run("script", "add", source, ok=False).stderr
        assert source in message
        assert cause in message
    assert 'not "lots"' in home.run("script", "add", "nope.js", "--budget", "lots", ok=False).stderr


def test_watch_installs_each_save_and_survives_a_broken_one(home):
    file, draft = home.folder / "a.user.js", home.folder / "draft"
    file.write_text(userscript("A", more=["@version 1"]))
    command = [*CATAGENT, "script", "add", file, "--watch"]
    with subprocess.Popen(
        command, env=home.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as watch:
        try:
            for expected, code in [
                ('"A" 1', "broken"),
                ("version was kept", userscript("A", more=["@version 2"])),
                ('"A" 2', ""),
            ]:
                assert any(expected in line for line in watch.stdout)
                draft.write_text(code)
                draft.replace(file)
        finally:
            watch.terminate()
    assert [script["version"] for script in home.json("script", "list")] == ["2"]


def test_watch_keeps_later_settings_and_ends_when_the_script_is_removed(home):
    file, draft = home.folder / "a.user.js", home.folder / "draft"
    file.write_text(userscript("A"))
    command = [*CATAGENT, "script", "add", file, "--watch", "--budget", "none"]
    with subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, text=True) as watch:
        try:
            for expected, change in (("day: unlimited", ["budget", "A", 7]), ("day: 7", ["remove", "A"])):
                assert any(expected in line for line in watch.stdout)
                home.run("script", *change)
                draft.write_text(userscript("A", f"// {expected}"))
                draft.replace(file)
            assert watch.wait(30) == 1
        finally:
            watch.terminate()
    assert home.json("script", "list") == []


def test_update_installs_a_higher_version_unless_it_needs_more_access(home, provider):
    def publish(*header):
        return serve(provider, "/a.user.js", userscript("A", more=header))

    home.run("script", "add", publish("@version 1"))
    publish("@version 2")
    assert 'Updated "A" to 2' in home.run("script", "update").stdout
    publish("@version 3", "@connect example.com")
    assert "Connects to example.com" in home.run("script", "update", "a").stderr
    assert home.json("script", "list")[0]["version"] == "2"


def test_types_prints_the_declarations(home):
    assert "declare namespace CAT.agent" in home.run("script", "types").stdout


def test_a_script_stored_under_the_first_schema_keeps_its_id_and_header(home):
    file = home.folder / "a.user.js"
    file.write_text(userscript("A"))
    old = {
        "id": "old",
        "name": "A",
        "version": "",
        "source": str(file),
        "grants": [],
        "budget": 5,
        "trusted": False,
        "enabled": True,
    }
    home.data.mkdir()
    with sqlite3.connect(home.data / "catagent.db") as database:
        database.executescript(";".join([*MIGRATIONS[0], "PRAGMA user_version = 1"]))
        database.execute("INSERT INTO scripts VALUES ('old', 0, ?, ?)", (json.dumps(old), file.read_text()))
    assert "@match http://127.0.0.1/*" in home.json("script", "list")[0]["header"]
    assert " as old." in home.run("script", "add", file).stdout
