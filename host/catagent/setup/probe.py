"""Starts the host the way a browser would, and asks it for a status report."""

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

HELLO_SECONDS = 20
EXIT_SECONDS = 10
REINSTALL = "Run `catagent install`, or `python3 install.py` in a checkout."

# The environment variables that a program gets when it is started from the desktop.
_DESKTOP_VARIABLES = (
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "TMPDIR",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "DBUS_",
    "XDG_",
)


class _Report(msgspec.Struct):
    folder: str
    findings: list[CheckResult]


async def probe(launcher: Path, data: Path) -> list[CheckResult]:
    """Start the host and return the results of its checks. The first says whether it answered."""
    env = {name: value for name, value in os.environ.items() if name.startswith(_DESKTOP_VARIABLES)} | {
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
        return [_host_problem(f"The launcher {launcher} cannot be run: {error.strerror}.")]
    try:
        return await _request_report(host, data)
    except TimeoutError:
        return [_host_problem("The host does not answer.", f"See host.log in {data}. {REINSTALL}")]
    except ValueError:
        remedy = f"Remove whatever prints when Python starts, such as a sitecustomize module. {REINSTALL}"
        return [_host_problem("Something else writes to the host's standard output.", remedy)]
    except (EOFError, ConnectionError):
        last_line = (await host.communicate())[1].decode(errors="replace").strip().rpartition("\n")[2]
        if host.returncode in (126, 127, 3, 9009):  # The exit codes of sh and cmd.exe for a missing program.
            return [
                _host_problem(f"The Python that the launcher uses has been moved or removed ({last_line}).")
            ]
        if "No module named" in last_line:
            return [
                _host_problem(
                    "The launcher's Python cannot find catagent's packages, "
                    f"perhaps after an upgrade ({last_line})."
                )
            ]
        return [_host_problem(f"The host exits at startup ({last_line or f'status {host.returncode}'}).")]
    finally:
        await _stop(host)


async def _stop(host: asyncio.subprocess.Process) -> None:
    """Close the host's input, as a browser does. On Windows, killing would end only the cmd.exe around it."""
    assert host.stdin
    host.stdin.close()
    try:
        await asyncio.wait_for(host.wait(), EXIT_SECONDS)
    except TimeoutError:
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            host.kill()
            await asyncio.wait_for(host.wait(), EXIT_SECONDS)


async def _request_report(host: asyncio.subprocess.Process, data: Path) -> list[CheckResult]:
    assert host.stdin
    hello = (await _read(host, HELLO_SECONDS)).get("hello", {})
    if (hello.get("protocol"), hello.get("version")) != (PROTOCOL, __version__):
        detail = f"Browsers start version {hello.get('version')}, and this is version {__version__}."
        return [_host_problem(detail, f"{REINSTALL} Then reload the extension.")]
    call = {"kind": "call", "id": 1, "method": "setup.report", "body": "{}"}
    for frame in ({"port": 1, "open": {"kind": "page"}}, {"port": 1, "packets": [call]}):
        host.stdin.write(framed(json.dumps(frame).encode()))
    reply = await _read(host, 2 * limits.KEYRING_SECONDS)
    if "failure" in reply or reply["packets"][0]["kind"] == "error":
        failure = reply.get("failure") or json.loads(reply["packets"][0]["body"])
        return [CheckResult("Data folder", False, "The host starts, but cannot work.", failure["message"])]
    report = msgspec.json.decode(reply["packets"][0]["body"], type=_Report)
    folder = CheckResult("Data folder", True, report.folder)
    if Path(report.folder) != data:
        detail = f"Browsers use {report.folder}, and this command uses {data}."
        folder = CheckResult(
            "Data folder",
            False,
            detail,
            "Set CATAGENT_HOME to the folder that you want, and run `catagent install`.",
        )
    return [CheckResult("Host", True, f"Version {__version__} starts and answers."), folder, *report.findings]


async def _read(host: asyncio.subprocess.Process, seconds: float) -> dict[str, Any]:
    assert host.stdout
    async with asyncio.timeout(seconds):
        (length,) = LENGTH.unpack(await host.stdout.readexactly(LENGTH.size))
        if length > MAX_OUTGOING_BYTES:
            raise ValueError
        return dict(json.loads(await host.stdout.readexactly(length)))


def _host_problem(detail: str, remedy: str = REINSTALL) -> CheckResult:
    return CheckResult("Host", False, detail, remedy)
