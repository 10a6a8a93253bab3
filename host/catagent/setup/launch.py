"""Starts a Chromium-family browser on a separate profile that is ready to run scripts."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlencode

from catagent.errors import HostError
from catagent.setup import devtools
from catagent.setup.browsers import ManifestLocation, known_browsers
from catagent.setup.bundled import EXTENSION, EXTENSION_ID, EXTENSION_URL, extension_digest
from catagent.setup.registration import HostRegistration

PROFILE_NAME = "catagent-profile"
OPTIONS_PAGE = f"{EXTENSION_URL}pages/options.html"
LOG_NAME = "catagent-browser.log"
READY_NAME = "catagent-ready"
START_SECONDS = 60
LOAD_SECONDS = 5

LOAD_UNPACKED = (
    f"On the extensions page, switch on Developer mode, choose “Load unpacked” and pick {EXTENSION}"
)
_PAGE_READY = "typeof chrome.developerPrivate === 'object'"
_WORKER_ACTIVE = """(async () => {
  const { active, installing, waiting } = await navigator.serviceWorker.getRegistration();
  const settled = active.state === "activated" && !installing && !waiting;
  return settled && !!(await chrome.runtime.sendMessage({ about: "status" }));
})()"""
_RELOAD = f"""chrome.developerPrivate
  .reload("{EXTENSION_ID}", {{ failQuietly: true, populateErrorForUnpacked: true }}).then(() => true)"""
_ALLOW_USER_SCRIPTS = f"""(async () => {{
  const extensionId = "{EXTENSION_ID}";
  await chrome.developerPrivate.updateProfileConfiguration({{ inDeveloperMode: true }});
  await chrome.developerPrivate.getExtensionInfo(extensionId);
  await chrome.developerPrivate.updateExtensionConfiguration({{ extensionId, userScriptsAccess: true }});
  return true;
}})()"""


def has_display() -> bool:
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def find_program() -> str:
    if chosen := os.environ.get("CATAGENT_BROWSER"):
        if program := shutil.which(chosen):
            return program
        raise HostError(
            "setup_error",
            f"CATAGENT_BROWSER is set to {chosen}, which is not a program. Correct it or unset it.",
        )
    for browser in known_browsers():
        if browser.program and browser.family == "chromium":
            return browser.program
    raise HostError(
        "setup_error",
        "No Chromium-family browser was found. Install one (Debian: `sudo apt-get install chromium`), "
        "or set CATAGENT_BROWSER to its program.",
    )


class BrowserLauncher:
    def __init__(
        self, data: Path, profile: Path, flags: Sequence[str], say: Callable[[str], None], *, headless: bool
    ) -> None:
        if not headless and not has_display():
            raise HostError("setup_error", "There is no display to open a browser on. Add --headless.")
        self._data = data
        self._profile = profile
        self._say = say
        self._headless = headless
        self._command = [
            find_program(),
            f"--user-data-dir={profile}",
            f"--load-extension={EXTENSION}",
            "--no-first-run",
            "--no-default-browser-check",
            "--disable-background-networking",
            "--disable-sync",
            *(["--no-sandbox"] if sys.platform == "linux" and os.geteuid() == 0 else []),
            *flags,
        ]

    async def run(self, url: str | None) -> None:
        """Run until the browser exits. Cancelling this call closes the browser."""
        self._profile.mkdir(parents=True, exist_ok=True)
        locations = [ManifestLocation(str(self._profile))]
        if sys.platform == "win32":  # Windows reads only the registry, whatever the profile.
            locations = [
                key for browser in known_browsers() if browser.installed for key in browser.manifest_locations
            ]
        HostRegistration(self._data).add(locations)
        start_page = OPTIONS_PAGE + (f"?{urlencode({'then': url})}" if url else "")

        with (self._profile / LOG_NAME).open("wb") as log:
            await self._prepare(log.fileno())
            browser = await asyncio.create_subprocess_exec(
                *self._arguments(self._headless),
                start_page,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        try:
            if await browser.wait() > 0:
                raise self._failure()
        finally:
            if browser.returncode is None:
                browser.terminate()
                await devtools.wait_or_kill(browser)

    def _arguments(self, headless: bool) -> list[str]:
        headless_flags = [
            "--headless=new",
            "--disable-component-update",
            "--disable-quic",
            "--password-store=basic",
        ]
        return [*self._command, *(headless_flags if headless else [])]

    async def _prepare(self, log: int) -> None:
        """Switch user scripts on. This uses a separate browser run, so that no debugger stays attached.

        If the extension's files have changed, this also reloads the extension. Otherwise the browser would
        keep using the old service worker.
        """
        ready, digest = self._profile / READY_NAME, extension_digest()
        if ready.exists() and ready.read_text() == digest:
            return
        if sys.platform == "win32":
            self._say(
                f"If the catagent page does not open: {LOAD_UNPACKED}. After an update, choose Reload there."
            )
        elif not await self._allow_user_scripts(log, headless=True, seconds=LOAD_SECONDS):
            # Branded Chrome ignores --load-extension.
            if self._headless:
                raise HostError(
                    "setup_error",
                    "This browser does not load an extension from the command line. "
                    "Run `catagent browser` once without --headless, or install Chromium.",
                )
            self._say(
                f"In this browser you must load the extension by hand, once. {LOAD_UNPACKED}. "
                "The browser will then restart."
            )
            await self._allow_user_scripts(log, headless=False, seconds=float("inf"))
        ready.write_text(digest)

    async def _allow_user_scripts(self, log: int, *, headless: bool, seconds: float) -> bool:
        """Allow the extension to run user scripts. Returns False if it was not loaded within `seconds`."""
        command = [part for part in self._arguments(headless) if not part.startswith("--remote-debugging-")]
        try:
            async with devtools.start_browser([*command, "about:blank"], log) as browser:
                async with asyncio.timeout(START_SECONDS):
                    page = await browser.open("chrome://extensions")
                    await browser.wait_until(page, _PAGE_READY)
                if not await browser.wait_until(page, _ALLOW_USER_SCRIPTS, seconds):
                    return False
                # If the browser closed before the new service worker is active, it would start both the old
                # and the new one next time.
                async with asyncio.timeout(START_SECONDS):
                    if (self._profile / READY_NAME).exists():
                        await browser.wait_until(page, _RELOAD)
                    await browser.wait_until(await browser.open(OPTIONS_PAGE), _WORKER_ACTIVE)
                return True
        except (EOFError, TimeoutError) as error:
            raise self._failure() from error

    def _failure(self) -> HostError:
        lines = (self._profile / LOG_NAME).read_text("utf-8", errors="replace").splitlines()
        return HostError(
            "setup_error",
            "\n".join(
                [
                    "The browser exited early. Its profile may already be in use. Its last output was:",
                    *lines[-5:],
                ]
            ),
        )
