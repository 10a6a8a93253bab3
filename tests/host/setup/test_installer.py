"""install.py, run from a copy of the checkout, and the commands that it starts."""

import os
import shutil
import subprocess
import sys

import install
import pytest

from catagent.setup.launch import find_program
from support.browser import LOOPBACK_ONLY
from support.home import ROOT, linux_only
from support.provider import failure, text


@linux_only
@pytest.mark.browser
@pytest.mark.timeout(900)
def test_try_on_a_fresh_checkout_prints_a_real_answer_and_uninstall_undoes_it(home):
    checkout = home.folder / "check out é"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "tests", "__pycache__"))

    def run(*options):
        done = subprocess.run(
            [sys.executable, checkout / "install.py", *options], env=home.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    printed = run("--try")
    assert "only big enough to show that everything works" in printed
    assert "bee" in printed.partition("The userscript received:")[2].lower()
    assert home.json("model", "list") == home.json("script", "list") == []
    command = home.folder / ".local" / "bin" / "catagent"
    assert subprocess.check_output([command, "--version"]).startswith(b"catagent")

    assert "Installing" not in run()
    assert "Kept your data" in run("--uninstall")
    assert not any(
        map(os.path.lexists, [command, checkout / ".venv", *home.folder.rglob("catagent.host.json")])
    )
    assert (home.data / "catagent.db").exists()


@linux_only
@pytest.mark.browser
def test_try_uses_the_configured_model_and_reports_its_failure(home, provider):
    home.add_model("m", provider.url)
    provider.will(text("Bees ", "dance."), failure(401))
    assert home.run("try").stdout == "The userscript received:\nBees dance.\n"
    assert "Check the API key" in home.run("try", ok=False).stderr


def test_try_says_what_to_use_where_the_embedded_engine_is_not_available(home):
    without_engine = "import sys; sys.modules['mistralrs'] = None; from catagent.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", without_engine, "try"], env=home.env, capture_output=True)
    assert done.returncode == 1
    assert b"catagent model add ollama --provider ollama" in done.stderr


@linux_only
def test_without_root_a_missing_venv_module_names_the_package_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "ENVIRONMENT", tmp_path / ".venv")
    monkeypatch.setitem(sys.modules, "ensurepip", None)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(shutil, "which", lambda name: f"/usr/bin/{name}")
    with pytest.raises(SystemExit, match=r"sudo apt-get install .* python3\.\d+-venv$"):
        install.prepare_environment([])


def browser_program(home, script):
    program = home.folder / "browser"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o700)
    home.env["CATAGENT_BROWSER"] = str(program)


@linux_only
def test_browser_says_why_it_cannot_start(home):
    assert "Add --headless" in home.run("browser", ok=False).stderr
    browser_program(home, "echo No luck; exit 1")
    assert "No luck" in home.run("browser", "--headless", ok=False).stderr


@linux_only
@pytest.mark.browser
def test_a_browser_that_ignores_the_extension_flag_is_recognised(home):
    drop_flag = (
        'for flag; do shift; case "$flag" in --load-extension=*) ;; *) set -- "$@" "$flag";; esac; done'
    )
    browser_program(home, f'{drop_flag}\nexec {find_program()} "$@"')
    assert (
        "does not load an extension"
        in home.run("browser", "--headless", "--", LOOPBACK_ONLY, ok=False).stderr
    )
