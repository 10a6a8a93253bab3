"""catagent on Windows, from installing to uninstalling. Run it with `python3 tests/run.py windows`.

These tests use the real registry and Credential Manager. They put back the registry values that they replace.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import winreg
from pathlib import Path

import keyring
import pytest
from win32ctypes.pywin32 import pywintypes, win32cred

from catagent.setup.bundled import EXTENSION_URL
from catagent.storage.locks import Locks
from support.home import ALL_GRANTS, ROOT, Home, eventually, userscript
from support.host import CallError, Host
from support.provider import calls, failure, text, use
from support.skills import serve

pytestmark = pytest.mark.timeout(1200)

KEYS = {
    vendor: rf"Software\{vendor}\NativeMessagingHosts\catagent.host"
    for vendor in ("Chromium", r"Google\Chrome", r"Microsoft\Edge", "Mozilla")
}


def registered():
    values = {}
    for vendor, key in KEYS.items():
        with contextlib.suppress(FileNotFoundError):
            values[vendor] = winreg.QueryValue(winreg.HKEY_CURRENT_USER, key)
    return values


def set_registered(values):
    for vendor in registered():
        winreg.DeleteKey(winreg.HKEY_CURRENT_USER, KEYS[vendor])
    for vendor, value in values.items():
        winreg.SetValue(winreg.HKEY_CURRENT_USER, KEYS[vendor], winreg.REG_SZ, value)


def credentials():
    with contextlib.suppress(pywintypes.error):  # It is an error if there are none.
        return {each["UserName"] for each in win32cred.CredEnumerate() if "catagent" in each["TargetName"]}
    return set()


@pytest.fixture
def home(tmp_path):
    """A user who has Edge and Firefox, and whose folders have spaces and Chinese characters."""
    home = Home(tmp_path / "张 三")
    home.data = home.folder / "我的 数据 (a&b)"
    home.env["CATAGENT_HOME"] = str(home.data)
    del home.env["PYTHON_KEYRING_BACKEND"]
    for mark in ("Local/Microsoft/Edge/User Data/Local State", "Roaming/Mozilla/Firefox/profiles.ini"):
        (home.folder / "AppData" / mark).parent.mkdir(parents=True)
        (home.folder / "AppData" / mark).touch()
    before = registered()
    set_registered({})
    yield home
    set_registered(before)


def launch(home):
    """Start the host as Chromium does: find the manifest in the registry, and give its path to cmd.exe."""
    launcher = json.loads(Path(registered()[r"Microsoft\Edge"]).read_bytes())["path"]
    del home.env["CATAGENT_HOME"]
    try:
        return Host(
            home, f'{os.environ["COMSPEC"]} /d /s /c ""{launcher}" {EXTENSION_URL} --parent-window=0"'
        )
    finally:
        home.env["CATAGENT_HOME"] = str(home.data)


@pytest.fixture
def port(home, provider):
    home.add_model("m", provider.url)
    script = home.add_script("s", userscript("s", grants=ALL_GRANTS), "--trust")
    home.run("install")
    port = launch(home).open(script)
    port.call("conversation.create", id="c")
    yield port
    port.host.close()
    assert "unexpected" not in home.log()


def test_the_installer_installs_and_uninstalls(home, provider):
    checkout = home.folder / "源 代码"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))

    def run(*command):
        done = subprocess.run(command, env=home.env, input="", capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    installer = [sys.executable, checkout / "install.py"]
    catagent = checkout / ".venv" / "Scripts" / "catagent.exe"
    printed = run(*installer)
    assert f"Data is kept in {home.data}" in printed
    assert f"put {catagent.parent} first on your PATH" in printed
    assert set(registered()) == {r"Microsoft\Edge", "Mozilla"}
    assert "allowed_extensions" in json.loads(Path(registered()["Mozilla"]).read_bytes())
    assert "Installing" not in run(*installer)

    home.add_model("m", provider.url)
    provider.will(text("你好"))
    assert run(catagent, "chat", "早上好") == "你好\n"
    assert provider.requests[0].said[-1][1] == "早上好"
    provider.pages["/v1/models"] = failure(404)
    assert [line for line in run(catagent, "doctor").splitlines() if line.startswith("PROBLEM")] == []

    run(*installer, "--uninstall", "--purge")
    assert (registered(), (checkout / ".venv").exists(), home.data.exists()) == ({}, False, False)


def test_the_launcher_starts_a_host_that_keeps_every_byte(home, port, provider):
    awkward = "你好\r\n\n\x1a" * 1000  # A stream in text mode would change line ends and stop at Ctrl+Z.
    provider.will(text(awkward))
    assert port.chat("c", "hi")["content"] == awkward
    port.call("opfs.write", awkward, path="笔记/con.txt")
    assert port.call("opfs.read", path="笔记/con.txt")["payload"] == awkward.encode()
    assert "started" in home.log()
    provider.pages["/v1/models"] = failure(404)
    assert [finding for finding in home.json("doctor")["findings"] if not finding["ok"]] == []


def test_credential_manager_holds_a_long_key_until_its_model_is_removed(home, provider):
    before, secret = credentials(), os.urandom(2000).hex()
    home.add_model("m", provider.url, "--key-stdin", stdin=f"{secret}\n")
    try:
        pieces = sorted(credentials() - before)
        assert "".join(keyring.get_password("catagent", name) for name in pieces) == secret
        home.run("chat", "hi")
        assert provider.requests[0].headers["authorization"] == f"Bearer {secret}"
        assert home.files_holding(secret[:100]) == []
    finally:
        home.run("model", "remove", "m")
    assert credentials() == before


def test_a_lock_keeps_other_processes_out_until_its_holder_dies(tmp_path):
    code = (
        "import pathlib; from catagent.storage.locks import Locks;"
        "print(Locks(pathlib.Path()).take(2**30), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.closing(Locks(tmp_path)) as locks:
        with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **pipes) as holder:
            assert holder.stdout.readline() == "True\n"
            assert (locks.take(2**30), locks.take(2**30 + 1)) == (False, True)
            holder.kill()
        eventually(lambda: locks.take(2**30))


def test_workers_check_schemas_and_read_pages_and_are_ended_in_time(port, provider):
    provider.will(text('{"n": "一"}'), text('{"n": 1}'))
    assert port.chat("c", "Count", schema={"properties": {"n": {"type": "integer"}}})["data"] == {"n": 1}
    twice = {str(n): {"allOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(60)}
    with pytest.raises(CallError, match="takes over"):
        port.chat("c", "Wait", schema={"$defs": twice | {"60": {}}, "$ref": "#/$defs/0"})

    background = port.host.open("", "background")
    page = port.host.open("", "page")
    page.call("conversation.create", id="p")
    provider.will(calls(use("web_fetch", url=serve(provider, "/p", "<h1>蜜蜂</h1>", "text/html"))))
    turn = page.start_chat("p", "Read")
    while (asked := port.host.packet(background.number))["kind"] != "call":
        pass
    background.send(kind="result", id=asked["id"], body=json.dumps("always"))
    page.finish(turn)
    assert "# 蜜蜂" in provider.requests[-1].said[-1][1]


def test_a_local_mcp_server_starts_from_a_batch_file_as_npx_does(home):
    starter = home.folder / "my server.cmd"
    starter.write_text(f'@"{sys.executable}" %*\n')
    home.run("mcp", "add", "local", "--", starter, ROOT / "tests" / "support" / "mcp_server.py")
    assert "odd.name" in home.run("mcp", "test", "local").stdout


def test_a_backup_can_be_written_and_read_while_the_host_runs(home, port):
    port.chat("c", "你好")
    home.run("export", home.folder / "备份.zip")
    port.host.open("", "page").call(
        "conversations.delete", id="c", owner=home.json("script", "list")[0]["id"]
    )
    home.run("import", home.folder / "备份.zip", "--yes")
    assert port.messages("c")[0]["content"] == "你好"


def test_uninstalling_removes_the_keys_and_the_launcher_and_keeps_the_data(home):
    home.run("install")
    files = [*map(Path, registered().values()), home.data / "catagent-host.bat"]
    assert all(map(Path.exists, files))
    home.run("uninstall")
    assert (registered(), any(map(Path.exists, files))) == ({}, False)
    assert (home.data / "catagent.db").exists()
