import asyncio

import pytest

from catagent.errors import HostError
from catagent.providers.credentials import Credentials
from catagent.providers.http import HttpProvider
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.storage.models import Model
from catagent.types.events import ignore
from catagent.types.history import History
from catagent.types.messages import Message


@pytest.fixture
def ask(provider):
    """Asks over real HTTP. Returns the response, and the error if there was one."""

    async def run(vendor, url, key):
        history = History(Message("user", "hi"))
        remote, response = HttpProvider(), Response(ignore)
        try:
            await remote.ask(
                Profile(Model("m", vendor, "name", url)), Credentials(key), Request("", history), response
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
