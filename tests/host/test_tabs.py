import asyncio
import socket

import pytest

from catagent.browser.tabs import TabAccess, Tabs
from catagent.errors import HostError
from catagent.permissions.actor import Actor


class Refusing:
    """The user has allowed all sites, and nothing else."""

    async def require_site(self, *_):
        pass

    async def require(self, actor, question):
        if question.kind != "site":
            raise HostError("permission_denied", question.action)


class Locating:
    async def get(self, shape, method, url, **more):
        if method != "tabs.locate":
            raise HostError("cancelled", "opened")
        return shape(url, url)


@pytest.mark.parametrize(("address", "outcome"), [("127.0.0.1", "private network"), ("198.18.0.1", "opened")])
def test_a_name_that_resolves_privately_is_not_opened_unasked(monkeypatch, address, outcome):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(0, 0, 0, "", (address, 0))])
    with pytest.raises(HostError, match=outcome):
        asyncio.run(Tabs(Locating(), Refusing()).navigate(TabAccess(Actor()), "http://shop.test", None, None))
