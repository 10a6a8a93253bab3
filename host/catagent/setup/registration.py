"""Registers the host with browsers, for the current user only."""

import contextlib
import ctypes
import json
import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from pathlib import Path

from catagent.setup.browsers import ManifestLocation
from catagent.setup.bundled import HOST_MANIFESTS, HOST_NAME


class HostRegistration:
    """A data folder's launcher, and the browser manifests that point to it.

    `add` and `remove` return the files and registry keys that they wrote or deleted.
    """

    def __init__(self, data: Path, system: str = sys.platform) -> None:
        self._data = data
        self._system = system
        self._windows = system == "win32"
        self._launcher = data / ("catagent-host.bat" if self._windows else "catagent-host")

    def add(self, locations: Iterable[ManifestLocation], extension_ids: Sequence[str] = ()) -> list[str]:
        """Write the launcher and the manifests.

        `extension_ids` are the ids that stores gave the extension.
        """
        changed = [_write(self._launcher, self._launcher_text(), 0o700)]
        for location in dict.fromkeys(locations):
            manifest = {**HOST_MANIFESTS[location.family], "path": str(self._launcher)}
            if location.family == "chromium":
                store_origins = [f"chrome-extension://{each}/" for each in extension_ids]
                manifest["allowed_origins"] = [*dict.fromkeys(manifest["allowed_origins"] + store_origins)]
            file = _write(self._file(location), json.dumps(manifest, indent=2) + "\n", 0o600)
            changed.append(file)
            if self._windows:
                winreg = import_module("winreg")
                winreg.SetValue(winreg.HKEY_CURRENT_USER, _registry_key(location), winreg.REG_SZ, file)
                changed.append(f"HKCU\\{_registry_key(location)}")
        return list(dict.fromkeys(changed))

    def remove(self, locations: Iterable[ManifestLocation]) -> list[str]:
        changed = []
        files = [self._launcher]
        for location in dict.fromkeys(locations):
            files.append(self._file(location))
            if self._windows:
                winreg = import_module("winreg")
                with contextlib.suppress(FileNotFoundError):
                    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _registry_key(location))
                    changed.append(f"HKCU\\{_registry_key(location)}")
        for file in filter(Path.exists, files):
            file.unlink()
            changed.append(str(file))
        return changed

    def find_manifest(self, location: ManifestLocation) -> Path | None:
        """Return the manifest that a browser would find at this location, if there is one."""
        file = self._file(location)
        if self._windows:
            winreg = import_module("winreg")
            try:
                file = Path(winreg.QueryValue(winreg.HKEY_CURRENT_USER, _registry_key(location)))
            except FileNotFoundError:
                return None
        return file if file.exists() else None

    def _file(self, location: ManifestLocation) -> Path:
        if self._windows:
            return self._data / f"{HOST_NAME}.{location.family}.json"
        lower_case = location.family == "firefox" and self._system != "darwin"
        return Path(
            location.where,
            "native-messaging-hosts" if lower_case else "NativeMessagingHosts",
            f"{HOST_NAME}.json",
        )

    def _launcher_text(self) -> str:
        # A browser started from the desktop does not have the shell's PATH or variables, so both paths are
        # written in full. -I stops PYTHONPATH and the working folder from adding code.
        if self._windows:
            # cmd.exe reads this file in the console's code page, so keep it ASCII where possible. %~dp0 is
            # the launcher's own folder. chcp is needed only if the path to Python has no ASCII form.
            python = _ascii_path(sys.executable).replace("%", "%%")
            lines = ["@echo off", "chcp 65001 >nul", 'set "CATAGENT_HOME=%~dp0"']
            return "\r\n".join([*lines, f'"{python}" -I -m catagent.native', ""])
        data, python = shlex.quote(str(self._data)), shlex.quote(sys.executable)
        return f"#!/bin/sh\nexport CATAGENT_HOME={data}\nexec {python} -I -m catagent.native\n"


def _ascii_path(path: str) -> str:
    """Return the short (8.3) form of a non-ASCII path, or the path itself if the disk has no short names."""
    if sys.platform == "win32" and not path.isascii():
        short = ctypes.create_unicode_buffer(2**15)
        if ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short)):
            return short.value
    return path


def _registry_key(location: ManifestLocation) -> str:
    return f"Software\\{location.where}\\NativeMessagingHosts\\{HOST_NAME}"


def _write(path: Path, text: str, mode: int) -> str:
    """Replace a file in one step, since a browser may be reading it."""
    if path.is_file() and path.read_bytes() == text.encode():  # Windows cannot replace a file that is in use.
        path.chmod(mode)
        return str(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{os.getpid()}")
    temporary.write_text(text, "utf-8", newline="")
    temporary.chmod(mode)
    temporary.replace(path)
    return str(path)
