"""Asks a server which models it has, and what they can do. Each kind of server has its own words for that."""

import asyncio
import contextlib
import json
import re
from typing import Any

import httpx

from catagent import limits
from catagent.errors import HostError
from catagent.net.transport import NETWORK_ERRORS
from catagent.providers.credentials import Credentials
from catagent.providers.errors import ProviderError, quote, refusal, unreachable
from catagent.providers.http import endpoint, headers_for
from catagent.providers.profile import Profile
from catagent.providers.wires import WIRES
from catagent.storage.models import Ability, Facts, Rates

MAX_PAGES = 20

# Anthropic, Gemini, vLLM, Groq, Mistral, OpenRouter.
_WINDOW_FIELDS = (
    "max_input_tokens",
    "inputTokenLimit",
    "max_model_len",
    "context_window",
    "max_context_length",
    "context_length",
)
_OUTPUT_FIELDS = ("max_tokens", "outputTokenLimit", "max_completion_tokens")
_ABILITY_FIELDS: dict[str, Ability] = {
    "capabilities.image_input.supported": "vision",
    "capabilities.pdf_input.supported": "pdf",
    "capabilities.thinking.supported": "reasoning",
    "capabilities.thinking.types.adaptive.supported": "adaptive-thinking",
    "capabilities.vision": "vision",
    "capabilities.function_calling": "tools",
    "thinking": "reasoning",
    "modalities.vision": "vision",
    "modalities.audio": "audio",
}
_ABILITY_LISTS: dict[str, dict[str, Ability]] = {
    "architecture.input_modalities": {"image": "vision", "file": "pdf", "audio": "audio"},
    "architecture.output_modalities": {"image": "image-output"},
    "supported_parameters": {"tools": "tools", "reasoning": "reasoning"},
}
_OLLAMA_ABILITIES: dict[str, Ability] = {"vision": "vision", "tools": "tools", "thinking": "reasoning"}


class ModelServer:
    def __init__(self, client: httpx.AsyncClient, profile: Profile, access: Credentials) -> None:
        self._client = client
        self._profile = profile
        self._access = access

    async def models(self) -> dict[str, Facts]:
        """Every model that it lists, by name."""
        url = endpoint(self._profile.model.url, WIRES[self._profile.vendor.wire].models_path)
        found = {}
        for _ in range(MAX_PAGES):
            page = await self._json(url)
            entries = page if isinstance(page, list) else _at(page, "data") or _at(page, "models")
            for entry in entries if isinstance(entries, list) else ():
                if name := _at(entry, "id") or _at(entry, "name"):
                    found[str(name).removeprefix("models/")] = _listed(entry)
            if token := _at(page, "nextPageToken"):
                url = url.copy_set_param("pageToken", token)
            elif _at(page, "has_more"):
                url = url.copy_set_param("after_id", _at(page, "last_id"))
            else:
                break
        return found

    async def facts(self, listed: dict[str, Facts] | None = None) -> Facts:
        """What it says about the profile's model."""
        listed = await self.models() if listed is None else listed
        facts = listed.get(self._profile.model.model.removeprefix("models/"), Facts())
        if self._profile.self_hosted:
            for ask in (self._ollama, self._llama_cpp, self._lm_studio):
                with contextlib.suppress(HostError):
                    if (own := await ask()) != Facts():
                        return own.over(facts)
        return facts

    # These give the window that the server really runs with, not the one that the model was trained for.

    async def _ollama(self) -> Facts:
        name = self._profile.model.model
        running = _at(await self._json(self._beside("/api/ps")), "models")
        if not isinstance(running, list):
            return Facts()  # Post nothing to a server that is not Ollama.
        shown = await self._json(self._beside("/api/show"), {"model": name})
        loaded = (
            _count(entry, "context_length")
            for entry in running
            if _at(entry, "name") in (name, f"{name}:latest")
        )
        configured = re.search(r"num_ctx\s+(\d+)", str(_at(shown, "parameters")))
        window = next(loaded, None) or (int(configured[1]) if configured else None)
        return Facts(window, abilities=_among(_at(shown, "capabilities"), _OLLAMA_ABILITIES))

    async def _llama_cpp(self) -> Facts:
        props = await self._json(self._beside("/props"))
        return Facts(_count(props, "default_generation_settings.n_ctx"), abilities=_listed(props).abilities)

    async def _lm_studio(self) -> Facts:
        for entry in _at(await self._json(self._beside("/api/v0/models")), "data") or ():
            if _at(entry, "id") == self._profile.model.model:
                return Facts(
                    _count(entry, "loaded_context_length"), abilities={"vision": entry.get("type") == "vlm"}
                )
        return Facts()

    def _beside(self, path: str) -> httpx.URL:
        return endpoint(self._profile.model.url.removesuffix("/v1"), path)

    async def _json(self, url: httpx.URL, body: object = None) -> Any:
        headers = headers_for(self._profile, self._access)
        try:
            async with asyncio.timeout(limits.DISCOVERY_SECONDS):
                answer = await self._client.request(
                    "POST" if body else "GET", url, headers=headers, json=body
                )
        except (*NETWORK_ERRORS, TimeoutError) as error:
            raise unreachable(url, error) from error
        text = self._access.redact(answer.text)
        if not answer.is_success:
            raise refusal(answer.status_code, answer.headers, text)
        try:
            return json.loads(answer.content)
        except (ValueError, RecursionError) as error:
            raise ProviderError(
                "api_error", f"The server gave no list of models. It sent: {quote(text)}"
            ) from error


def _at(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _count(entry: Any, *paths: str) -> int | None:
    return next((count for path in paths if type(count := _at(entry, path)) is int and count > 0), None)


def _among(names: Any, meanings: dict[str, Ability]) -> dict[Ability, bool]:
    return {ability: name in names for name, ability in meanings.items()} if isinstance(names, list) else {}


def _listed(entry: Any) -> Facts:
    abilities = {
        ability: said
        for path, ability in _ABILITY_FIELDS.items()
        if isinstance(said := _at(entry, path), bool)
    }
    for path, meanings in _ABILITY_LISTS.items():
        abilities |= _among(_at(entry, path), meanings)
    prices: tuple[Rates, ...] = ()
    with contextlib.suppress(
        TypeError, ValueError
    ):  # OpenRouter's, per token. A negative one means "it varies".
        sent, received = (float(_at(entry, f"pricing.{side}")) * 1e6 for side in ("prompt", "completion"))
        prices = (Rates(round(sent, 6), round(received, 6)),) if sent >= 0 else ()
    return Facts(_count(entry, *_WINDOW_FIELDS), _count(entry, *_OUTPUT_FIELDS), prices, abilities)
