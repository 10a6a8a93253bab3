"""pyproject.toml, the lock file, and whether each system can install them without a compiler."""

import ast
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from install import LOCK_FILE

from catagent import __version__
from catagent.setup.bundled import EXTENSION
from support import lock_file
from support.home import ROOT

SYSTEMS = [
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "aarch64-manylinux_2_28",
    "x86_64-manylinux_2_28",
]


def package_name(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def run(*command):
    env = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = set(map(package_name, project["dependencies"] + project["optional-dependencies"]["local"]))
    modules = set()
    for file in (ROOT / "host").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    packages = importlib.metadata.packages_distributions()
    assert {
        module
        for module in modules - sys.stdlib_module_names - {"catagent"}
        if declared.isdisjoint(map(package_name, packages.get(module, [module])))
    } == set()


def test_the_extension_has_the_version_of_the_host():
    assert f'"version": "{__version__}"' in (EXTENSION / "manifest.json").read_text("utf-8")


def test_the_lock_file_holds_only_pinned_versions():
    lines = [line for line in LOCK_FILE.read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if not re.fullmatch(r"[\w-]+==[\w.]+( ; [^/\\]+)?", line)] == []


@pytest.mark.slow
def test_the_lock_file_matches_pyproject(tmp_path):
    fresh = shutil.copy(LOCK_FILE, tmp_path)
    run(*lock_file.command(sys.executable, fresh))
    assert (tmp_path / LOCK_FILE.name).read_text() == LOCK_FILE.read_text(), "Run `python3 tests/run.py lock`"


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11", "3.14"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_locked_versions_have_wheels(system, python):
    chosen = run(
        *(sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--all-extras"),
        *("--constraint", LOCK_FILE.name, "--only-binary", ":all:"),
        *("--python-platform", system, "--python-version", python),
    )
    assert ("mistralrs==" in chosen) == (system != "x86_64-apple-darwin")
