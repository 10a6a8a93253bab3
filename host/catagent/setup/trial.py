"""`catagent try`: runs an example script on a sample page, with a temporary data folder and profile."""

import asyncio
import importlib.util
import json
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from catagent.app import App
from catagent.errors import HostError
from catagent.providers.local import files
from catagent.setup.bundled import EXAMPLES
from catagent.setup.launch import BrowserLauncher, has_display
from catagent.storage.models import Model

ANSWER_SECONDS = 600
SAMPLE_PATH = "/catagent-sample"
"""At this path on a loopback address, the summariser example starts without a click."""
NO_ENGINE = """No model is set up, and the embedded model's engine is not installed. \
It is not available for Intel Macs or for Windows on ARM.
Use a model from Ollama (free, runs on this computer) or from a provider instead. For example:
  ollama pull qwen3
  catagent model add ollama --provider ollama --model qwen3
  catagent try
On other systems, `python3 install.py --local` installs the engine."""


def choose_model(app: App, say: Callable[[str], None]) -> Model:
    if models := app.models.all():
        say(f'Using your default model, "{models[0].id}".')
        return models[0]
    if not importlib.util.find_spec("mistralrs"):
        raise HostError("setup_error", NO_ENGINE)
    say(
        f"No model is set up, so this uses {files.TINY}. It is only big enough to show that everything works."
    )
    folder = files.fetch(files.TINY)
    return Model("tiny", "local", files.TINY, folder=str(folder), max_tokens=120, found=files.facts(folder))


async def run_trial(model: Model, say: Callable[[str], None], show: Callable[[str], None]) -> None:
    """Run the example and pass its answer to `show`. With a display, wait until the browser is closed."""
    headless = not has_display()
    outcome: Future[dict[str, str]] = Future()
    with (
        tempfile.TemporaryDirectory(prefix="catagent-", ignore_cleanup_errors=True) as scratch,
        _sample_server(outcome) as server,
    ):
        data = Path(scratch)
        await _install_examples(data, model)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] if headless else []
        launcher = BrowserLauncher(data, data / "profile", flags, say, headless=headless)
        say("There is no display, so the browser runs headless." if headless else "Opening the sample page.")
        browser = asyncio.create_task(launcher.run(f"http://127.0.0.1:{server.server_port}{SAMPLE_PATH}"))
        try:
            show(await _wait_for_answer(outcome, browser))
            if not headless:
                say("Try selecting some text on the page. Close the browser to finish.")
                await browser
        finally:
            browser.cancel()
            with suppress(asyncio.CancelledError):
                await browser
            server.shutdown()


async def _install_examples(data: Path, model: Model) -> None:
    app = App(data)
    app.models.put(model)
    for example in sorted(EXAMPLES.glob("*.user.js")):
        await app.installer.install(await app.installer.load(str(example)))
    await app.close()


async def _wait_for_answer(outcome: Future[dict[str, str]], browser: asyncio.Task[None]) -> str:
    either: list[asyncio.Future[Any]] = [asyncio.wrap_future(outcome), browser]
    await asyncio.wait(either, timeout=ANSWER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    if not outcome.done():
        raise HostError(
            "setup_error", "The example gave no answer. Run `catagent browser` to see what is wrong."
        )
    if outcome.result()["state"] != "done":
        raise HostError("setup_error", f"The example failed: {outcome.result()['text']}")
    return outcome.result()["text"]


def _sample_server(outcome: Future[dict[str, str]]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("content-type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write((EXAMPLES / "sample.html").read_bytes())

        def do_POST(self) -> None:
            report = json.loads(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(204)
            self.end_headers()
            if not outcome.done():
                outcome.set_result(report)

        def log_message(self, *arguments: object) -> None:
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)
