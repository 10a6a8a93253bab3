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

CONFINED = {
    "Snap": "Install the browser from its maker or as an ordinary package. If your system has the "
    "WebExtensions portal, you can instead allow the host when the browser asks. If you have already "
    f"refused, run `flatpak permission-set webextensions {HOST_NAME} snap.firefox yes`.",
    "Flatpak": "Install the browser from its maker or as an ordinary package.",
}


def confinement_problem(browser: KnownBrowser) -> CheckResult:
    detail = f"A {browser.confined} build cannot start the host, which is outside its sandbox."
    return CheckResult(browser.name, False, detail, CONFINED[browser.confined])


async def examine(data: Path) -> tuple[bool, list[CheckResult]]:
    """Whether any browser can reach the host, and all that was found."""
    registration = HostRegistration(data)
    browsers = [browser for browser in known_browsers() if browser.installed or browser.confined]
    if registration.manifest_of(own := ManifestLocation(str(data / PROFILE_NAME))):
        browsers.append(KnownBrowser("The profile of `catagent browser`", "chromium", None, True, [own], ""))
    findings, launchers = [], {}
    for browser in browsers:
        if browser.confined:
            findings.append(confinement_problem(browser))
        if browser.installed and browser.confined != "Snap":
            files = filter(None, map(registration.manifest_of, browser.hosts))
            outcome = _launcher_in(next(files, None), browser)
            if isinstance(outcome, Path):
                launchers[outcome] = True
                findings.append(CheckResult(browser.name, True, f"Its manifest leads to {outcome}."))
            else:
                findings.append(CheckResult(browser.name, False, outcome, REINSTALL))
    if not browsers:
        findings.append(
            CheckResult("Browser", False, "None was found.", f"Install Chromium or Firefox. {REINSTALL}")
        )
    reached = False
    for launcher in launchers:
        findings += (found := await probe(launcher, data))
        reached |= found[0].ok
    return reached, findings


def _launcher_in(file: Path | None, browser: KnownBrowser) -> Path | str:
    """The program that the manifest names, or what is wrong."""
    if file is None:
        return "The host is not registered with it."
    ours = HOST_MANIFESTS[browser.family]
    field = "allowed_extensions" if browser.family == "firefox" else "allowed_origins"
    try:
        manifest = json.loads(file.read_bytes())
        launcher, allowed = Path(manifest["path"]), ours[field][0] in manifest.get(field, ())
        named = all(manifest[key] == ours[key] for key in ("name", "type")) and launcher.is_absolute()
    except (OSError, ValueError, KeyError, TypeError):
        named = False
    if not named:
        return f"Its manifest {file} is damaged."
    if not allowed:
        return f"Its manifest {file} does not allow the extension's id."
    if not launcher.is_file():
        return f"The launcher {launcher} is missing."
    return launcher if os.access(launcher, os.X_OK) else f"The launcher {launcher} is not executable."
