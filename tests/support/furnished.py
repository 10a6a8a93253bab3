"""Prepares data folders quickly. Starting Python costs far more than most commands do."""

import os
import subprocess
from unittest import mock

from click.testing import CliRunner
from keyring.backends import fail

from catagent.cli.main import main
from catagent.log import logger
from support.home import ALL_GRANTS, Home, closed_port_url, userscript
from support.wires import ANSWERS


class QuickHome(Home):
    """Runs the real commands inside the test's own process.

    Once a test has changed `env` or `prefix`, as the `keyring` fixture does, its commands get a process of their
    own again, because libraries read their settings only once.
    """

    def __init__(self, folder):
        super().__init__(folder)
        self._unchanged_env = dict(self.env)

    def run(self, *arguments, stdin="", ok=True):
        if self.prefix or self.env != self._unchanged_env:
            return super().run(*arguments, stdin=stdin, ok=ok)
        umask = os.umask(0o022)
        try:
            with (
                mock.patch.dict(os.environ, self.env, clear=True),
                # Forget any keyring that this process has found, since it could be the user's own.
                mock.patch("keyring.core._keyring_backend", fail.Keyring()),
                mock.patch.object(logger, "handlers", []) as handlers,
            ):
                words = [*map(str, arguments)]
                result = CliRunner().invoke(main, words, stdin, catch_exceptions=False, prog_name="catagent")
        finally:
            os.umask(umask)
        for handler in handlers:
            handler.close()
        assert (result.exit_code == 0) == ok, result.output
        return subprocess.CompletedProcess(words, result.exit_code, result.stdout, result.stderr)


def furnish(home, provider, *flags, grants=ALL_GRANTS):
    """Add the model "m" and the script "test", and return the script's id."""
    quick = QuickHome(home.folder)
    quick.add_model("m", provider.url)
    return quick.add_script("test", userscript("test", grants=grants), *flags)


def add_models(home, provider):
    """The default model is "first". Each wire format has a model of its name, which takes all kinds of file."""
    home.add_model("first", provider.url)
    home.add_model("second", provider.url)
    home.add_model("down", closed_port_url())
    for wire in ANSWERS:
        abilities = [word for ability in ("vision", "pdf", "audio") for word in ("--can", ability)]
        home.add_model(wire, provider.origin, "--provider", wire, "--price", "1000/2000", *abilities)
    home.add_model("small", provider.url, "--context-window", "1000")
