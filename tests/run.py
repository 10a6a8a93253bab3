#!/usr/bin/env python3
"""Installs what the checks need, then runs them.

python3 tests/run.py                 linters, type checkers and all tests
python3 tests/run.py lint            linters and type checkers
python3 tests/run.py test [ARGS]     pytest, given ARGS
python3 tests/run.py bench [ARGS]    the benchmarks
"""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import install
from install import PYTHON, ROOT, run

LINT = ROOT / "tests" / "lint"
DEBIAN_PACKAGES = {
    "dbus-daemon": "dbus",
    "gnome-keyring-daemon": "gnome-keyring",
    "firefox-esr": "firefox-esr",
    "node": "nodejs",
    "npm": "npm",
}


def set_up():
    install.prepare_environment(["local", "test"])
    missing = [package for program, package in DEBIAN_PACKAGES.items() if not shutil.which(program)]
    install.need_system_packages(missing + install.missing_browser())
    # SkillScripts need a newer Firefox than Debian's. Without it, their Firefox tests are skipped.
    newest = install.ENVIRONMENT / "firefox"
    if shutil.which("micromamba") and not (newest / "bin" / "firefox").exists():
        run(
            "micromamba",
            "create",
            "--quiet",
            "--yes",
            "--prefix",
            newest,
            "-c",
            "conda-forge",
            "firefox>=154",
        )
    for folder in (LINT, ROOT / "tests" / "libraries"):
        lock, installed = folder / "package-lock.json", folder / "node_modules" / ".package-lock.json"
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            run("npm", "ci", "--silent", cwd=folder)


def lint():
    run(PYTHON, "-m", "ruff", "check", cwd=ROOT)
    run(PYTHON, "-m", "ruff", "format", "--check", cwd=ROOT)
    run(PYTHON, "-m", "mypy", cwd=ROOT)
    run(PYTHON.with_name("lint-imports"), "--no-cache", cwd=ROOT)
    run("npm", "run", "--silent", "check", cwd=LINT)


def main():
    step, *arguments = sys.argv[1:] or ["all"]
    if step not in ("all", "lint", "test", "bench"):
        sys.exit(__doc__)
    set_up()
    if step in ("all", "lint"):
        lint()
    if step in ("all", "test"):
        run(
            PYTHON,
            "-m",
            "pytest",
            *(arguments or ["-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]),
            cwd=ROOT,
        )
    if step == "bench":
        run(PYTHON, "-u", "-m", "bench", *arguments, cwd=ROOT / "tests")


if __name__ == "__main__":
    main()
