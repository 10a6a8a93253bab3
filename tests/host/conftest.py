import pytest

from support.home import userscript
from support.host import Host


@pytest.fixture
def script_id(home, provider):
    home.add_model("m", provider.url)
    return home.add_script("test", userscript("test"), "--budget", "none")


@pytest.fixture
def start_host(home):
    hosts = []

    def start_host():
        hosts.append(Host(home))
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
