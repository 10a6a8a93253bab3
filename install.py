#!/usr/bin/env python3
"""Install catagent for this user: create a Python environment in .venv, and register with every browser."""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
LOCK_FILE = ROOT / "requirements.lock"
WINDOWS = sys.platform == "win32"
PROGRAMS = ENVIRONMENT / ("Scripts" if WINDOWS else "bin")
PYTHON = PROGRAMS / ("python.exe" if WINDOWS else "python")
LINK = Path.home() / ".local" / "bin" / "catagent"
OLDEST_PYTHON = (3, 11)


def run(*command: str | Path, cwd: Path | None = None) -> None:
    """Run a command that prints its own errors. If it fails, exit with its status."""
    sys.stdout.flush()
    if status := subprocess.call(command, cwd=cwd):
        sys.exit(status)


def need_system_packages(packages: list[str]) -> None:
    """Install Debian packages if we are allowed to. Otherwise, say how to install them and exit."""
    if not packages:
        return
    if not shutil.which("apt-get"):
        sys.exit(
            f"Install these with your system's package manager, then run this again: {' '.join(packages)}"
        )
    command = ["apt-get", "install", "-y", "--no-install-recommends", *packages]
    if sys.platform == "linux" and os.geteuid() != 0:
        sys.exit(f"Run this, then try again:\n  sudo apt-get update && sudo {' '.join(command)}")
    print(f"Installing {' '.join(packages)}")
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    run("apt-get", "update", "-qq")
    run(*command, "-qq")


def prepare_environment(extras: list[str]) -> None:
    """Install this checkout with `extras` into .venv. Does nothing if it is already up to date."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"catagent needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    # The stamp file records the checkout's path, because the environment breaks if the checkout is moved.
    stamp_file = ENVIRONMENT / "catagent.json"
    previous = json.loads(stamp_file.read_bytes()) if stamp_file.exists() else {}
    extras = sorted({*extras, *previous.get("extras", [])})
    project = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + LOCK_FILE.read_bytes()).hexdigest()
    wanted = {"root": str(ROOT), "project": project, "extras": extras}
    if previous.get("root") != str(ROOT) or not succeeds("import pip"):
        if not importlib.util.find_spec("ensurepip"):  # Debian packages it separately.
            need_system_packages([f"python3.{sys.version_info.minor}-venv"])
        print(f"Creating {ENVIRONMENT}")
        run(sys.executable, "-m", "venv", "--clear", ENVIRONMENT)
    elif previous == wanted:
        return
    print("Installing Python packages")
    target = f".[{','.join(extras)}]" if extras else "."
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    run(*pip, "--constraint", LOCK_FILE.name, "--editable", target, cwd=ROOT)
    if WINDOWS:
        # pip writes this file in UTF-8, but Python 3.11 reads it in the system's code page, and so fails to
        # start if the checkout's path is not ASCII. A relative path is the same in both encodings.
        for file in (ENVIRONMENT / "Lib" / "site-packages").glob("*catagent.pth"):
            file.write_text(os.path.relpath(ROOT / "host", file.parent))
    stamp_file.write_text(json.dumps(wanted))


def succeeds(code: str) -> bool:
    """Whether `code` runs in the environment without an error."""
    return PYTHON.exists() and not subprocess.run([PYTHON, "-I", "-c", code], capture_output=True).returncode


def missing_browser() -> list[str]:
    return [] if succeeds("from catagent.setup.launch import find_program; find_program()") else ["chromium"]


def catagent(*arguments: str) -> list[str | Path]:
    return [PYTHON, "-I", "-m", "catagent", *arguments]


def link_command() -> None:
    command = PROGRAMS / "catagent"
    if not WINDOWS:
        if LINK.is_symlink() and not LINK.exists():
            LINK.unlink()
        if not LINK.exists():
            LINK.parent.mkdir(parents=True, exist_ok=True)
            LINK.symlink_to(command)
            print(f"Wrote {LINK}")
    found = shutil.which("catagent")
    if not found or Path(found).resolve().parent != PROGRAMS:
        folder = LINK.parent if LINK.resolve() == command else PROGRAMS
        print(f"To use the `catagent` command by name, put {folder} first on your PATH.")


def install(*, local: bool, trial: bool) -> None:
    prepare_environment(["local"] if local else [])
    if local and not succeeds("import mistralrs"):
        print("The engine for local models is not available for this computer. Use Ollama instead.")
    link_command()
    if trial:
        need_system_packages(missing_browser())
    run(*catagent("install"))
    if trial:
        if subprocess.run(catagent("model", "list", "--json"), capture_output=True).stdout.strip() == b"[]":
            prepare_environment(["local"])
        print()
        run(*catagent("try"))


def uninstall(*, purge: bool) -> None:
    if not succeeds("import catagent.cli.main"):
        prepare_environment([])
    run(*catagent("uninstall", *(["--purge"] if purge else [])))
    if LINK.is_symlink() and LINK.resolve() == PROGRAMS / "catagent":
        LINK.unlink()
        print(f"Removed {LINK}")
    shutil.rmtree(ENVIRONMENT)
    print(f"Removed {ENVIRONMENT}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):  # On Windows, files and pipes would get a legacy code page.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="replace")
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--try", dest="trial", action="store_true", help="after installing, run an example script"
    )
    action.add_argument("--uninstall", action="store_true", help="remove catagent, but keep your data")
    parser.add_argument("--local", action="store_true", help="also install the engine for local models")
    parser.add_argument(
        "--purge", action="store_true", help="with --uninstall: also delete your data and keys"
    )
    options = parser.parse_args()
    if options.purge and not options.uninstall:
        parser.error("--purge can be used only with --uninstall")
    try:
        if options.uninstall:
            uninstall(purge=options.purge)
        else:
            install(local=options.local, trial=options.trial)
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
