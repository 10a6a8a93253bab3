"""Tells browsers where the host is, for this user only."""

import contextlib
import json
import os
import shlex
import sys
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from catagent.setup.bundled import HOST_MANIFEST

MANIFEST_NAME = f"{HOST_MANIFEST['name']}.json"


class Registration:
    """A data folder's launcher and the manifests that point to it. Methods return what they touched."""

    def __init__(self, data: Path, system: str = sys.platform) -> None:
        self._data = data
        self._windows = system == "win32"
        self._launcher = data / ("catagent-host.bat" if self._windows else "catagent-host")

    def add(self, places: Iterable[str]) -> list[str]:
        """Register under each folder, or on Windows each registry key."""
        touched = [_write(self._launcher, self._launcher_text(), 0o700)]
        manifest = json.dumps({**HOST_MANIFEST, "path": str(self._launcher)}, indent=2) + "\n"
        if self._windows:
            touched.append(_write(self._data / MANIFEST_NAME, manifest, 0o600))
        for place in dict.fromkeys(places):
            if self._windows:
                winreg = import_module("winreg")
                winreg.SetValue(winreg.HKEY_CURRENT_USER, _key(place), winreg.REG_SZ, touched[1])
                touched.append(f"HKCU\\{_key(place)}")
            else:
                touched.append(_write(_manifest_in(place), manifest, 0o600))
        return touched

    def remove(self, places: Iterable[str]) -> list[str]:
        touched = []
        files = [self._launcher, self._data / MANIFEST_NAME]
        for place in dict.fromkeys(places):
            if self._windows:
                winreg = import_module("winreg")
                with contextlib.suppress(FileNotFoundError):
                    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _key(place))
                    touched.append(f"HKCU\\{_key(place)}")
            else:
                files.append(_manifest_in(place))
        for file in filter(Path.exists, files):
            file.unlink()
            touched.append(str(file))
        return touched

    def _launcher_text(self) -> str:
        # A browser started from the desktop has no shell's PATH or exports, so both paths are spelled out.
        # -I keeps PYTHONPATH and the working folder from adding code.
        if self._windows:
            data, python = (str(path).replace("%", "%%") for path in (self._data, sys.executable))
            lines = ["@echo off", "chcp 65001 >nul", f'set "CATAGENT_HOME={data}"']
            return "\r\n".join([*lines, f'"{python}" -I -m catagent.native', ""])
        data, python = shlex.quote(str(self._data)), shlex.quote(sys.executable)
        return f"#!/bin/sh\nexport CATAGENT_HOME={data}\nexec {python} -I -m catagent.native\n"


def _key(place: str) -> str:
    return f"Software\\{place}\\NativeMessagingHosts\\{HOST_MANIFEST['name']}"


def _manifest_in(place: str) -> Path:
    return Path(place, "NativeMessagingHosts", MANIFEST_NAME)


def _write(path: Path, text: str, mode: int) -> str:
    """Replace a file in one step, since a browser may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(text, "utf-8", newline="")
    draft.chmod(mode)
    draft.replace(path)
    return str(path)
