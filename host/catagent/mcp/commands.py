"""Starting a local server from a host that has only the browser's environment."""

import asyncio
import contextlib
import os
import re
import shutil
import sys
from pathlib import Path

from catagent.errors import HostError

SHELL_SECONDS = 5
_USUAL_FOLDERS = (".local/bin", ".cargo/bin", "/opt/homebrew/bin", "/usr/local/bin")

# The server takes the shell's place. A watcher beside it ends its process group when it or the host has gone,
# since a browser kills the host outright. On Windows the SDK's job object does that.
_WATCHED = (
    "(while kill -0 $PPID && kill -0 $$; do sleep 1; done; trap '' TERM; kill 0; sleep 2; kill -9 0)"
    ' </dev/null >/dev/null 2>&1 & exec "$@"'
)


async def locate(command: tuple[str, ...], path: str, cwd: Path) -> tuple[list[str], str]:
    """What to run, and the PATH under which it finds its own interpreter."""
    folders = [
        path,
        os.environ.get("PATH", ""),
        *(str(Path.home() / folder) for folder in _USUAL_FOLDERS),
    ]
    if not path:
        folders.insert(0, await _login_path())
    path = os.pathsep.join(filter(None, folders))
    is_bare_name = Path(command[0]).name == command[0]
    found = shutil.which(command[0] if is_bare_name else str(cwd / command[0]), path=path)
    if not found:
        raise HostError("not_found", f'Command "{command[0]}" not found. Install it, or give its full path.')
    watcher = [] if sys.platform == "win32" else ["/bin/sh", "-c", _WATCHED, "sh"]
    return [*watcher, found, *command[1:]], os.pathsep.join([path, str(Path(found).parent)])


async def _login_path() -> str:
    """Version managers such as nvm set PATH only in the user's shell."""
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
