import random
import socket
import sys

import pytest
from hypothesis import HealthCheck, settings

from support.home import ROOT, Home
from support.keyring import gnome_keyring
from support.provider import Provider


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="the long form of the fault and fuzz tests")
    parser.addoption(
        "--windows", action="store_true", help="also tests/windows, which uses the real registry"
    )
    parser.addoption("--seed", type=int, default=0, help="for the moments and places of faults")


def pytest_configure(config):
    thorough = config.getoption("--thorough")
    settings.register_profile(
        "ours",
        max_examples=10_000 if thorough else 150,
        derandomize=not thorough,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("ours")


def pytest_ignore_collect(collection_path, config):
    if collection_path == ROOT / "tests" / "windows" and not config.getoption("--windows"):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    for item in items if config.getoption("--thorough") else ():
        item.add_marker(pytest.mark.timeout(1800), append=False)


@pytest.fixture(scope="session", autouse=True)
def _no_real_searches():
    """Send the keyless search engines to a proxy that refuses every connection, in child processes too."""
    with socket.socket() as refusing, pytest.MonkeyPatch.context() as patch:
        refusing.bind(("127.0.0.1", 0))
        patch.setenv("DDGS_PROXY", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        yield


@pytest.fixture
def chance(request):
    return random.Random(f"{request.config.getoption('--seed')} {request.node.name}")


@pytest.fixture
def times(request):
    """Chooses between a quick and a thorough count."""
    return lambda quick, thorough: thorough if request.config.getoption("--thorough") else quick


@pytest.fixture(scope="session")
def _provider():
    provider = Provider()
    yield provider
    provider.close()


@pytest.fixture
def provider(_provider):
    _provider.reset()
    return _provider


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def keyring(home):
    if sys.platform != "linux":
        pytest.skip("It needs a private gnome-keyring, and the user's own keyring must stay untouched")
    with gnome_keyring(home) as running:
        yield running
