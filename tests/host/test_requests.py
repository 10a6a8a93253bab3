"""Which cookies and which addresses the host's own requests may use."""

import asyncio
import socket

import pytest

from catagent.errors import HostError
from catagent.permissions.actor import Window
from catagent.web.cookies import Cookies
from catagent.web.download import Web, downloads_requested


class EchoingBrowser:
    async def get(self, shape, method, withheld, **more):
        return " ".join(withheld)


@pytest.mark.parametrize(
    ("source", "target", "withheld"),
    [
        ("https://login.shop.co.uk/", "https://www.shop.co.uk:8443/", ""),
        ("http://shop.test/", "https://shop.test/", ""),
        ("https://shop.test/", "http://shop.test/", "strict"),
        ("https://shop.co.uk/", "https://bank.co.uk/", "strict"),
        ("https://ann.github.io/", "https://bob.github.io/", "strict"),
        ("http://10.0.0.1/", "http://11.0.0.1/", "strict"),
    ],
)
def test_a_site_is_a_registered_domain(source, target, withheld):
    async def follow():
        cookies = Cookies(EchoingBrowser(), Window())
        await cookies.redirected(source, target, "GET")
        return await cookies.header(target)

    assert asyncio.run(follow()) == withheld


@pytest.mark.parametrize("host", ["127.0.0.1", "scripts.test"])
def test_a_private_address_is_requested_only_if_the_user_chose_it(monkeypatch, provider, host):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *more, **named: resolve("127.0.0.1", *more, **named))
    monkeypatch.setenv("no_proxy", "*")

    async def download(by_user):
        web = Web()
        try:
            with downloads_requested(by_user=by_user):
                await web.download(provider.origin.replace("127.0.0.1", host) + "/a.user.js")
        finally:
            await web.close()

    with pytest.raises(HostError, match="private address"):
        asyncio.run(download(by_user=False))
    assert provider.visits == []
    asyncio.run(download(by_user=True))
    assert len(provider.visits) == 1
