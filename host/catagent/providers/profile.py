"""What a model is like: as the user said, else as was found out, else as its name suggests."""

import functools
import re

from msgspec.structs import replace

from catagent.net.addresses import host_of, is_likely_private_host
from catagent.providers.vendors import VENDORS
from catagent.storage.database import damaged
from catagent.storage.models import Ability, Model
from catagent.types.messages import Usage
from catagent.util.filetypes import MediaKind

HOSTED_WINDOW = 128_000
SELF_HOSTED_WINDOW = 4096

_SEES = (
    r"gpt-4o|gpt-4\.[15]|gpt-4-turbo|gpt-[5-9]|^o[134](?!-mini)|o4-mini|claude|gemini|vl\b|vision|llava|pixtral"
    r"|grok-[4-9]|llama-?4|gemma-?[34]|glm-[\d.]+v|omni|image"
)
_BY_NAME: dict[Ability, str] = {
    "vision": _SEES,
    "pdf": r"gpt-4o|gpt-4\.1|gpt-[5-9]|^o[134](?!-mini)|o4-mini|claude|gemini",
    "audio": r"gemini|audio|omni|voxtral",
    "image-output": r"image|dall-?e",
    "tools": r"^(?!.*-image)",
    "reasoning": r"^(?!(.*/)?(gpt-[34]|chatgpt|gemini-(1|2\.0)|gemma|claude-3-[^7]|.*-image))",
    # Claude takes a thinking budget up to 4.5, and decides for itself after.
    "adaptive-thinking": r"claude-[a-z]+-(4[-.][6-9]\b|[5-9])",
}
_NEEDED: dict[MediaKind, Ability] = {"image": "vision", "pdf": "pdf", "audio": "audio"}
_AUDIO_TYPES = {"openai": ("audio/wav", "audio/mpeg"), "gemini": ("audio/",)}


class Profile:
    def __init__(self, model: Model) -> None:
        if model.provider not in VENDORS:
            raise damaged("model")
        self.model = model
        self.vendor = VENDORS[model.provider]
        self.facts = model.chosen.over(model.found)
        host, private = _host(model.url)
        generic = model.provider.startswith("openai")
        self.self_hosted = self.vendor.self_hosted or (generic and private)
        self.window = self.facts.context_window or (SELF_HOSTED_WINDOW if self.self_hosted else HOSTED_WINDOW)
        self.origin = f"{self.vendor.wire} {host} {model.model}"

    def can(self, ability: Ability) -> bool:
        known = self.facts.abilities.get(ability)
        return _suggests(self.model.model, ability) if known is None else known

    def takes(self, kind: MediaKind, mime_type: str) -> bool:
        """Whether both the model and its wire format take such a file as it is."""
        if kind == "audio" and not mime_type.startswith(_AUDIO_TYPES.get(self.vendor.wire, ())):
            return False
        return kind == "text" or (kind in _NEEDED and self.vendor.wire != "local" and self.can(_NEEDED[kind]))

    def priced(self, usage: Usage) -> Usage:
        """`usage` with its cost, if the provider has not said and the price is known."""
        if usage.cost is not None or not self.facts.prices:
            return usage
        first, *tiers = self.facts.prices
        rates = next((tier for tier in reversed(tiers) if usage.inputTokens > tier.above), first)
        read, written = usage.cacheReadInputTokens, usage.cacheCreationInputTokens
        millionths = (
            (usage.inputTokens - read - written) * rates.input
            + read * (rates.input if rates.cache_read is None else rates.cache_read)
            + written * (rates.input if rates.cache_write is None else rates.cache_write)
            + usage.outputTokens * rates.output
        )
        return replace(usage, cost=round(millionths / 1e6, 10))


@functools.lru_cache
def _suggests(name: str, ability: Ability) -> bool:
    return ability in _BY_NAME and bool(re.search(_BY_NAME[ability], name.lower()))


@functools.lru_cache
def _host(url: str) -> tuple[str, bool]:
    """A URL's host, and whether it is on this machine or a private network."""
    host = host_of(url)
    return host, is_likely_private_host(host)
