"""Registration on all three systems. tests/windows checks the real registry."""

import base64
import hashlib
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from catagent.setup.browsers import known_browsers
from catagent.setup.bundled import EXTENSION, EXTENSION_ID
from catagent.setup.registration import HostRegistration
from support.home import ROOT, closed_port_url, linux_only


def mark_used(folder):
    folder.mkdir(parents=True)
    for name in ("Local State", "profiles.ini"):
        (folder / name).touch()


def locations_of(system, name):
    (browser,) = (browser for browser in known_browsers(system) if browser.name == name)
    assert browser.installed
    return browser.manifest_locations


def test_the_host_manifest_allows_the_id_that_the_extensions_key_gives():
    key = base64.b64decode(json.loads((EXTENSION / "manifest.json").read_bytes())["key"])
    assert (
        "".join(chr(ord("a") + int(digit, 16)) for digit in hashlib.sha256(key).hexdigest()[:32])
        == EXTENSION_ID
    )


@linux_only
def test_install_registers_every_browser_found_and_uninstall_keeps_data(home, provider):
    home.env |= {"PATH": "", "CATAGENT_HOME": str(home.folder / "it's $odd é")}
    for name in ("microsoft-edge", "BraveSoftware/Brave-Browser"):
        mark_used(home.folder / ".config" / name)
    printed = home.run("install").stdout
    assert home.run("install").stdout == printed
    manifests = list(home.folder.rglob("NativeMessagingHosts/*"))
    assert len(manifests) == 2
    assert all(f"Wrote {manifest}" in printed for manifest in manifests)
    assert "Load unpacked" in printed

    launcher = json.loads(manifests[0].read_bytes())["path"]
    assert b'"hello"' in subprocess.run([launcher], env={}, input=b"", capture_output=True, check=True).stdout
    assert "started" in Path(launcher).with_name("host.log").read_text()

    home.add_model("m", provider.url)
    home.run("uninstall")
    assert not any(path.exists() for path in [*manifests, Path(launcher)])
    assert len(home.json("model", "list")) == 1


@linux_only
@pytest.mark.parametrize("profiles", [[], [".config/librewolf/librewolf", ".config/mozilla/firefox"]])
def test_install_creates_no_folder_that_would_hide_a_browsers_profiles(home, profiles):
    home.env["PATH"] = str(programs := home.folder / "bin")
    programs.mkdir()
    for name in () if profiles else ("librewolf", "firefox"):
        (programs / name).touch(0o700)
    for folder in profiles:
        mark_used(home.folder / folder)
    assert "Next steps in Firefox, LibreWolf" in home.run("install").stdout
    assert [file.relative_to(home.folder).as_posix() for file in home.folder.rglob("catagent.host.json")] == [
        ".mozilla/native-messaging-hosts/catagent.host.json"
    ]
    assert not any((home.folder / old).exists() for old in (".librewolf", ".mozilla/firefox"))


@linux_only
def test_an_older_librewolf_gets_the_manifest_in_the_folder_that_it_already_has(home):
    mark_used(home.folder / ".librewolf")
    home.run("install")
    assert (home.folder / ".librewolf/native-messaging-hosts/catagent.host.json").exists()
    home.run("uninstall")
    assert not any(home.folder.rglob("catagent.host.json"))


@linux_only
def test_install_warns_about_snap_and_flatpak_browsers(home):
    home.env["PATH"] = ""
    for folder in ("snap/firefox", ".var/app/com.google.Chrome"):
        (home.folder / folder).mkdir(parents=True)
    printed = home.run("install").stdout
    assert "Warning: Firefox: A Snap build" in printed
    assert "Warning: Chrome: A Flatpak build" in printed


def test_purge_deletes_our_data_and_keys_and_nothing_else(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="hunter2")
    home.run("chat", "hi")
    home.run("mcp", "add", "s", "--url", closed_port_url(), "--key-stdin", stdin="hunter3")
    home.run("skill", "add", ROOT / "examples" / "skills" / "github-issues")
    home.run("skill", "config", "github-issues", "--secret", "TOKEN", stdin="hunter4")
    home.run("install")
    (home.data / "thesis.txt").touch()
    home.run("uninstall", "--purge")
    assert [file.name for file in home.data.iterdir()] == ["thesis.txt"]
    assert keyring.secrets() == []


def test_purge_stops_if_the_keyring_is_locked(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="hunter2")
    keyring.lock()
    assert "keys could not be deleted" in home.run("uninstall", "--purge", ok=False).stderr
    assert (home.data / "catagent.db").exists()


def test_a_purge_that_stopped_deletes_the_keys_when_it_is_repeated(home, keyring, provider):
    home.add_model("m", provider.url, "--key-stdin", stdin="hunter2")
    home.env["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
    home.run("uninstall", "--purge", ok=False)
    assert keyring.secrets() == ["hunter2"]
    del home.env["PYTHON_KEYRING_BACKEND"]
    home.run("uninstall", "--purge")
    assert (keyring.secrets(), home.data.exists()) == ([], False)


def test_macos_uses_application_support(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    support = tmp_path / "Library" / "Application Support"
    mark_used(support / "BraveSoftware" / "Brave-Browser")
    mark_used(support / "Firefox")
    HostRegistration(tmp_path, "darwin").add(
        locations_of("darwin", "Brave") + locations_of("darwin", "Firefox")
    )
    assert sorted(file.relative_to(support).as_posix() for file in support.rglob("*.json")) == [
        "BraveSoftware/Brave-Browser/NativeMessagingHosts/catagent.host.json",
        "Google/Chrome/NativeMessagingHosts/catagent.host.json",
        "Mozilla/NativeMessagingHosts/catagent.host.json",
    ]


@pytest.fixture
def registry(monkeypatch):
    """Stands in for the Windows registry."""
    keys = {}
    winreg = SimpleNamespace(
        HKEY_CURRENT_USER="HKCU",
        REG_SZ=1,
        SetValue=lambda root, key, kind, value: keys.update({f"{root}\\{key}": value}),
        QueryValue=lambda root, key: keys[f"{root}\\{key}"],
        DeleteKey=lambda root, key: keys.pop(f"{root}\\{key}"),
    )
    monkeypatch.setitem(sys.modules, "winreg", winreg)
    return keys


def test_windows_uses_the_users_registry_and_a_batch_file(tmp_path, monkeypatch, registry):
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    mark_used(tmp_path / "Microsoft" / "Edge" / "User Data")
    data = tmp_path / "data é"
    monkeypatch.setattr(sys, "executable", "C:\\100% é\\python.exe")
    registration = HostRegistration(data, "win32")
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    mark_used(tmp_path / "AppData" / "Roaming" / "Mozilla" / "Firefox")
    locations = locations_of("win32", "Edge") + locations_of("win32", "Firefox")
    registration.add(locations)
    assert "allowed_extensions" in registration.find_manifest(locations[1]).read_text()
    assert len(registry) == 2
    manifest = Path(registry["HKCU\\Software\\Microsoft\\Edge\\NativeMessagingHosts\\catagent.host"])
    launcher = Path(json.loads(manifest.read_bytes())["path"])
    assert launcher.suffix == ".bat"
    assert launcher.read_bytes().startswith(b"@echo off\r\n")
    assert "100%% é" in launcher.read_text("utf-8")
    registration.remove(locations)
    assert (registry, list(data.iterdir())) == ({}, [])
