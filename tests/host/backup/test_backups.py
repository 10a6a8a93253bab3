import json
import sqlite3
import subprocess
import zipfile

import pytest

from support.backups import scriptcat_backup
from support.home import ALL_GRANTS, CATAGENT, ROOT, Home, closed_port_url, posix_only, userscript
from support.host import Host
from support.wires import PNG


def state(home):
    return {kind: home.json(kind, "list") for kind in ("script", "model", "mcp", "task", "skill")}


def dump(home):
    with sqlite3.connect(home.data / "catagent.db") as database:
        return list(database.iterdump())


def test_a_scriptcat_backup_is_previewed_and_then_imported_once(home, keyring, provider, tmp_path_factory):
    file = scriptcat_backup(tmp_path_factory.mktemp("elsewhere") / "b.zip", provider.url, "imported-secret")
    preview = home.run("import", file, stdin="n\n", ok=False).stdout
    reported = [
        "Headless.user.js is skipped",
        "without a page",
        "@storageName",
        "subscriptions",
        "Model 3 is",
        "Task 4 is",
        "no skills",
    ]
    assert [words for words in reported if words not in preview] == []
    assert ("secret" in preview, any(state(home).values())) == (False, False)

    for arguments in ([], ["--yes"]):
        home.run("import", file, *arguments, stdin="Y\r\n")
    now = state(home)
    cron, script = now["script"]
    assert [(each["name"], each["enabled"]) for each in now["script"]] == [("Cron", False), ("A/é", True)]
    assert [(m["id"], m["name"], m["summary"], m["key"]) for m in now["model"]] == [
        ("id-2", "Large", False, "keyring"),
        ("id-1", "Small", True, "none"),
    ]
    assert [(s["id"], s["command"], s["enabled"]) for s in now["mcp"]] == [("mcp-1", [], False)]
    assert [(t["id"], t["owner"], t["enabled"], "conversationId" in t) for t in now["task"]] == [
        ("own", script["id"], True, False),
        ("stray", "user", False, False),
        ("internal", "user", False, False),
    ]
    assert (keyring.secrets(), home.files_holding("imported-secret"), provider.visits) == (
        ["imported-secret"],
        [],
        [],
    )
    assert "old.example" not in script["header"] + cron["header"]


@posix_only
def test_a_signal_ends_an_import_that_is_waiting_for_confirmation(home, provider, tmp_path):
    command = [*CATAGENT, "import", scriptcat_backup(tmp_path / "b.zip", provider.url)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=home.env, **pipes) as process:
        assert b"[y/N]" in process.stderr.readline()
        process.terminate()
        assert process.wait(20) == 130


def test_without_a_keyring_only_what_has_a_key_fails(home, provider, tmp_path):
    file = scriptcat_backup(tmp_path / "b.zip", provider.url, "imported-secret")
    assert 'Model "Large"' in home.run("import", file, "--yes", ok=False).stderr
    assert [model["id"] for model in home.json("model", "list")] == ["id-1"]


@pytest.fixture
def populated(home, provider):
    home.add_model("m", provider.url, "--can", "vision")
    script = home.add_script("s", userscript("s", grants=[*ALL_GRANTS, "GM_setValue", "GM_getValue"]))
    home.run("skill", "add", ROOT / "examples" / "skills" / "github-issues")
    home.run("task", "add", "t", "0 0 1 1 *", "Go")
    host = Host(home)
    port = host.open(script)
    port.call("values.set", key="k", value="1", writer="")
    port.call("opfs.write", path="a/é.txt", payload="Kept")
    host.close()
    (home.folder / "p.png").write_bytes(PNG)
    home.run("chat", "--id", "c", "--file", home.folder / "p.png", "Remember")
    return script


def test_our_own_backup_restores_everything_but_secrets_and_replaces_nothing(
    keyring, home, populated, provider, tmp_path_factory
):
    home.add_model("keyed", provider.url, "--key-stdin", stdin="exported-secret")
    home.run("mcp", "add", "s", "--url", closed_port_url(), "--key-stdin", stdin="exported-secret")
    other = Home(tmp_path_factory.mktemp("other"))
    file = other.folder / "b.zip"
    home.run("export", file)
    assert "exists" in home.run("export", file, ok=False).stderr
    with zipfile.ZipFile(file) as archive:
        assert not any(
            word in archive.read("catagent.db") for word in (b"exported-secret", b"model keyed (", b"mcp s (")
        )

    other.add_model("mine", provider.url)
    other.run("chat", "--id", "first", "Mine")
    for _ in range(2):
        other.run("import", file, "--yes")
    before, after = state(home), state(other)
    assert (after["script"], after["skill"]) == (before["script"], before["skill"])
    assert [(model["id"], model["key"]) for model in after["model"]] == [
        ("mine", "none"),
        ("m", "none"),
        ("keyed", "none"),
    ]
    assert [each["enabled"] for each in after["task"] + after["mcp"]] == [False, False]
    other.run("chat", "--id", "c", "--skill", "auto", "Again")
    assert (len(provider.requests[-1].said), b"base64" in provider.requests[-1].raw) == (3, True)
    host = Host(other)
    port = host.open(populated)
    assert port.call("opfs.read", path="a/é.txt")["payload"] == b"Kept"
    assert port.next(port.start("values.watch", writer="w")) == ("event", [["k", "1"]])
    assert port.call("skills.get", name="github-issues")["prompt"]
    host.close()


def test_a_damaged_backup_changes_nothing(home, populated, provider, tmp_path_factory):
    other = Home(tmp_path_factory.mktemp("other"))
    ours, theirs = other.folder / "ours.zip", scriptcat_backup(other.folder / "theirs.zip", provider.url)
    home.run("export", ours)
    database = zipfile.ZipFile(ours).read("catagent.db")
    other.add_model("mine", provider.url)
    before = dump(other)

    def refusal(data=None, **files):
        file = other.folder / "bad.zip"
        file.write_bytes(data or b"")
        if files:
            with zipfile.ZipFile(file, "w") as archive:
                for name, content in files.items():
                    archive.writestr(name, content)
        return other.run("import", file, "--yes", ok=False).stderr

    for data in (ours.read_bytes(), theirs.read_bytes()):
        assert "damaged" in refusal(data[:-50])
        assert "damaged" in refusal(data[:150] + bytes(30) + data[180:])
    assert "damaged" in refusal(**{"catagent.db": database.replace(b'"role":"user"', b'"role":"nope"')})
    assert "newer catagent" in refusal(**{"catagent.db": database[:63] + b"\x63" + database[64:]})
    assert "does not belong" in refusal(**{"catagent.db": database, "catagent-files/../../x": json.dumps(1)})
    assert "not a backup" in refusal(readme="")
    assert (dump(other), list(other.data.glob("catagent-[fr]*"))) == (before, [])
