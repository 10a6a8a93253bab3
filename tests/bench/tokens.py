"""How many bytes are sent to the model in a long run, and with many MCP tools. Users pay for these as tokens."""

import os
import tempfile
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path

from bench.stage import line
from support import many_tools
from support.home import ROOT, Home, userscript
from support.host import Host
from support.provider import Provider, calls, text, use

ROUNDS = 200
RESULT_BYTES = 30 * 1024


@contextmanager
def _conversation(window, *mcp_command):
    with tempfile.TemporaryDirectory() as folder, closing(Provider()) as provider:
        home = Home(Path(folder))
        home.add_model("m", provider.url, "--context-window", window)
        script = home.add_script("bench", userscript("bench"), "--trust", "--budget", "none")
        if mcp_command:
            home.run("mcp", "add", "work", "--", *mcp_command)
        with closing(Host(home)) as host:
            host.open("", "background")  # Without a browser, the tools for tabs would be left out.
            port = host.open(script)
            port.call("conversation.create", id="c", maxIterations=ROUNDS)
            yield port, provider


def measure_long_runs():
    manual = b"".join(page.read_bytes() for page in sorted((ROOT / "docs").glob("*.md")))
    for window in (128_000, 1_000_000):
        with _conversation(window) as (port, provider):
            port.tool_result = manual[:RESULT_BYTES].decode(errors="ignore")
            provider.will(*[calls(use("read"), tokens=None)] * ROUNDS, text("Done."))
            port.chat("c", "Read on", tools=[{"name": "read"}])
            sent = [request.raw for request in provider.requests]
        total = sum(map(len, sent))
        repeated = sum(len(os.path.commonprefix(pair)) for pair in pairwise(sent))  # noqa: RUF071
        name = f"{ROUNDS} rounds, window of {window:,}"
        line(f"{name}: sent (target 35)", total / 1e6, "MB")
        line(f"{name}: repeated prefix (target 70)", 100 * repeated / total, "%")
        line(f"{name}: summaries (target 0)", len(sent) - ROUNDS - 1, "")


def measure_many_tools():
    with _conversation(128_000, *many_tools.COMMAND) as (port, provider):
        port.chat("c", "hi")
        line('"hi" with 500 MCP tools (target 12,000)', len(provider.requests[0].raw), "bytes")
        found = 0
        for tool in many_tools.TOOLS:
            port.call("conversation.clear", id="c")
            verb, area, thing = tool["name"].split("_")
            provider.will(calls(use("find_tools", query=f"{verb} a {thing} in {area}")))
            port.chat("c", "hi")
            found += f"mcp_work_{tool['name']}" in provider.requests[-1].tools
            provider.requests.clear()
        line("Tools that are listed after one search in words (of 500)", found, "")


def measure():
    measure_long_runs()
    measure_many_tools()
