"""Asks any model by its id."""

import asyncio
import os
from typing import TYPE_CHECKING

from catagent.errors import HostError
from catagent.providers.local.engine import Engine
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.storage.models import Model, ModelStore
from catagent.storage.secrets import Secrets
from catagent.threads import in_thread

if TYPE_CHECKING:
    from catagent.providers.remote import Remote


class Gateway:
    def __init__(self, models: ModelStore, secrets: Secrets) -> None:
        self._models = models
        self._secrets = secrets
        self._local = Engine()
        self._remote: asyncio.Future[Remote] | None = None

    async def warm_up(self) -> "Remote":
        """Load the HTTP stack, which takes longer than the rest of the host's start."""
        self._remote = self._remote or in_thread(_load_remote)
        return await asyncio.shield(self._remote)

    async def ask(self, model_id: str, request: Request, response: Response) -> None:
        model = self._models.get(model_id)
        if model.provider == "local":
            await self._local.ask(model, request, response)
        else:
            remote = await self.warm_up()
            await remote.ask(model, await self._key(model), request, response)

    async def close(self) -> None:
        if self._remote:
            await (await self._remote).close()

    async def _key(self, model: Model) -> str:
        if model.key_entry:
            key, place = await self._secrets.get(model.key_entry), "the OS keyring"
        elif model.key_variable:
            key, place = os.environ.get(model.key_variable, "").strip(), f"the host's ${model.key_variable}"
        else:
            return ""
        if not key or not is_sendable_key(key):
            raise HostError(
                "auth",
                f'There is no usable API key for "{model.id}" in {place}. Set it with `catagent model add`.',
            )
        return key


def is_sendable_key(key: str) -> bool:
    return key.isascii() and key.isprintable()


def _load_remote() -> "Remote":
    from catagent.providers.remote import Remote

    return Remote()
