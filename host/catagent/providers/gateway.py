"""The entry point for model requests. It sends each one to an HTTP provider or to the local engine."""

import contextlib
import time
from typing import TYPE_CHECKING

from msgspec.structs import replace

from catagent.errors import HostError
from catagent.providers.credentials import credentials_for
from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Response
from catagent.storage.models import Adjustments, ModelStore
from catagent.storage.secrets import Secrets
from catagent.util.aio import Lazy

if TYPE_CHECKING:
    from catagent.providers.http import HttpProvider
    from catagent.providers.local.engine import LocalEngine

REFRESH_SECONDS = 60


class Gateway:
    def __init__(self, models: ModelStore, secrets: Secrets) -> None:
        self._models = models
        self._secrets = secrets
        self._local = Lazy(_load_local)
        self._http = Lazy(_load_http)
        self._next_refresh: dict[str, float] = {}

    async def warm_up(self) -> None:
        """Load the HTTP libraries early, because that takes longer than the rest of start-up."""
        await self._http.get()

    def profile(self, model_id: str) -> Profile:
        return Profile(self._models.get(model_id))

    async def refresh_profile(self, profile: Profile) -> Profile:
        """Ask a self-hosted server for the model's details again, at most once in REFRESH_SECONDS.

        Some servers report the context window only after they have loaded the model.
        """
        model = profile.model
        if not (profile.self_hosted and model.url) or model.chosen.context_window:
            return profile
        if time.monotonic() < self._next_refresh.get(model.id, 0):
            # The stored details may be newer than the copy that the running turn has.
            return self.profile(model.id)
        self._next_refresh[model.id] = time.monotonic() + REFRESH_SECONDS
        http = await self._http.get()
        from catagent.providers.discovery import ModelServer

        with contextlib.suppress(HostError):
            facts = await ModelServer(
                http.client, profile, await credentials_for(model, self._secrets)
            ).facts()
            found, adjustments = facts.over(model.found), model.adjustments
            if found.context_window != model.found.context_window:
                adjustments = replace(adjustments, context_window=None)
            profile = Profile(replace(model, found=found, adjustments=adjustments))
            self._models.record(model, found=found, adjustments=adjustments)
        return profile

    async def ask(self, profile: Profile, request: Request, response: Response) -> None:
        try:
            if profile.vendor.wire == "local":
                await (await self._local.get()).ask(profile, request, response)
            else:
                http = await self._http.get()
                credentials = await credentials_for(profile.model, self._secrets)
                await http.ask(profile, credentials, request, response)
        except HostError as error:
            if error.code == "auth":
                self.record_outcome(profile, answered=False)
            raise
        self.record_outcome(profile, answered=True)

    def record_outcome(self, profile: Profile, *, answered: bool) -> None:
        """Record whether the model answered, for the set-up checklist. Only a change is written."""
        with contextlib.suppress(HostError):  # A full disk must not hide the request's own result.
            self._models.record(profile.model, answered=profile.model.fingerprint if answered else "")

    def remember(self, profile: Profile, adjustments: Adjustments) -> None:
        if adjustments != profile.model.adjustments:
            with contextlib.suppress(HostError):  # On a full disk, they are learned again.
                self._models.record(profile.model, adjustments=adjustments)

    async def close(self) -> None:
        if self._local.wanted:
            await (await self._local.get()).close()
        if self._http.wanted:
            await (await self._http.get()).close()


def _load_http() -> "HttpProvider":
    from catagent.providers.http import HttpProvider

    return HttpProvider()


def _load_local() -> "LocalEngine":
    from catagent.providers.local.engine import LocalEngine

    return LocalEngine()
