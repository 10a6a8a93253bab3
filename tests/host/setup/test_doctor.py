"""`catagent doctor` names each way in which an installation can be broken."""

import json
import subprocess
import sys

import pytest

from support.home import CATAGENT, closed_port_url, linux_only
from support.provider import failure

pytestmark = linux_only


@pytest.fixture
def installed(home):
    """Chromium and Firefox have been used here, and no other browser is on PATH."""
    home.env["PATH"] = ""
    for folder, marker_file in ((".config/chromium", "Local State"), (".mozilla/firefox", "profiles.ini")):
        (home.folder / folder).mkdir(parents=True)
        (home.folder / folder / marker_file).touch()
    home.run("install")
    home.launcher = home.data / "catagent-host"
    home.manifests = list(home.folder.rglob("catagent.host.json"))
    return home


def run_doctor(home):
    done = subprocess.run([*CATAGENT, "doctor", "--json"], env=home.env, capture_output=True)
    report = json.loads(done.stdout)
    assert (done.returncode == 0) == report["reachable"]
    assert all(finding["remedy"] for finding in report["findings"] if not finding["ok"])
    return report["reachable"], "\n".join(
        f"{f['subject']}: {f['detail']} {f['remedy']}" for f in report["findings"] if not f["ok"]
    )


def in_manifests(**changes):
    return lambda home: [
        file.write_text(json.dumps(json.loads(file.read_text()) | changes)) for file in home.manifests
    ]


def in_launcher(old, new):
    return lambda home: home.launcher.write_text(home.launcher.read_text().replace(old, new))


def running(code):
    return in_launcher("-m catagent.native", f"-c '{code}; import catagent.native as n; n.main()'")


FATAL = {
    "not registered": lambda home: [file.unlink() for file in home.manifests],
    "is damaged": lambda home: [file.write_text("{") for file in home.manifests],
    "does not allow the extension's id": in_manifests(
        allowed_origins=["chrome-extension://other/"], allowed_extensions=[]
    ),
    "is missing": lambda home: home.launcher.unlink(),
    "not executable": lambda home: home.launcher.chmod(0o600),
    "moved or removed": in_launcher(sys.executable, "/no/python"),
    "cannot find catagent's packages": in_launcher(" -I ", " -I -S "),
    "start version 0.0.1": running('import catagent; catagent.__version__ = "0.0.1"'),
    "writes to the host's standard output": in_launcher("exec ", "echo Welcome; exec "),
    "exits at startup (RuntimeError: Boom)": running('raise RuntimeError("Boom")'),
    "Cannot use catagent.db": lambda home: (home.data / "catagent.db").write_text("Not a database" * 20),
}


@pytest.mark.parametrize("cause", FATAL)
def test_doctor_names_what_stops_every_browser_from_reaching_the_host(installed, cause):
    FATAL[cause](installed)
    reachable, problems = run_doctor(installed)
    assert (reachable, cause in problems) == (False, True), problems


def test_a_working_installation_has_no_problems(keyring, installed, provider):
    installed.add_model("m", provider.url, "--key-stdin", stdin="doctor-secret")
    provider.pages["/v1/models"] = failure(404)
    assert run_doctor(installed) == (True, "")
    assert "ok       Keyring" in installed.run("doctor").stdout
    keyring.lock()
    assert "Keyring: API keys cannot" in run_doctor(installed)[1]


def test_minor_problems_are_checked_in_the_environment_of_the_host(installed, provider):
    installed.env["SHELL_ONLY"] = "key"
    installed.add_model("variable", provider.url, "--key-env", "SHELL_ONLY")
    installed.add_model("down", closed_port_url())
    installed.add_model("refused", provider.url)
    provider.pages["/v1/models"] = failure(401)
    for folder in ("snap/firefox", ".var/app/com.google.Chrome"):
        (installed.folder / folder).mkdir(parents=True)
    installed.env["CATAGENT_HOME"] += " 2"
    reachable, problems = run_doctor(installed)
    causes = [
        "Firefox: A Snap build",
        "Chrome: A Flatpak build",
        "No OS keyring",
        "Browsers use",
        "shell's variables",
        "not running",
        "Check the API key",
    ]
    assert (reachable, [cause for cause in causes if cause not in problems]) == (True, []), problems
