"""The host and the command line by themselves. Linux only."""

import json
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.stage import line, row, staged
from catagent.messaging.frames import framed
from support.home import userscript
from support.host import Host

IDLE_SECONDS = 30


def time_host_start():
    """From starting the process to its answer about the installed scripts, which needs the database."""
    requests = [
        {"port": 1, "open": {"kind": "background"}},
        {"port": 1, "packets": [{"kind": "call", "id": 1, "method": "scripts.watch", "body": "{}"}]},
    ]
    frames = b"".join(framed(json.dumps(request).encode()) for request in requests)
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
    """Resident size after one chat, and over 10,000 turns in 1,000 conversations. Then its CPU time when idle."""
    with staged("provider.mjs") as (home, _, _):
        host = Host(home)
        host.open("", "background").start("scripts.watch")
        port = host.open(home.add_script("bench", userscript("bench"), "--budget", "none"))
        process = Path("/proc", str(host.process.pid))
        for turn in range(1, 10_001):
            if turn % 10 == 1:
                conversation = port.call("conversation.create")["id"]
            port.chat(conversation, "deltas=1")
            if turn in (1, 5000, 10_000):
                pages = int((process / "statm").read_text().split()[1])
                line(f"host: after turn {turn:,} (target 60)", pages * os.sysconf("SC_PAGE_SIZE") / 1e6, "MB")

        def cpu_seconds():
            return sum(int(file.read_text().split()[0]) for file in process.glob("task/*/schedstat")) / 1e9

        before = cpu_seconds()
        time.sleep(IDLE_SECONDS)
        line("host: idle", (cpu_seconds() - before) / IDLE_SECONDS * 100, "% of a core")
        host.close()


def time_commands():
    with staged("provider.mjs") as (home, _, _):
        for command in ("--version", "--help", "script list", "model list", "chat deltas=1"):
            times = []
            for _ in range(11):
                start = time.perf_counter()
                home.run(*command.split())
                times.append(time.perf_counter() - start)
            line(f"catagent {command}", statistics.median(times) * 1000)
