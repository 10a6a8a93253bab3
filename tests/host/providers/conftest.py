import asyncio

import pytest

from catagent.errors import HostError
from catagent.events import ignore
from catagent.history import History
from catagent.messages import Message
from catagent.providers.access import Access
from catagent.providers.profile import Profile
from catagent.providers.remote import Remote
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.storage.models import Model


@pytest.fixture
def ask(provider):
    """Asks over real HTTP. Returns the response, and the error if there was one."""

    async def run(vendor, url, key):
        history = History(Message("user", "hi"))
        remote, response = Remote(), Response(ignore)
        try:
            await remote.ask(
                Profile(Model("m", vendor, "name", url)), Access(key), Request("", history), response
            )
        except HostError as error:
            return response, error
        finally:
            await remote.close()
        return response, None

    def ask(*answers, vendor="openai", url=provider.url, key=""):
        provider.will(*answers)
        return asyncio.run(run(vendor, url, key))

    return ask
