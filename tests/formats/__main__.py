"""Adds a folder for the current format. In tests/, run: ../.venv/bin/python -m formats"""

import base64
import json
import shutil
import tempfile
from pathlib import Path

from catagent.app import App
from catagent.storage.migrations import MIGRATIONS
from catagent.storage.permissions import Permission
from formats.reading import read_all
from support.home import ALL_GRANTS, Home, eventually, userscript
from support.host import Host
from support.provider import Provider, calls, failure, text, use
from support.skills import entry, serve, skill_script
from support.wires import ANSWERS, PNG

TARGET = Path(__file__).parent / str(len(MIGRATIONS))


def install(home, provider):
    for wire in ANSWERS:
        home.add_model(wire, provider.origin, "--provider", wire, "--can", "vision", "--price", "1/2")
    more = ["@updateURL none", f"@require {serve(provider, '/library.js', 'const library = 1')}"]
    code = userscript("Kept é", "library", grants=[*ALL_GRANTS, "GM_setValue"], more=more)
    home.run("script", "add", serve(provider, "/kept.user.js", code), "--trust", "--budget", "9000000")
    home.run("mcp", "import", "-", stdin='{"kept": {"url": "https://example.invalid/mcp", "disabled": true}}')
    home.run("search", "baidu")
    owner = home.json("script", "list")[0]["id"]
    App(home.data).permissions.put(
        Permission(owner, "site", "https://example.invalid", True, 2, "read your tabs")
    )
    return owner


def use_everything(port, provider):
    page = port.host.open("", "page")
    port.call("values.set", key="é", value='{"a":[1]}', writer="")
    port.call("opfs.write", "Kept 😀", path="notes/é?.txt")
    port.call("opfs.write", f"data:;base64,{base64.b64encode(PNG).decode()}", path="uploads/a.png")
    scripts = [{"name": "a.js", "code": skill_script("a", "return 1", "@param n number")}]
    skill = entry("kept", "config:\n  N: {type: number}", "The kept prompt.")
    port.call("skills.install", skillMd=skill, scripts=scripts, references=[{"name": "r", "content": "Kept"}])
    page.call("skills.configure", name="kept", changes={"N": 7})

    port.tool_result = "The kept result."
    port.call("conversation.create", id="kept", system="The kept system.", skills="auto")
    provider.will(calls(use("load_skill", skill_name="kept"), use("create_task", subject="The kept plan.")))
    port.chat("kept", "First")
    provider.will(failure(400, "Over the maximum context length"), text("The kept summary."))
    port.chat("kept", [{"type": "text", "text": "Look"}, {"type": "image", "attachmentId": "a.png"}])
    provider.will(failure(401))
    port.next(port.start_chat("kept", "Refused"))
    for wire, answer in ANSWERS.items():
        provider.will(answer("Calling.", ("mine", {"a": 1})), answer("Done."))
        port.call("conversation.create", id="kept", model=wire)
        port.chat("kept", f"With {wire}", tools=[{"name": "mine"}])

    options = {"name": "Kept", "crontab": "0 0 1 1 *", "mode": "internal", "enabled": False}
    task = port.call("task.create", options=options)["id"]
    port.call("task.runNow", id=task)
    eventually(lambda: "lastRunStatus" in port.call("task.get", id=task))


with tempfile.TemporaryDirectory() as folder:
    home, provider = Home(Path(folder)), Provider()
    home.env["PATH"] = "/usr/bin"  # It is stored with an MCP server.
    owner = install(home, provider)
    host = Host(home)
    use_everything(host.open(owner), provider)
    expected = read_all(host)
    host.close()
    App(home.data).database.read("PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copytree(home.data / "catagent-files", TARGET / "catagent-files")  # This fails if it is there.
    shutil.copy(home.data / "catagent.db", TARGET)
    (TARGET / "expected.json").write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", "utf-8")
