"""A new data folder, server and browser for each run, and the printing of figures."""

import json
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

from support.browser import LOOPBACK_ONLY
from support.firefox import Firefox
from support.home import CATAGENT, Home

HERE = Path(__file__).parent
RUN_SECONDS = 400


@contextmanager
def staged(server, userscripts=(), wires=("openai",)):
    """A home with these scripts, and a model on `server` for each of `wires`. Gives it, the server and its URL."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(["node", HERE / server], stdout=subprocess.PIPE, text=True) as provider,
    ):
        try:
            home, url = Home(Path(folder)), provider.stdout.readline().strip()
            for wire in wires:
                options = f"--provider {wire} --context-window 10000000 --can vision --can pdf"
                home.add_model(wire, url, *options.split())
            for name in userscripts:
                home.run("script", "add", HERE / name, "--trust", "--budget", "none")
            yield home, provider, url
        finally:
            provider.kill()


def run_once(server, userscripts, wires=("openai",), query="", furnish=None, firefox=False):
    """Open the server's page, and return what is reported to it."""
    with staged(server, userscripts, wires) as (home, provider, url):
        if furnish:
            furnish(home)
        watchdog = threading.Timer(RUN_SECONDS, provider.kill)
        watchdog.daemon = True
        watchdog.start()
        with (_firefox if firefox else _chromium)(home, f"{url}/{query}"):
            reports = {}
            for report in map(json.loads, provider.stdout):
                if report["name"] == "end":
                    return reports
                reports[report["name"]] = report
        sys.exit("The workloads did not finish.")


@contextmanager
def _chromium(home, page):
    with subprocess.Popen(
        [*CATAGENT, "browser", "--headless", page, "--", LOOPBACK_ONLY], env=home.env
    ) as browser:
        try:
            yield
        finally:
            browser.send_signal(signal.SIGTERM)


@contextmanager
def _firefox(home, page):
    with closing(Firefox(home, url=page)) as browser:
        browser.worker().close()
        browser.send("WebDriver:DeleteSession")
        yield


def row(name, figure, floor, ratio, target):
    verdict = "ok" if ratio <= target else "MISSED"
    print(f"{name:<24}{figure:>9.2f}{floor:>10.2f}{ratio:>8.2f}{target:>8}  {verdict}")


def line(name, figure, unit="ms"):
    print(f"{name:<60}{figure:>9.2f} {unit}")
