"""Finds which of the browsers listed in manifests/browsers.toml are on this computer."""

import os
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from catagent.setup.bundled import MANIFESTS

Family = Literal["chromium", "firefox"]


class ManifestLocation(NamedTuple):
    """Where a browser looks for native hosts: a folder, or on Windows a registry key."""

    where: str
    family: Family = "chromium"


@dataclass(frozen=True)
class KnownBrowser:
    name: str
    family: Family
    program: str | None
    installed: bool
    manifest_locations: list[ManifestLocation]
    sandbox: str
    """Either "Snap" or "Flatpak" if such a build of the browser is in use, and otherwise empty."""


def known_browsers(system: str = sys.platform) -> list[KnownBrowser]:
    system = system if system in ("darwin", "win32") else "linux"
    config, apps = _folders(system)
    browsers = []
    for name, row in tomllib.loads((MANIFESTS / "browsers.toml").read_text("utf-8")).items():
        entry, family = row[system], row.get("family", "chromium")
        candidates = (program.format(apps=folder) for program in entry["programs"] for folder in apps)
        program = next(filter(None, map(shutil.which, candidates)), None)
        data, manifest_locations = (
            [path.format(config=config, home=Path.home()) for path in paths]
            for paths in (entry["data"], entry.get("hosts", entry["data"]))
        )
        # Look for a profile, because a folder with only host manifests may have been created for another
        # browser.
        marker_file = "profiles.ini" if family == "firefox" else "Local State"
        used = any(Path(folder, marker_file).exists() for folder in data)
        # Creating one of Firefox's data folders would change which profiles it opens.
        if family == "firefox":
            manifest_locations = [
                where for where in manifest_locations if where not in data or Path(where).is_dir()
            ]
        locations = [ManifestLocation(where, family) for where in manifest_locations]
        browsers.append(
            KnownBrowser(name, family, program, bool(program) or used, locations, _sandbox(entry, program))
        )
    return browsers


def _sandbox(entry: dict[str, str], program: str | None) -> str:
    if "snap" in entry and (
        (Path.home() / "snap" / entry["snap"]).is_dir() or str(program).startswith("/snap/")
    ):
        return "Snap"
    return "Flatpak" if "flatpak" in entry and (Path.home() / ".var/app" / entry["flatpak"]).is_dir() else ""


def _folders(system: str) -> tuple[str, list[str]]:
    """Return the system's configuration folder, and the folders in which programs are installed."""
    home = Path.home()
    if system == "darwin":
        return str(home / "Library/Application Support"), ["/Applications", str(home / "Applications")]
    if system == "win32":
        names = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
        return os.environ["LOCALAPPDATA"], [os.environ[name] for name in names if name in os.environ]
    return os.environ.get("XDG_CONFIG_HOME") or str(home / ".config"), [""]
