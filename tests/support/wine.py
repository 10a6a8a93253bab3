"""Windows Python under Wine, with this checkout and its test dependencies. All of it is kept in .venv/wine."""

import os
import shutil
import subprocess
import sys

from install import ENVIRONMENT, LOCK_FILE, PYTHON, ROOT, run

PROGRAMS = {"wine": "wine", "x86_64-w64-mingw32-ld": "binutils-mingw-w64-x86-64"}
FOLDER = ENVIRONMENT / "wine"
WINDOWS_PYTHON = FOLDER / "python"
PREFIX = FOLDER / "prefix"
# Packages written in Rust import this function, which Wine 8 has only under its older name.
RANDOM_DLL = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"


def python(*arguments):
    """Run Windows Python in the checkout, and return its exit status."""
    _install_python()
    _make_prefix()
    return _wine(WINDOWS_PYTHON / "python.exe", *arguments)


def _wine(*command):
    env = os.environ | {
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # No downloads, and no desktop entries.
        "LC_ALL": "C.UTF-8",
    }
    # Wine has no Linux paths on drive C:, so variables that name a file need its drive.
    env |= {name: f"Z:{env[name]}" for name in ("PIP_CERT", "SSL_CERT_FILE") if name in env}
    # Windows Python does not start if a standard stream is a Linux file, so all three are pipes.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *command], env=env, cwd=ROOT, **pipes) as process:
        process.stdin.close()
        while output := process.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    return process.returncode


def _install_python():
    if not (WINDOWS_PYTHON / "python.exe").exists():
        if not shutil.which("micromamba"):
            sys.exit("Install micromamba, which fetches Python for Windows, then run this again.")
        # Python 3.12 and later ask WMI about the system, which Wine 8 cannot answer.
        wanted = ["--platform", "win-64", "-c", "conda-forge", "python=3.11"]
        run("micromamba", "create", "-q", "-y", "--prefix", WINDOWS_PYTHON, *wanted)
    packages = WINDOWS_PYTHON / "Lib" / "site-packages"
    run(
        *(PYTHON, "-m", "uv", "pip", "install", "--quiet", "--target", packages),
        *("--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11"),
        *("--constraint", LOCK_FILE.name, "--requirement", "pyproject.toml", "--extra", "test"),
        cwd=ROOT,
    )
    (packages / "catagent.pth").write_text(os.path.relpath(ROOT / "host", packages))


def _make_prefix():
    library = PREFIX / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
    if not library.exists():
        _wine("winecfg", "-v", "win10")
    if not library.exists():
        (FOLDER / "random.def").write_text(RANDOM_DLL)
        run("x86_64-w64-mingw32-ld", "--dll", "--entry=0", "-o", library, FOLDER / "random.def")
