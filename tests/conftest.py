import pytest

from support.home import Home
from support.keyring import gnome_keyring
from support.provider import Provider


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
    with gnome_keyring(home) as running:
        yield running
