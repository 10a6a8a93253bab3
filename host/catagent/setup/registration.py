"""Tells browsers where the host is, for this user only."""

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
    """A data folder's launcher and the manifests that point to it. Methods return what they touched."""

    def __init__(self, data: Path, system: str = sys.platform) -> None:
        self._data = data
        self._system = system
        self._windows = system == "win32"
        self._launcher = data / ("catagent-host.bat" if self._windows else "catagent-host")

    def add(self, places: Iterable[ManifestLocation], extension_ids: Sequence[str] = ()) -> list[str]:
        """`extension_ids` are those that a store gave the extension."""
        touched = [_write(self._launcher, self._launcher_text(), 0o700)]
        for place in dict.fromkeys(places):
            manifest = {**HOST_MANIFESTS[place.family], "path": str(self._launcher)}
            if place.family == "chromium":
                more = [f"chrome-extension://{each}/" for each in extension_ids]
                manifest["allowed_origins"] = [*dict.fromkeys(manifest["allowed_origins"] + more)]
            file = _write(self._file(place), json.dumps(manifest, indent=2) + "\n", 0o600)
            touched.append(file)
            if self._windows:
                winreg = import_module("winreg")
                winreg.SetValue(winreg.HKEY_CURRENT_USER, _key(place), winreg.REG_SZ, file)
                touched.append(f"HKCU\\{_key(place)}")
        return list(dict.fromkeys(touched))

    def remove(self, places: Iterable[ManifestLocation]) -> list[str]:
        touched = []
        files = [self._launcher]
        for place in dict.fromkeys(places):
            files.append(self._file(place))
            if self._windows:
                winreg = import_module("winreg")
                with contextlib.suppress(FileNotFoundError):
                    winreg.DeleteKey(winreg.HKEY_CURRENT_USER, _key(place))
                    touched.append(f"HKCU\\{_key(place)}")
        for file in filter(Path.exists, files):
            file.unlink()
            touched.append(str(file))
        return touched

    def manifest_of(self, place: ManifestLocation) -> Path | None:
        """The manifest that a browser would find."""
        file = self._file(place)
        if self._windows:
            winreg = import_module("winreg")
            try:
                file = Path(winreg.QueryValue(winreg.HKEY_CURRENT_USER, _key(place)))
            except FileNotFoundError:
                return None
        return file if file.exists() else None

    def _file(self, place: ManifestLocation) -> Path:
        if self._windows:
            return self._data / f"{HOST_NAME}.{place.family}.json"
        lower_case = place.family == "firefox" and self._system != "darwin"
        return Path(
            place.where,
            "native-messaging-hosts" if lower_case else "NativeMessagingHosts",
            f"{HOST_NAME}.json",
        )

    def _launcher_text(self) -> str:
        # A browser started from the desktop has no shell's PATH or exports, so both paths are spelled out.
        # -I keeps PYTHONPATH and the working folder from adding code.
        if self._windows:
            # cmd.exe reads this file in the console's code page, so it stays ASCII where it can: %~dp0 is
            # the launcher's own folder. chcp is for a path to Python that has no ASCII form.
            python = _ascii_path(sys.executable).replace("%", "%%")
            lines = ["@echo off", "chcp 65001 >nul", 'set "CATAGENT_HOME=%~dp0"']
            return "\r\n".join([*lines, f'"{python}" -I -m catagent.native', ""])
        data, python = shlex.quote(str(self._data)), shlex.quote(sys.executable)
        return f"#!/bin/sh\nexport CATAGENT_HOME={data}\nexec {python} -I -m catagent.native\n"


def _ascii_path(path: str) -> str:
    """The short (8.3) form of a path that is not ASCII. A disk without short names gives the path back."""
    if sys.platform == "win32" and not path.isascii():
        short = ctypes.create_unicode_buffer(2**15)
        if ctypes.windll.kernel32.GetShortPathNameW(path, short, len(short)):
            return short.value
    return path


def _key(place: ManifestLocation) -> str:
    return f"Software\\{place.where}\\NativeMessagingHosts\\{HOST_NAME}"


def _write(path: Path, text: str, mode: int) -> str:
    """Replace a file in one step, since a browser may be reading it."""
    if path.is_file() and path.read_bytes() == text.encode():  # Windows cannot replace a file that is in use.
        path.chmod(mode)
        return str(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_text(text, "utf-8", newline="")
    draft.chmod(mode)
    draft.replace(path)
    return str(path)
