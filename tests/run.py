#!/usr/bin/env python3
"""Installs what the checks need, then runs them.

python3 tests/run.py                 linters, type checkers and all tests
python3 tests/run.py fast [ARGS]     the tests that need no browser and are not marked slow
python3 tests/run.py lint            linters and type checkers
python3 tests/run.py host [ARGS]     all tests that need no browser
python3 tests/run.py test [ARGS]     pytest, given ARGS
python3 tests/run.py windows [ARGS]  the Windows checks; on Linux they run under Wine
python3 tests/run.py bench [ARGS]    the benchmarks
python3 tests/run.py lock [ARGS]     update requirements.lock; ARGS go to `uv pip compile`
"""

import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import install
from install import PYTHON, ROOT, run

from support import lock_file, wine

LINT = ROOT / "tests" / "lint"
LIBRARIES = ROOT / "tests" / "libraries"
LINUX = sys.platform == "linux"
PARALLEL = ["-n", "2", "--dist", "loadfile", "--no-loadscope-reorder"]

# Each program, and the Debian package that has it.
NODE = {"node": "nodejs", "npm": "npm"}
KEYRING = {"dbus-daemon": "dbus", "gnome-keyring-daemon": "gnome-keyring"} if LINUX else {}


def need_programs(programs):
    install.need_system_packages([package for name, package in programs.items() if not shutil.which(name)])


def npm(*arguments, cwd):
    run(shutil.which("npm"), "--silent", *arguments, cwd=cwd)  # On Windows its file is npm.cmd.


def need_node_modules(folder):
    lock, installed = folder / "package-lock.json", folder / "node_modules" / ".package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
        npm("ci", cwd=folder)


def prepare_tests(*, browsers):
    need_programs(NODE | KEYRING)
    need_node_modules(LIBRARIES)
    if browsers and LINUX:
        need_programs({"firefox-esr": "firefox-esr"})
        install.need_system_packages(install.missing_browser())
        # SkillScripts need a newer Firefox than Debian's. Without it, their Firefox tests are skipped.
        newest = install.ENVIRONMENT / "firefox"
        if shutil.which("micromamba") and not (newest / "bin" / "firefox").exists():
            run("micromamba", "create", "-q", "-y", "--prefix", newest, "-c", "conda-forge", "firefox>=154")


def pytest(*arguments):
    run(PYTHON, "-m", "pytest", *arguments, cwd=ROOT)


def node_tests():
    if files := sorted((ROOT / "tests" / "extension").glob("*.test.mjs")):
        run("node", "--test", *files, cwd=ROOT)


def lint():
    need_programs(NODE)
    need_node_modules(LINT)
    run(PYTHON, "-m", "ruff", "check", cwd=ROOT)
    run(PYTHON, "-m", "ruff", "format", "--check", cwd=ROOT)
    run(PYTHON, "-m", "mypy", cwd=ROOT)
    run(PYTHON.with_name("lint-imports"), "--no-cache", cwd=ROOT)
    run(PYTHON, "tests/protocol_types.py", "--check", cwd=ROOT)
    npm("run", "check", cwd=LINT)


def without_browser(markers, *arguments):
    prepare_tests(browsers=False)
    node_tests()
    pytest("-n", "2", "--ignore", "tests/browser", "-m", markers, *arguments)


def test(*arguments):
    prepare_tests(browsers=True)
    if not arguments:
        node_tests()
    pytest(*(arguments or PARALLEL))


def windows(*arguments):
    arguments = ("--windows", *(arguments or ["tests/windows"]))
    if install.WINDOWS:
        pytest(*arguments)
    else:
        need_programs(wine.PROGRAMS)
        sys.exit(wine.python("-m", "pytest", *arguments))


def bench(*arguments):
    prepare_tests(browsers=True)
    run(PYTHON, "-u", "-m", "bench", *arguments, cwd=ROOT / "tests")


STEPS = {
    "all": lambda: (lint(), test()),
    "fast": lambda *arguments: without_browser("not browser and not slow", *arguments),
    "lint": lint,
    "host": lambda *arguments: without_browser("not browser", *arguments),
    "test": test,
    "windows": windows,
    "bench": bench,
    "lock": lambda *arguments: run(*lock_file.command(PYTHON, install.LOCK_FILE), *arguments, cwd=ROOT),
}


def main():
    step, *arguments = sys.argv[1:] or ["all"]
    if step not in STEPS or (arguments and step in ("all", "lint")):
        sys.exit(__doc__)
    # A lock file that contradicts pyproject.toml cannot be installed, and `lock` is what repairs it.
    if step != "lock" or not install.succeeds("import uv"):
        install.prepare_environment(["local", "test"])
    STEPS[step](*arguments)


if __name__ == "__main__":
    main()
