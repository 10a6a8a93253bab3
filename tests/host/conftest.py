from pathlib import Path
from unittest import mock

import pytest

from support.extension import Extension
from support.furnished import QuickHome, add_models, furnish
from support.home import CONVERSATION, Home
from support.host import Host
from support.script import Script

HERE = Path(__file__).parent

# `tests/run.py fast` leaves out the tests whose ids start like this, and those that need a keyring.
SLOW = (
    "backup/test_backups.py::test_a_damaged_backup",
    "cli/test_model.py::test_without_a_keyring",
    "faults/",
    "fuzz/",
    "mcp/test_socks.py",
    "providers/test_local.py",
    "setup/",
    "tasks/test_scheduler.py::test_two_hosts",
)


@pytest.hookimpl(tryfirst=True)  # The marks must be there before `-m` selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(HERE):
            name = f"{item.path.relative_to(HERE).as_posix()}::{item.name}"
            if name.startswith(SLOW) or "keyring" in item.fixturenames:
                item.add_marker(pytest.mark.slow)


@pytest.fixture
def home(request, tmp_path):
    """Slow tests run each command in a process of its own, as a user does."""
    return Home(tmp_path) if request.node.get_closest_marker("slow") else QuickHome(tmp_path)


@pytest.fixture
def script_id(home, provider):
    return furnish(home, provider, "--budget", "none", grants=[CONVERSATION])


@pytest.fixture
def start_host(home):
    hosts = []

    def start_host(kind=Host):
        hosts.append(kind(home))
        return hosts[-1]

    yield start_host
    for host in hosts:
        host.process.kill()
        host.process.wait()


@pytest.fixture
def port(script_id, start_host):
    """A script's port on a running host, with the conversation "c" made."""
    port = start_host().open(script_id)
    port.call("conversation.create", id="c")
    return port


@pytest.fixture
def start_extension(home, start_host):
    """Starts a host on the test's own `home`, for tests that restart it or change its models or environment."""

    def start_extension(**variables):
        with mock.patch.dict(home.env, variables):
            return start_host(Extension)

    return start_extension


@pytest.fixture(scope="session")
def _idle_extensions():
    idle = []
    yield idle
    for extension in idle:
        extension.close()


@pytest.fixture
def extension(_idle_extensions, provider, tmp_path_factory):
    """A running host that tests use one after another. It has the models of `add_models`."""
    if _idle_extensions:
        extension = _idle_extensions.pop()
    else:
        home = QuickHome(tmp_path_factory.mktemp("shared"))
        add_models(home, provider)
        extension = Extension(home)
        provider.visits.clear()
    yield extension
    try:
        extension.clean_up()
    except BaseException:
        extension.process.kill()  # The next test starts a new host.
        raise
    _idle_extensions.append(extension)


@pytest.fixture
def script(extension):
    """A trusted script with every CAT.agent grant and no budget."""
    return Script(extension, "main", "--trust", "--budget", "none")


@pytest.fixture
def untrusted(extension):
    """A script with every CAT.agent grant, which the user is asked about."""
    return Script(extension, "other")
