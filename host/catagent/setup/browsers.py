"""Finds the browsers of manifests/browsers.toml on this machine."""

import os
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from catagent.setup.bundled import MANIFESTS


@dataclass(frozen=True)
class Browser:
    name: str
    program: str | None
    installed: bool
    hosts: list[str]
    """Folders, or on Windows registry keys, under which it looks for native hosts."""


def known_browsers(system: str = sys.platform) -> list[Browser]:
    system = system if system in ("darwin", "win32") else "linux"
    config, apps = _folders(system)
    browsers = []
    for name, row in tomllib.loads((MANIFESTS / "browsers.toml").read_text("utf-8")).items():
        entry = row[system]
        candidates = (program.format(apps=folder) for program in entry["programs"] for folder in apps)
        program = next(filter(None, map(shutil.which, candidates)), None)
        # A folder that holds nothing but native hosts may have been made for another browser.
        used = (Path(entry["data"].format(config=config)) / "Local State").exists()
        hosts = [place.format(config=config) for place in entry.get("hosts", [entry["data"]])]
        browsers.append(Browser(name, program, bool(program) or used, hosts))
    return browsers


def _folders(system: str) -> tuple[str, list[str]]:
    home = Path.home()
    if system == "darwin":
        return str(home / "Library/Application Support"), ["/Applications", str(home / "Applications")]
    if system == "win32":
        names = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")
        return os.environ["LOCALAPPDATA"], [os.environ[name] for name in names if name in os.environ]
    return os.environ.get("XDG_CONFIG_HOME") or str(home / ".config"), [""]
