"""Starts the host as a browser would, and asks it how it is."""

import asyncio
import contextlib
import json
import os
import sys
from asyncio.subprocess import PIPE
from pathlib import Path
from typing import Any

import msgspec

from catagent import __version__, limits
from catagent.messaging.frames import LENGTH, MAX_OUTGOING_BYTES, PROTOCOL, framed
from catagent.setup.bundled import EXTENSION_URL
from catagent.setup.checks import CheckResult

GREETING_SECONDS = 20
EXIT_SECONDS = 10
REINSTALL = "Run `catagent install`, or `python3 install.py` in a checkout."

# What a program started from the desktop has.
_DESKTOP = ("HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "DISPLAY", "WAYLAND_DISPLAY", "DBUS_", "XDG_")


class _Report(msgspec.Struct):
    folder: str
    findings: list[CheckResult]


async def probe(launcher: Path, data: Path) -> list[CheckResult]:
    """The first finding is whether the host answered."""
    env = {name: value for name, value in os.environ.items() if name.startswith(_DESKTOP)} | {
        "PATH": os.defpath
    }
    try:
        host = await asyncio.create_subprocess_exec(
            *(launcher, EXTENSION_URL),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=launcher.parent,
            env=None if sys.platform == "win32" else env,
        )
    except OSError as error:
        return [_broken(f"The launcher {launcher} cannot be run: {error.strerror}.")]
    try:
        return await _interview(host, data)
    except TimeoutError:
        return [_broken("The host does not answer.", f"See host.log in {data}. {REINSTALL}")]
    except ValueError:
        remedy = f"Remove what prints at Python's start, such as a sitecustomize module. {REINSTALL}"
        return [_broken("Something else writes to the host's standard output.", remedy)]
    except (EOFError, ConnectionError):
        said = (await host.communicate())[1].decode(errors="replace").strip().rpartition("\n")[2]
        if host.returncode in (126, 127, 3, 9009):  # What sh and cmd.exe end with when a program is missing.
            return [_broken(f"The Python that the launcher names has been moved or removed ({said}).")]
        if "No module named" in said:
            return [_broken(f"Its Python has lost catagent's packages, as after an upgrade ({said}).")]
        return [_broken(f"The host ends at its start ({said or f'status {host.returncode}'}).")]
    finally:
        await _stop(host)


async def _stop(host: asyncio.subprocess.Process) -> None:
    """Close its input, as a browser does. On Windows, killing it ends only the cmd.exe around the host."""
    assert host.stdin
    host.stdin.close()
    try:
        await asyncio.wait_for(host.wait(), EXIT_SECONDS)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            host.kill()
            await asyncio.wait_for(host.wait(), EXIT_SECONDS)


async def _interview(host: asyncio.subprocess.Process, data: Path) -> list[CheckResult]:
    assert host.stdin
    hello = (await _read(host, GREETING_SECONDS)).get("hello", {})
    if (hello.get("protocol"), hello.get("version")) != (PROTOCOL, __version__):
        detail = f"Browsers start version {hello.get('version')}, and this is version {__version__}."
        return [_broken(detail, f"{REINSTALL} Then reload the extension.")]
    call = {"kind": "call", "id": 1, "method": "setup.report", "body": "{}"}
    for frame in ({"port": 1, "open": {"kind": "page"}}, {"port": 1, "packets": [call]}):
        host.stdin.write(framed(json.dumps(frame).encode()))
    answer = await _read(host, 2 * limits.KEYRING_SECONDS)
    if "failure" in answer or answer["packets"][0]["kind"] == "error":
        failure = answer.get("failure") or json.loads(answer["packets"][0]["body"])
        return [CheckResult("Data folder", False, "The host starts, but cannot work.", failure["message"])]
    report = msgspec.json.decode(answer["packets"][0]["body"], type=_Report)
    folder = CheckResult("Data folder", True, report.folder)
    if Path(report.folder) != data:
        detail = f"Browsers use {report.folder}, and this command uses {data}."
        folder = CheckResult(
            "Data folder", False, detail, "Set CATAGENT_HOME to the one you mean, and run `catagent install`."
        )
    return [CheckResult("Host", True, f"Version {__version__} starts and answers."), folder, *report.findings]


async def _read(host: asyncio.subprocess.Process, seconds: float) -> dict[str, Any]:
    assert host.stdout
    async with asyncio.timeout(seconds):
        (length,) = LENGTH.unpack(await host.stdout.readexactly(LENGTH.size))
        if length > MAX_OUTGOING_BYTES:
            raise ValueError
        return dict(json.loads(await host.stdout.readexactly(length)))


def _broken(detail: str, remedy: str = REINSTALL) -> CheckResult:
    return CheckResult("Host", False, detail, remedy)
