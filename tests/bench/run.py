"""Times the API from a userscript in a real browser: python3 tests/run.py bench [WORKLOAD...]"""

import argparse
import json
import os
import signal
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import random

from catagent.app import App
from catagent.messages import Message
from support import mcp_server
from support.browser import LOOPBACK_ONLY
from support.home import Home, closed_port_url, userscript
from support.host import Host
from support.skills import LIBRARIES

HERE = Path(__file__).parent
CATAGENT = [sys.executable, "-m", "catagent"]
RUN_SECONDS = 300

# Figure: (workload, its field, the workload whose `direct` is the floor, the most times the floor).
TARGETS = {
    "first": ("first", "ms", "turn", 15),
    "turn": ("turn", "ms", "turn", 2.5),
    "ephemeral": ("ephemeral", "ms", "turn", 2.5),
    "stream": ("stream", "ms", "stream", 4),
    "tools": ("tools", "ms", "tools", 2),
    "history": ("history", "ms", "history", 0.8),
    "history.getMessages": ("history", "getMessages", "history", 1.5),
    "concurrent": ("concurrent", "ms", "concurrent", 3.5),
    "crowded": ("crowded", "ms", "turn", 3),
    "skill": ("skill", "ms", "turn", 2.5),
    "file": ("file", "ms", "turn", 120),
}
WIRES = ["openai", "openai-responses", "anthropic", "gemini"]
WORKLOADS = list(dict.fromkeys(workload for workload, *_ in TARGETS.values()))


def run_once(server, userscripts, wires, query="", furnish=None):
    """One new browser, data folder and provider, with a model for each of `wires`. Returns the reports."""
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(["node", HERE / server], stdout=subprocess.PIPE, text=True) as provider,
    ):
        url = provider.stdout.readline().strip()
        env = {**os.environ, "CATAGENT_HOME": home}
        models = [
            f"model add {wire} --provider {wire} --url {url} --model bench --context-window 10000000".split()
            for wire in wires
        ]
        scripts = [["script", "add", HERE / name, "--trust", "--budget", "none"] for name in userscripts]
        for command in (*models, *scripts):
            subprocess.run([*CATAGENT, *command], env=env, check=True, capture_output=True)
        if furnish:
            furnish(env)
        page = f"{url}/{query}"
        browser = subprocess.Popen([*CATAGENT, "browser", "--headless", page, "--", LOOPBACK_ONLY], env=env)
        watchdog = threading.Timer(RUN_SECONDS, provider.kill)
        watchdog.start()
        try:
            reports = {}
            for report in map(json.loads, provider.stdout):
                if report["name"] == "end":
                    return reports
                reports[report["name"]] = report
            sys.exit("The workloads did not finish.")
        finally:
            watchdog.cancel()
            browser.send_signal(signal.SIGTERM)
            browser.wait()
            provider.kill()


def row(name, figure, floor, ratio, target):
    verdict = "ok" if ratio <= target else "MISSED"
    print(f"{name:<24}{figure:>9.2f}{floor:>10.2f}{ratio:>8.2f}{target:>8}  {verdict}")


def time_workloads(chosen, times):
    # `turn` always runs, because it has the floor of several others.
    workloads = [name for name in WORKLOADS if name in {"turn", *chosen}]
    query = f"?wait=5&run={','.join(workloads)}"
    runs = [run_once("provider.mjs", ["workloads.user.js"], ["openai"], query) for _ in range(times)]

    print(f"{'median of ' + str(len(runs)):<24}{'ms':>9}{'floor, ms':>10}{'ratio':>8}{'target':>8}")
    for name, (workload, field, floor_of, target) in TARGETS.items():
        if workload not in workloads:
            continue
        if errors := [run[workload]["error"] for run in runs if "error" in run[workload]]:
            print(f"{name:<24}failed: {errors[0]}")
            continue
        pairs = [(run[workload][field], run[floor_of]["direct"]) for run in runs]
        figure, floor = map(statistics.median, zip(*pairs, strict=True))
        row(name, figure, floor, statistics.median(ms / direct for ms, direct in pairs), target)
    print(f"firstRequestBytes: {runs[0]['turn'].get('firstRequestBytes')} (target 8000)")


def time_wires():
    reports = run_once("wires.mjs", ["wires.user.js"], WIRES)
    floor = reports["openai"]["ms"]
    for wire in WIRES[1:]:
        row(f"wire: {wire}", reports[wire]["ms"], floor, reports[wire]["ms"] / floor, 1.5)


def time_features():
    for name, report in run_once("features.mjs", ["features.user.js"], ["openai"]).items():
        print(f"{name:<44}{report['ms']:>9.2f} ms")


def time_busy_turn():
    """With three MCP servers, of which one is dead, and 1,000 tasks."""

    def furnish(env):
        files = ["--", LIBRARIES / ".bin" / "mcp-server-filesystem", env["CATAGENT_HOME"]]
        for name, where in {
            "files": files,
            "test": ["--", *mcp_server.COMMAND],
            "dead": ["--url", closed_port_url()],
        }.items():
            subprocess.run([*CATAGENT, "mcp", "add", name, *where], env=env, check=True, capture_output=True)
        tasks = App(Path(env["CATAGENT_HOME"])).tasks
        for i in range(1000):
            tasks.create("user", {"name": f"Task {i}", "crontab": f"{i % 60} 0 29 2 *", "mode": "internal"})

    runs = [
        run_once("provider.mjs", ["workloads.user.js"], ["openai"], "?wait=5&run=turn", furnish)["turn"]
        for _ in range(3)
    ]
    figure, floor = (statistics.median(run[field] for run in runs) for field in ("ms", "direct"))
    row("turn: servers and tasks", figure, floor, figure / floor, 2.5)


def time_search():
    """What the options page asks of the host, with 10,000 conversations of six 500-character messages."""
    words = [
        "".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=random.randint(2, 9))) for _ in range(20_000)
    ]
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder))
        home.add_model("m", closed_port_url())
        app = App(home.data)
        for _ in range(10_000):
            said = (
                Message(role, " ".join(random.choices(words, k=77))) for role in ("user", "assistant") * 3
            )
            app.conversations.create("user", None, {}).append(*said)
        host = Host(home)
        port = host.open("", "page")
        for name, query in {
            "the list": "",
            "a common word": words[0],
            "an absent word": "zq0",
            "an absent Russian word": "слово",
        }.items():
            times = []
            for _ in range(5):
                start = time.perf_counter()
                port.call("conversations.search", query=query)
                times.append(time.perf_counter() - start)
            print(f"{'search: ' + name:<44}{statistics.median(times) * 1000:>9.2f} ms")
        host.close()


def time_page_loads():
    """With 50 scripts installed, of which one runs on /one. Then, for the floor, with none."""
    grants = ["CAT.agent.conversation", "GM_getValue", "GM_setValue", "GM_xmlhttpRequest", "GM_addStyle"]
    places = ["@match http://127.0.0.1/one", *(f"@match *://*.site{i}.test/*" for i in range(39))]
    places += [rf"@include /^https?:\/\/(www\.)?other{i}\.test\//" for i in range(10)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{i}.user.js") for i in range(len(places))]
        for file, place in zip(files, places, strict=True):
            body = "document.title = GM_getValue('title', 'Ran')"
            file.write_text(userscript(file.stem, body, grants=grants, match=None, more=[place]))
        empty, crowded = (run_once("pages.mjs", some, [], "?paths=/none")["/none"] for some in ([], files))
        mixed = run_once("pages.mjs", files, [], "?paths=/none,/one")
    for name, figure, floor in (("none of 50", crowded, empty), ("one of 50", mixed["/one"], mixed["/none"])):
        row(f"page load: {name}", figure["ms"], floor["ms"], figure["ms"] / floor["ms"], 1.05)


def time_host_start():
    """From starting the process to its answer about the installed scripts, which needs the database."""
    requests = [
        {"port": 1, "open": {"kind": "background"}},
        {"port": 1, "packet": {"kind": "call", "id": 1, "method": "scripts.watch", "body": "{}"}},
    ]
    frames = b"".join(struct.pack("=I", len(text)) + text.encode() for text in map(json.dumps, requests))
    greetings, answers, floors = [], [], []
    with tempfile.TemporaryDirectory() as home:
        for _ in range(11):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", "import asyncio, sqlite3, msgspec"], check=True)
            floors.append(time.perf_counter() - start)
            start = time.perf_counter()
            with subprocess.Popen(
                [sys.executable, "-I", "-m", "catagent.native"],
                env={**os.environ, "CATAGENT_HOME": home},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            ) as host:
                host.stdin.write(frames)
                host.stdin.flush()
                for times in (greetings, answers):
                    host.stdout.read(*struct.unpack("=I", host.stdout.read(4)))
                    times.append(time.perf_counter() - start)
    floor = statistics.median(floors) * 1000
    for name, times in (("host: greeting", greetings), ("host: first reply", answers)):
        figure = statistics.median(times) * 1000
        row(name, figure, floor, figure / floor, 2)


def measure_host_memory():
    """Linux only. Resident size after one chat, and over 10,000 turns in 1,000 conversations."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["node", HERE / "provider.mjs"], stdout=subprocess.PIPE, text=True) as provider,
    ):
        home = Home(Path(folder))
        home.add_model("bench", provider.stdout.readline().strip())
        script_id = home.add_script("bench", userscript("bench"), "--budget", "none")
        host = Host(home)
        port = host.open(script_id)
        for turn in range(1, 10_001):
            if turn % 10 == 1:
                conversation = port.call("conversation.create")["id"]
            port.chat(conversation, "deltas=1")
            if turn in (1, 5000, 10_000):
                pages = int(Path(f"/proc/{host.process.pid}/statm").read_text().split()[1])
                print(
                    f"host: {pages * os.sysconf('SC_PAGE_SIZE') / 1e6:.1f} MB after turn {turn:,} (target 60)"
                )
        host.close()
        provider.kill()


OTHERS = {
    "wires": time_wires,
    "features": time_features,
    "busy": time_busy_turn,
    "search": time_search,
    "pages": time_page_loads,
    "start": time_host_start,
    "memory": measure_host_memory,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join([*WORKLOADS, *OTHERS])}"
    )
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.workloads) - {*WORKLOADS, *OTHERS}:
        parser.error(f"no such workload: {', '.join(unknown)}")
    chosen = options.workloads or [*WORKLOADS, *OTHERS]
    if set(chosen) & set(WORKLOADS):
        time_workloads(chosen, options.runs)
    for name in filter(OTHERS.__contains__, chosen):
        OTHERS[name]()


if __name__ == "__main__":
    main()
