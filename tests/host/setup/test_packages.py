"""The wheel, and the extension's packages."""

import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from catagent.setup.bundled import EXTENSION
from support.home import ROOT, linux_only
from support.provider import text


def test_the_packages_hold_the_same_files_and_a_manifest_for_each(home):
    home.run("package", home.folder / "out")
    sources = {file.relative_to(EXTENSION).as_posix() for file in EXTENSION.rglob("*") if file.is_file()}
    chromium, firefox = map(zipfile.ZipFile, sorted((home.folder / "out").iterdir()))
    assert set(chromium.namelist()) == set(firefox.namelist()) == sources
    assert "key" not in json.loads(chromium.read("manifest.json"))
    assert "debugger" not in json.loads(firefox.read("manifest.json"))["permissions"]


@linux_only
def test_an_extension_id_from_a_store_stays_allowed(home):
    (home.folder / ".config/chromium").mkdir(parents=True)
    (home.folder / ".config/chromium/Local State").touch()
    home.run("install", "--extension-id", "a" * 32)
    home.run("install")
    manifest = json.loads(
        (home.folder / ".config/chromium/NativeMessagingHosts/catagent.host.json").read_text()
    )
    assert manifest["allowed_origins"][1:] == [f"chrome-extension://{'a' * 32}/"]


@linux_only
@pytest.mark.browser
@pytest.mark.timeout(300)
def test_installed_from_git_it_works_outside_the_checkout_and_survives_an_upgrade(home, provider):
    source, environment = home.folder / "source", home.folder / "my tööls"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    # Reuse this run's dependencies. The test of a fresh checkout covers installing them.
    (next(environment.glob("lib/*/site-packages")) / "others.pth").write_text(sysconfig.get_path("purelib"))

    def run(*command):
        done = subprocess.run(command, env=home.env, cwd=home.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def release(version):
        (source / "host/catagent/__init__.py").write_text(f'__version__ = "{version}"\n')
        for step in ("init", "add -A", "commit -m release"):
            run("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@localhost", *step.split())
        pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
        run(*pip, "install", "--no-deps", "--upgrade", f"git+{source.as_uri()}")

    catagent = environment / "bin" / "catagent"
    release("0.1.0")
    assert str(environment) in run(catagent, "install")
    home.add_model("m", provider.url)
    release("0.1.1")
    shutil.rmtree(source)
    assert "Version 0.1.1 starts and answers" in run(catagent, "doctor")
    provider.will(text("From the wheel."))
    assert "From the wheel." in run(catagent, "try")
