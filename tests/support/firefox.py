"""A real Firefox, driven over Marionette, with as much of Playwright's interface as the shared tests use."""

import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from catagent.setup.bundled import FIREFOX_ID
from catagent.setup.packages import build_xpi
from support.browser import Tab
from support.home import eventually

UUID = "0b1c7e5a-3d52-4f0e-9a44-6c1f2d8e7b90"
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,  # It still knows localhost.
    "network.proxy.type": 0,
    "extensions.webextensions.uuids": json.dumps({FIREFOX_ID: UUID}),
    "extensions.webextOptionalPermissionPrompts": False,
    "privacy.userContext.enabled": True,
    "ui.prefersReducedMotion": 1,
    "alerts.useSystemBackend": False,
    "dom.events.testing.asyncClipboard": True,
    "browser.download.alwaysOpenPanel": False,
}
# Current builds run SkillScripts. The extended-support release is the oldest that we claim.
NEWEST = shutil.which("firefox", path=Path(sys.prefix, "firefox", "bin")) or shutil.which("firefox")
OLDEST = shutil.which("firefox-esr")


class Firefox:
    def __init__(self, home, program=None, url=None, allowed=True):
        self.home = home
        self._numbers = itertools.count(1)
        profile = home.folder / "firefox"
        profile.mkdir()
        (profile / "user.js").write_text(
            "".join(f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in PREFERENCES.items())
        )
        granted = {
            "permissions": ["internal:privateBrowsingAllowed", *["userScripts"] * allowed],
            "origins": ["<all_urls>"],
        }
        (profile / "extension-preferences.json").write_text(json.dumps({FIREFOX_ID: granted}))
        (home.folder / ".mozilla" / "firefox").mkdir(parents=True)
        (home.folder / ".mozilla" / "firefox" / "profiles.ini").touch()
        home.run("install")
        command = [
            program or NEWEST or OLDEST,
            "--headless",
            "--marionette",
            "--remote-allow-system-access",
            "--profile",
            profile,
        ]
        self.process = subprocess.Popen(
            command,
            env=home.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            port_file = profile / "MarionetteActivePort"
            port = int(eventually(lambda: port_file.exists() and port_file.read_text(), 90))
            self._stream = socket.create_connection(("127.0.0.1", port)).makefile("rwb")
            self._read()
            session = self.send(
                "WebDriver:NewSession", timeouts={"script": 40_000}, unhandledPromptBehavior="ignore"
            )
            self.version = int(session["capabilities"]["browserVersion"].partition(".")[0])
            self.current = self._home = self.send("WebDriver:GetWindowHandle")["value"]
            self.send("Addon:Install", path=str(build_xpi(home.folder)), temporary=True)
            self._options = self.open_page("options.html#backup")
            ready = "chrome.runtime.sendMessage({ about: 'status' }).then((now) => now.scripts ?? !now.allowed, () => false)"
            eventually(lambda: self._options.evaluate(ready) is not False)
            self.first = self.open(url or "about:blank")
        except BaseException:
            self.close()
            raise

    def _read(self):
        length = b""
        while not length.endswith(b":"):
            length += self._stream.read(1) or pytest.fail("Firefox has gone")
        return json.loads(self._stream.read(int(length[:-1])))

    def send(self, command, /, **parameters):
        number = next(self._numbers)
        data = json.dumps([0, number, command, parameters]).encode()
        self._stream.write(b"%d:%b" % (len(data), data))
        self._stream.flush()
        while (answer := self._read())[1] != number:
            pass  # It belongs to a test that ran out of time.
        *_, error, result = answer
        if error:
            raise RuntimeError(error["message"])
        return result

    def open(self, url):
        Page(self, self._home).select()
        page = Page(self, self.send("WebDriver:NewWindow", type="tab")["handle"])
        page.bring_to_front()
        page.goto(url)
        return Tab(page)

    def type_address(self, page, url):
        page.goto(url)

    def open_page(self, name):
        return self.open(f"moz-extension://{UUID}/pages/{name}").page

    def worker(self):
        """An extension page has the same APIs."""
        return self._options

    def pages(self):
        return [Page(self, handle) for handle in self.send("WebDriver:GetWindowHandles")]

    def dialogs(self):
        return [page for page in self.pages() if "/pages/dialog.html" in page.url]

    def dialog(self):
        return eventually(self.dialogs)[0]

    def answer(self, button):
        page = self.dialog()
        find = f"[...document.querySelectorAll('button:enabled')].find((b) => b.textContent.includes({json.dumps(button)}))"
        said = eventually(lambda: page.evaluate(f"{find} && document.querySelector('main').innerText"))
        page.evaluate(f"void setTimeout(() => {find}.onclick(), 50)")
        eventually(lambda: page.handle not in self.send("WebDriver:GetWindowHandles"))
        return said

    @property
    def context(self):
        return SimpleNamespace(grant_permissions=lambda names: None)

    def pause(self, paused):
        """Under automation an idle Firefox can take a whole core, which other tests need."""
        os.killpg(self.process.pid, signal.SIGSTOP if paused else signal.SIGCONT)

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)  # The program may be a script that starts the browser.
        self.process.wait(60)


class Page:
    def __init__(self, browser, handle):
        self._browser = browser
        self.handle = handle

    def select(self, focus=False):
        if focus or self._browser.current != self.handle:
            self._browser.send("WebDriver:SwitchToWindow", handle=self.handle, focus=focus)
            self._browser.current = self.handle

    def send(self, command, /, **parameters):
        self.select()
        return self._browser.send(f"WebDriver:{command}", **parameters)

    def evaluate(self, code, argument=None):
        script = f"const value = ({code}); return Promise.resolve(typeof value === 'function' ? value(arguments[0]) : value)"
        return self.send("ExecuteScript", script=script, args=[argument], sandbox=None)["value"]

    def wait_for_selector(self, selector, state=None):
        def there():
            with suppress(RuntimeError):  # The page is being left.
                return self.evaluate("(selector) => !!document.querySelector(selector)", selector)

        eventually(there)

    def click(self, selector):
        found = self.send("FindElement", using="css selector", value=selector)["value"]
        self.send("ElementClick", id=next(iter(found.values())))

    def goto(self, url):
        self.send("Navigate", url=url)

    def reload(self):
        self.send("Refresh")
        return True

    def title(self):
        return self.send("GetTitle")["value"]

    @property
    def url(self):
        try:
            return self.send("GetCurrentURL")["value"]
        except RuntimeError:  # It has just closed.
            return ""

    def bring_to_front(self):
        self.select(focus=True)

    def close(self):
        if self.handle in self._browser.send("WebDriver:GetWindowHandles"):
            self.send("CloseWindow")
            self._browser.current = None
