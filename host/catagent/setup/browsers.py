"""Finds the browsers of manifests/browsers.toml on this machine."""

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
    hosts: list[ManifestLocation]
    confined: str
    """Says "Snap" or "Flatpak", if such a build of it is in use."""


def known_browsers(system: str = sys.platform) -> list[KnownBrowser]:
    system = system if system in ("darwin", "win32") else "linux"
    config, apps = _folders(system)
    browsers = []
    for name, row in tomllib.loads((MANIFESTS / "browsers.toml").read_text("utf-8")).items():
        entry, family = row[system], row.get("family", "chromium")
        candidates = (program.format(apps=folder) for program in entry["programs"] for folder in apps)
        program = next(filter(None, map(shutil.which, candidates)), None)
        data, hosts = (
            [path.format(config=config, home=Path.home()) for path in paths]
            for paths in (entry["data"], entry.get("hosts", entry["data"]))
        )
        # A folder that holds nothing but native hosts may have been made for another browser.
        mark = "profiles.ini" if family == "firefox" else "Local State"
        used = any(Path(folder, mark).exists() for folder in data)
        if family == "firefox":  # Creating one of its data folders would change which profiles it opens.
            hosts = [where for where in hosts if where not in data or Path(where).is_dir()]
        places = [ManifestLocation(where, family) for where in hosts]
        browsers.append(
            KnownBrowser(name, family, program, bool(program) or used, places, _confinement(entry, program))
        )
    return browsers


def _confinement(entry: dict[str, str], program: str | None) -> str:
    if "snap" in entry and (
        (Path.home() / "snap" / entry["snap"]).is_dir() or str(program).startswith("/snap/")
    ):
        return "Snap"
    return "Flatpak" if "flatpak" in entry and (Path.home() / ".var/app" / entry["flatpak"]).is_dir() else ""


def _folders(system: str) -> tuple[str, list[str]]:
    home = Path.home()
    if system == "darwin":
        return str(home / "Library/Application Support"), ["/Applications", str(home / "Applications")]
    if system == "win32":
        names = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
        return os.environ["LOCALAPPDATA"], [os.environ[name] for name in names if name in os.environ]
    return os.environ.get("XDG_CONFIG_HOME") or str(home / ".config"), [""]
