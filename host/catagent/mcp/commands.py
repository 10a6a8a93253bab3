"""Finds the command of a local MCP server. A browser starts the host without the user's shell PATH."""

import asyncio
import contextlib
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from catagent.errors import HostError
from catagent.mcp.variables import fill_in

SHELL_SECONDS = 5
_COMMON_FOLDERS = (".local/bin", ".cargo/bin", "/opt/homebrew/bin", "/usr/local/bin")

# A browser kills the host without warning, which would leave the server running. This script starts a
# watchdog in the background and then replaces itself with the server. When the host or the server exits, the
# watchdog kills the server's process group. On Windows the SDK's job object does the same.
_WATCHDOG_SCRIPT = (
    "(while kill -0 $PPID && kill -0 $$; do sleep 1; done; trap '' TERM; kill 0; sleep 2; kill -9 0)"
    ' </dev/null >/dev/null 2>&1 & exec "$@"'
)


async def locate(
    command: tuple[str, ...], path: str, cwd: Path, variables: Mapping[str, str] = {}
) -> tuple[list[str], str]:
    """Return the command line to run, and a PATH on which the command can find its interpreter."""
    folders = [
        path,
        os.environ.get("PATH", ""),
        *(str(Path.home() / folder) for folder in _COMMON_FOLDERS),
    ]
    if not path:
        folders.insert(0, await _login_shell_path())
    path = os.pathsep.join(filter(None, folders))
    program, *arguments = (fill_in(word, variables) for word in command)
    found = shutil.which(program if Path(program).name == program else str(cwd / program), path=path)
    if not found:
        raise HostError("not_found", f'Command "{command[0]}" not found. Install it, or give its full path.')
    watchdog = [] if sys.platform == "win32" else ["/bin/sh", "-c", _WATCHDOG_SCRIPT, "sh"]
    return [*watchdog, found, *arguments], os.pathsep.join([path, str(Path(found).parent)])


async def _login_shell_path() -> str:
    """Ask the user's login shell for its PATH. Version managers such as nvm set it only there."""
    if sys.platform == "win32":
        return ""
    with contextlib.suppress(OSError, TimeoutError):
        shell = await asyncio.create_subprocess_exec(
            *(os.environ.get("SHELL", "/bin/sh"), "-i", "-l", "-c", "env"),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            output, _ = await asyncio.wait_for(shell.communicate(), SHELL_SECONDS)
        finally:
            if shell.returncode is None:
                shell.kill()
        return next(iter(re.findall(r"(?m)^PATH=(.*)", os.fsdecode(output))), "")
    return ""
