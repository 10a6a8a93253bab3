"""The workloads that have targets, timed from a userscript."""

import statistics
import tempfile
from pathlib import Path

from bench.stage import row, run_once
from catagent.app import App
from catagent.permissions.actor import Actor
from catagent.tasks.editing import create_task
from support import mcp_server
from support.home import closed_port_url, userscript
from support.skills import LIBRARIES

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


def time_workloads(chosen, times, firefox):
    # `turn` always runs, because it has the floor of several others.
    workloads = [name for name in WORKLOADS if name in {"turn", *chosen}]
    query = f"?wait=5&run={','.join(workloads)}"
    runs = [
        run_once("provider.mjs", ["workloads.user.js"], query=query, firefox=firefox) for _ in range(times)
    ]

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


def time_busy_turn():
    """With three MCP servers, of which one is dead, and 1,000 tasks."""

    def furnish(home):
        files = ["--", LIBRARIES / ".bin" / "mcp-server-filesystem", home.data]
        for name, where in {
            "files": files,
            "test": ["--", *mcp_server.COMMAND],
            "dead": ["--url", closed_port_url()],
        }.items():
            home.run("mcp", "add", name, *where)
        app = App(home.data)
        for i in range(1000):
            create_task(
                app, Actor(), {"name": f"Task {i}", "crontab": f"{i % 60} 0 29 2 *", "mode": "internal"}
            )

    runs = [
        run_once("provider.mjs", ["workloads.user.js"], ["openai"], "?wait=5&run=turn", furnish)["turn"]
        for _ in range(3)
    ]
    figure, floor = (statistics.median(run[field] for run in runs) for field in ("ms", "direct"))
    row("turn: servers and tasks", figure, floor, figure / floor, 2.5)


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
