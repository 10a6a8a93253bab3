"""A failed request is explained without the HTTP library's own text."""

import asyncio

import pytest

from catagent.errors import HostError
from catagent.web.download import Web
from support.home import closed_port_url


def failure_of(url, **options):
    async def download():
        web = Web()
        try:
            await web.download(url, **options)
        finally:
            await web.close()

    with pytest.raises(HostError) as caught:
        asyncio.run(download())
    return caught.value.message


def test_network_failures_are_explained(provider, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    assert failure_of(closed_port_url()) == (
        "The request to 127.0.0.1 failed: no connection could be made. Check the URL and the network."
    )
    assert "the TLS handshake failed" in failure_of(provider.origin.replace("http:", "https:"))
    assert "invalid characters" in failure_of(provider.origin, headers={"x": "a\r\nb"})
