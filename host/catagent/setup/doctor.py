"""Checks each step from a browser to the host, and reports the one that fails."""

import json
import os
from pathlib import Path

from catagent.setup.browsers import KnownBrowser, ManifestLocation, known_browsers
from catagent.setup.bundled import HOST_MANIFESTS, HOST_NAME
from catagent.setup.checks import CheckResult
from catagent.setup.launch import PROFILE_NAME
from catagent.setup.probe import REINSTALL, probe
from catagent.setup.registration import HostRegistration

SANDBOX_REMEDIES = {
    "Snap": "Install the browser from its vendor or as an ordinary package. If your system has the "
    "WebExtensions portal, you can instead allow the host when the browser asks. If you have already "
    f"refused, run `flatpak permission-set webextensions {HOST_NAME} snap.firefox yes`.",
    "Flatpak": "Install the browser from its vendor or as an ordinary package.",
}


def sandbox_problem(browser: KnownBrowser) -> CheckResult:
    detail = f"A {browser.sandbox} build cannot start the host, which is outside its sandbox."
    return CheckResult(browser.name, False, detail, SANDBOX_REMEDIES[browser.sandbox])


async def run_checks(data: Path) -> tuple[bool, list[CheckResult]]:
    """Return whether any browser can reach the host, and the result of every check."""
    registration = HostRegistration(data)
    browsers = [browser for browser in known_browsers() if browser.installed or browser.sandbox]
    if registration.find_manifest(own_profile := ManifestLocation(str(data / PROFILE_NAME))):
        browsers.append(
            KnownBrowser("The profile of `catagent browser`", "chromium", None, True, [own_profile], "")
        )
    results, launchers = [], {}
    for browser in browsers:
        if browser.sandbox:
            results.append(sandbox_problem(browser))
        if browser.installed and browser.sandbox != "Snap":
            files = filter(None, map(registration.find_manifest, browser.manifest_locations))
            outcome = _launcher_in(next(files, None), browser)
            if isinstance(outcome, Path):
                launchers[outcome] = True
                results.append(CheckResult(browser.name, True, f"The host manifest points to {outcome}."))
            else:
                results.append(CheckResult(browser.name, False, outcome, REINSTALL))
    if not browsers:
        results.append(
            CheckResult(
                "Browser", False, "No browser was found.", f"Install Chromium or Firefox. {REINSTALL}"
            )
        )
    reached = False
    for launcher in launchers:
        results += (found := await probe(launcher, data))
        reached |= found[0].ok
    return reached, results


def _launcher_in(file: Path | None, browser: KnownBrowser) -> Path | str:
    """Return the launcher that a manifest points to, or a message that says what is wrong."""
    if file is None:
        return "The host is not registered with this browser."
    expected = HOST_MANIFESTS[browser.family]
    field = "allowed_extensions" if browser.family == "firefox" else "allowed_origins"
    try:
        manifest = json.loads(file.read_bytes())
        launcher, allowed = Path(manifest["path"]), expected[field][0] in manifest.get(field, ())
        is_valid = all(manifest[key] == expected[key] for key in ("name", "type")) and launcher.is_absolute()
    except (OSError, ValueError, KeyError, TypeError):
        is_valid = False
    if not is_valid:
        return f"The host manifest {file} is damaged."
    if not allowed:
        return f"The host manifest {file} does not allow the extension's id."
    if not launcher.is_file():
        return f"The launcher {launcher} is missing."
    return launcher if os.access(launcher, os.X_OK) else f"The launcher {launcher} is not executable."
