"""A real gnome-keyring on a session bus of its own."""

import subprocess
import sys
from contextlib import contextmanager

from support.home import eventually

LIST = """
import secretstorage
for item in secretstorage.get_default_collection(secretstorage.dbus_init()).get_all_items():
    print(item.get_secret().decode())
"""
LOCK = "import secretstorage; secretstorage.get_default_collection(secretstorage.dbus_init()).lock()"
# The standard session bus would start a second keyring, or a prompt, by itself.
BUS = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen><policy context="default">
<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>"""


class Keyring:
    def __init__(self, env):
        self._env = env

    def _run(self, code):
        return subprocess.run([sys.executable, "-c", code], env=self._env, capture_output=True, text=True)

    def answers(self):
        return self._run(LIST).returncode == 0

    def secrets(self):
        done = self._run(LIST)
        done.check_returncode()
        return done.stdout.split()

    def lock(self):
        self._run(LOCK).check_returncode()


@contextmanager
def gnome_keyring(home):
    config = home.folder / "bus.conf"
    config.write_text(BUS)
    runtime = home.folder / "run"
    runtime.mkdir(mode=0o700)
    quiet = {"stderr": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["dbus-daemon", f"--config-file={config}", "--print-address"], **quiet) as bus:
        home.env["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
        command = ["gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"]
        env = {**home.env, "XDG_RUNTIME_DIR": str(runtime)}
        with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, **quiet) as daemon:
            try:
                daemon.stdin.write("the test's password")
                daemon.stdin.close()
                keyring = Keyring(home.env)
                eventually(keyring.answers)
                yield keyring
            finally:
                daemon.kill()
                bus.kill()
