"""A user's machine in a temporary folder, driven through the real command line."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
CATAGENT = [sys.executable, "-m", "catagent"]
CONVERSATION = "CAT.agent.conversation"
ALL_GRANTS = (
    CONVERSATION,
    "CAT.agent.model",
    "CAT.agent.opfs",
    "CAT.agent.skills",
    "CAT.agent.dom",
    "CAT.agent.task",
)
TINY_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="It uses folders or tools that only Linux has"
)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="It needs sh, signals or Unix file modes")


def userscript(name, body="", *, grants=(CONVERSATION,), match="http://127.0.0.1/*", more=()):
    lines = [
        f"@name {name}",
        *([f"@match {match}"] if match else []),
        *(f"@grant {g}" for g in grants),
        *more,
    ]
    return "\n".join(["// ==UserScript==", *(f"// {line}" for line in lines), "// ==/UserScript==", body])


def eventually(probe, seconds=30):
    """Wait until `probe` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def closed_port_url():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"http://127.0.0.1:{server.getsockname()[1]}/v1"


class Home:
    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "dätä folder"
        self.prefix = []
        """A command that runs ours, with fewer rights or less room."""
        unwanted = re.compile(
            r"XDG_\w+_HOME|DISPLAY|WAYLAND_DISPLAY|PYTHON_KEYRING_BACKEND|OLLAMA_HOST|CATAGENT_(?!BROWSER)\w+"
        )
        self.env = {
            "HF_HOME": str(Path.home() / ".cache" / "huggingface"),
            **{name: value for name, value in os.environ.items() if not unwanted.fullmatch(name)},
            "HOME": str(folder),
            "CATAGENT_HOME": str(self.data),
            # Never the keyring of whoever runs the tests.
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/no-bus",
        }
        if sys.platform != "linux":
            self.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
        if sys.platform == "win32":
            self.env |= {
                "USERPROFILE": str(folder),
                "LOCALAPPDATA": str(folder / "AppData" / "Local"),
                # With no browser to find, nothing is written to the user's registry.
                **dict.fromkeys(("PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432"), str(folder)),
            }

    def run(self, *arguments, stdin="", ok=True):
        done = subprocess.run(
            [*self.prefix, *CATAGENT, *map(str, arguments)],
            env=self.env,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def forget_adjustments(self):
        """Keep what one test's refusals taught the host about the models from affecting the next test."""
        with closing(sqlite3.connect(self.data / "catagent.db", timeout=30)) as database, database:
            database.execute("UPDATE models SET body = json_remove(body, '$.adjustments')")

    def add_model(self, model_id, url, *more, **options):
        arguments = [
            "--provider",
            "openai",
            "--url",
            url,
            "--model",
            f"{model_id}-name",
            "--context-window",
            10**9,
            *more,
        ]
        return self.run("model", "add", model_id, *arguments, **options)

    def add_script(self, name, code, *more):
        """Install or update a script, and return its id."""
        file = self.folder / f"{name}.user.js"
        file.write_text(code, "utf-8")
        return re.search(r" as (\w+)\.", self.run("script", "add", file, *more).stdout)[1]

    def log(self):
        file = self.data / "host.log"
        return file.read_text("utf-8") if file.exists() else ""

    def host_pids(self):
        """The hosts that have started on this folder, oldest first."""
        return [int(pid) for pid in re.findall(r" (\d+) INFO started", self.log())]

    def files_holding(self, secret):
        forms = [secret.encode(encoding) for encoding in ("utf-8", "utf-16-le")]
        files = [file for file in self.folder.rglob("*") if file.is_file()]
        return [file for file in files if any(form in file.read_bytes() for form in forms)]
