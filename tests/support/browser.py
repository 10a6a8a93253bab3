"""A real Chromium, started by `catagent browser`, with Playwright attached afterwards."""

import json
import os
import signal
import subprocess
from contextlib import suppress

from playwright.sync_api import Error as PlaywrightError

from support.home import CATAGENT, eventually, userscript

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"

# Runs test code inside the script's own world, with a few helpers.
DRIVER = """
const name = GM_info.script.name;
Object.assign(globalThis, {
  create: (options) => CAT.agent.conversation.create(options),
  task: CAT.agent.task,
  dom: CAT.agent.dom,
  skills: CAT.agent.skills,
  get: (id) => CAT.agent.conversation.get(id),
  tool: (name, handler, more) => ({ name, description: name, parameters: { type: "object" }, handler, ...more }),
  upload: (name, base64) => CAT.agent.opfs.write(`uploads/${name}`, `data:;base64,${base64}`),
  failure: (promise) => promise.then(
    (value) => ({ resolved: value }),
    (error) => ({ isError: error instanceof Error, message: error.message, ...error })),
  collect: async (stream) => { const all = []; for await (const c of await stream) all.push(c); return all; },
});
document.addEventListener(`run:${name}`, async ({ detail }) => {
  const outcome = await (async () => {}).constructor(detail)().then(
    (value) => ({ value }), (error) => ({ thrown: `${error.errorCode}: ${error} ${error.stack}` }));
  document.dispatchEvent(new CustomEvent(`ran:${name}`, { detail: JSON.stringify(outcome) }));
});
document.documentElement.setAttribute(`data-${name}`, "ready");
"""

RUN = """([name, code]) => new Promise((resolve) => {
  document.addEventListener(`ran:${name}`, (event) => resolve(event.detail), { once: true });
  document.dispatchEvent(new CustomEvent(`run:${name}`, { detail: code }));
})"""


MARKS = "({ ...document.documentElement.dataset })"


def mark(name, value="'ran'"):
    return f"document.documentElement.dataset.{name} = {value};"


def add_driver(home, name="main", *more, **header):
    return home.add_script(name, userscript(name, DRIVER, **header), *more)


class Tab:
    def __init__(self, page):
        self.page = page

    def run(self, code, script="main"):
        """Run `code` as the body of an async function of that userscript, and return its value."""
        self.page.wait_for_selector(f"html[data-{script}]", state="attached")
        outcome = json.loads(self.page.evaluate(RUN, [script, code]))
        assert "thrown" not in outcome, outcome["thrown"]
        return outcome.get("value")

    def reload_until(self, expression):
        """Scripts that were just added reach the next page load."""
        eventually(lambda: self.page.reload() and self.page.evaluate(expression))


class Browser:
    def __init__(self, playwright, home, url=None, flags=(), profile="profile"):
        self.home = home
        self.profile = home.folder / profile
        port_file = self.profile / "DevToolsActivePort"
        port_file.unlink(missing_ok=True)
        options = ["--headless", "--profile", self.profile, *([url] if url else [])]
        # The debugger's bar would change the height of every tab, at a moment of its own.
        flags = ["--remote-debugging-port=0", "--silent-debugger-extension-api", LOOPBACK_ONLY, *flags]
        self.process = subprocess.Popen([*CATAGENT, "browser", *options, "--", *flags], env=home.env)
        try:
            port = eventually(lambda: port_file.exists() and port_file.read_text().split(), 90)[0]
            self._connection = playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{port}")
            self.context = self._connection.contexts[0]
            self.first = Tab(eventually(lambda: self.context.pages)[0])
            if url:
                eventually(lambda: self.first.page.wait_for_timeout(10) or self.first.page.url == url)
        except BaseException:
            self.process.terminate()
            raise

    def open(self, url):
        page = self.context.new_page()
        page.goto(url)
        return Tab(page)

    def type_address(self, page, url):
        with suppress(PlaywrightError):  # The extension may have to repeat the request.
            page.goto(url)

    def pages(self):
        self.first.page.wait_for_timeout(10)  # Playwright hears of new windows only while it is called.
        return self.context.pages

    def dialogs(self):
        return [page for page in self.pages() if "/pages/dialog.html" in page.url]

    def dialog(self):
        page = eventually(self.dialogs)[0]
        page.wait_for_selector("h1")
        return page

    def answer(self, button):
        """Press a button of the next dialog, and return all that the dialog said."""
        page = self.dialog()
        said = page.inner_text("main")
        with page.expect_event("close"), suppress(PlaywrightError):  # It may close before the click returns.
            page.get_by_role("button", name=button).click()
        return said

    def worker(self):
        return eventually(lambda: self.context.service_workers)[0]

    def open_page(self, name):
        return self.open(self.worker().url.replace("background/main.js", f"pages/{name}")).page

    def kill_host(self):
        os.kill(self.home.host_pids()[-1], signal.SIGKILL)

    def close(self):
        if self.process.poll() is None:
            self._connection.close()
            self.process.terminate()
            assert self.process.wait(60) == 0


def asked(browser, code, *buttons, script="main"):
    """Run `code`, press these buttons in turn, and return what the dialogs said and how the code ended."""
    browser.first.run(f"globalThis.outcome = failure({code})", script)
    said = [browser.answer(button) for button in buttons]
    outcome = browser.first.run("return outcome", script)
    assert not browser.dialogs()
    return "\n".join(said), outcome.get("errorCode") or outcome.get("resolved")
