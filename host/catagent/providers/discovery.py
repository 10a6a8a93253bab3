"""Asks a server which models it has and what they can do. Each vendor uses different field names."""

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
from catagent.providers.errors import ProviderError, http_error, quote
from catagent.providers.http import endpoint, headers_for
from catagent.providers.network_errors import connection_error
from catagent.providers.profile import Profile
from catagent.providers.wires import WIRES
from catagent.storage.models import Ability, Facts, Rates

MAX_PAGES = 20

# The context window's field name at Anthropic, Gemini, vLLM, Groq, Mistral and OpenRouter, in that order.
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
    def __init__(self, client: httpx.AsyncClient, profile: Profile, credentials: Credentials) -> None:
        self._client = client
        self._profile = profile
        self._credentials = credentials

    async def models(self) -> dict[str, Facts]:
        """Return every model that the server lists, by name."""
        url = endpoint(self._profile.model.url, WIRES[self._profile.vendor.wire].models_path)
        found = {}
        for _ in range(MAX_PAGES):
            page = await self._request_json(url)
            entries = page if isinstance(page, list) else _get_path(page, "data") or _get_path(page, "models")
            for entry in entries if isinstance(entries, list) else ():
                if name := _get_path(entry, "id") or _get_path(entry, "name"):
                    found[str(name).removeprefix("models/")] = _parse_facts(entry)
            if token := _get_path(page, "nextPageToken"):
                url = url.copy_set_param("pageToken", token)
            elif _get_path(page, "has_more"):
                url = url.copy_set_param("after_id", _get_path(page, "last_id"))
            else:
                break
        return found

    async def facts(self, listed: dict[str, Facts] | None = None) -> Facts:
        """Return what the server reports about the profile's model. Pass `listed` to reuse a model list."""
        listed = await self.models() if listed is None else listed
        facts = listed.get(self._profile.model.model.removeprefix("models/"), Facts())
        if self._profile.self_hosted:
            for probe in (self._ollama, self._llama_cpp, self._lm_studio):
                with contextlib.suppress(HostError):
                    if (reported := await probe()) != Facts():
                        return reported.over(facts)
        return facts

    # The next three methods use each server's own API. It reports the context window that the server actually
    # runs with, which is often smaller than the one that the model was trained for.

    async def _ollama(self) -> Facts:
        name = self._profile.model.model
        running = _get_path(await self._request_json(self._native_api_url("/api/ps")), "models")
        if not isinstance(running, list):
            return Facts()  # This is not Ollama, so do not send it the POST request below.
        details = await self._request_json(self._native_api_url("/api/show"), {"model": name})
        loaded = (
            _positive_int(entry, "context_length")
            for entry in running
            if _get_path(entry, "name") in (name, f"{name}:latest")
        )
        configured = re.search(r"num_ctx\s+(\d+)", str(_get_path(details, "parameters")))
        window = next(loaded, None) or (int(configured[1]) if configured else None)
        return Facts(
            window, abilities=_abilities_from_list(_get_path(details, "capabilities"), _OLLAMA_ABILITIES)
        )

    async def _llama_cpp(self) -> Facts:
        props = await self._request_json(self._native_api_url("/props"))
        return Facts(
            _positive_int(props, "default_generation_settings.n_ctx"), abilities=_parse_facts(props).abilities
        )

    async def _lm_studio(self) -> Facts:
        for entry in (
            _get_path(await self._request_json(self._native_api_url("/api/v0/models")), "data") or ()
        ):
            if _get_path(entry, "id") == self._profile.model.model:
                return Facts(
                    _positive_int(entry, "loaded_context_length"),
                    abilities={"vision": entry.get("type") == "vlm"},
                )
        return Facts()

    def _native_api_url(self, path: str) -> httpx.URL:
        return endpoint(self._profile.model.url.removesuffix("/v1"), path)

    async def _request_json(self, url: httpx.URL, body: object = None) -> Any:
        headers = headers_for(self._profile, self._credentials)
        try:
            async with asyncio.timeout(limits.DISCOVERY_SECONDS):
                response = await self._client.request(
                    "POST" if body else "GET", url, headers=headers, json=body
                )
        except (*NETWORK_ERRORS, TimeoutError) as error:
            raise connection_error(url, error) from error
        text = self._credentials.redact(response.text)
        if not response.is_success:
            raise http_error(response.status_code, response.headers, text)
        try:
            return json.loads(response.content)
        except (ValueError, RecursionError) as error:
            raise ProviderError(
                "api_error", f"The server did not return a list of models. It sent: {quote(text)}"
            ) from error


def _get_path(value: Any, path: str) -> Any:
    """Look up a dotted path such as "a.b" in parsed JSON. Return None if any part of it is missing."""
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _positive_int(entry: Any, *paths: str) -> int | None:
    return next((count for path in paths if type(count := _get_path(entry, path)) is int and count > 0), None)


def _abilities_from_list(names: Any, meanings: dict[str, Ability]) -> dict[Ability, bool]:
    return {ability: name in names for name, ability in meanings.items()} if isinstance(names, list) else {}


def _parse_facts(entry: Any) -> Facts:
    abilities = {
        ability: supported
        for path, ability in _ABILITY_FIELDS.items()
        if isinstance(supported := _get_path(entry, path), bool)
    }
    for path, meanings in _ABILITY_LISTS.items():
        abilities |= _abilities_from_list(_get_path(entry, path), meanings)
    prices: tuple[Rates, ...] = ()
    # OpenRouter lists prices per token. A negative price means that the price varies.
    with contextlib.suppress(TypeError, ValueError):
        input_price, output_price = (
            float(_get_path(entry, f"pricing.{side}")) * 1e6 for side in ("prompt", "completion")
        )
        prices = (Rates(round(input_price, 6), round(output_price, 6)),) if input_price >= 0 else ()
    return Facts(
        _positive_int(entry, *_WINDOW_FIELDS), _positive_int(entry, *_OUTPUT_FIELDS), prices, abilities
    )
