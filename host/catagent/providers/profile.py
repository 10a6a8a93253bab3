"""A model's effective context window, abilities and prices.

The user's settings come first, then what the server or the price list reported, then a guess from the model's
name.
"""

import functools
import re
import time

from msgspec.structs import replace

from catagent.net.addresses import host_of, is_likely_private_host
from catagent.providers.vendors import VENDORS
from catagent.storage.database import damaged
from catagent.storage.models import Ability, Model
from catagent.types.messages import Usage
from catagent.util.filetypes import MediaKind

HOSTED_WINDOW = 128_000
SELF_HOSTED_WINDOW = 4096

_VISION_MODELS = (
    r"gpt-4o|gpt-4\.[15]|gpt-4-turbo|gpt-[5-9]|^o[134](?!-mini)|o4-mini|claude|gemini|vl\b|vision|llava|pixtral"
    r"|grok-[4-9]|llama-?4|gemma-?[34]|glm-[\d.]+v|omni|image"
)
_NAME_PATTERNS: dict[Ability, str] = {
    "vision": _VISION_MODELS,
    "pdf": r"gpt-4o|gpt-4\.1|gpt-[5-9]|^o[134](?!-mini)|o4-mini|claude|gemini",
    "audio": r"gemini|audio|omni|voxtral",
    "image-output": r"image|dall-?e|nano-banana",
    "tools": r"^(?!.*(-image|nano-banana))",
    "reasoning": r"^(?!(.*/)?(gpt-[34]|chatgpt|gemini-(1|2\.0)|gemma|claude-3-[^7]|.*-image|.*nano-banana))",
    # Claude models up to 4.5 take a thinking budget. Later ones decide how long to think.
    "adaptive-thinking": r"claude-[a-z]+-(4[-.][6-9]\b|[5-9])",
}
_REQUIRED_ABILITY: dict[MediaKind, Ability] = {"image": "vision", "pdf": "pdf", "audio": "audio"}
_AUDIO_TYPES = {"openai": ("audio/wav", "audio/mpeg"), "gemini": ("audio/",)}


class Profile:
    def __init__(self, model: Model) -> None:
        if model.provider not in VENDORS:
            raise damaged("model")
        self.model = model
        self.vendor = VENDORS[model.provider]
        self.facts = model.chosen.over(model.found)
        host, private = _host_and_is_private(model.url)
        generic = model.provider.startswith("openai")
        self.self_hosted = self.vendor.self_hosted or (generic and private)
        self.window = self.facts.context_window or (SELF_HOSTED_WINDOW if self.self_hosted else HOSTED_WINDOW)
        if learned := model.adjustments.context_window:
            self.window = min(learned, self.facts.context_window or learned)
        self.origin = f"{self.vendor.wire} {host} {model.model}"
        """Identifies the model in stored messages, so that signatures go back only to their issuer."""

    def can(self, ability: Ability) -> bool:
        if ability == "adaptive-thinking" and self.model.adjustments.adaptive_thinking is not None:
            return self.model.adjustments.adaptive_thinking
        known = self.facts.abilities.get(ability)
        return _name_suggests(self.model.model, ability) if known is None else known

    def takes(self, kind: MediaKind, mime_type: str) -> bool:
        """Return whether both the model and its API format accept this kind of file without conversion."""
        if kind == "audio" and not mime_type.startswith(_AUDIO_TYPES.get(self.vendor.wire, ())):
            return False
        return kind == "text" or (
            kind in _REQUIRED_ABILITY and self.vendor.wire != "local" and self.can(_REQUIRED_ABILITY[kind])
        )

    def priced(self, usage: Usage, image_tokens: int = 0) -> Usage:
        """Return `usage` with its cost filled in, if the provider reported none and the price is known."""
        if usage.cost is not None or not self.facts.prices:
            return usage
        minute, prices = time.time() // 60 % (24 * 60), self.facts.prices
        current = [
            rates for rates in prices if rates.minutes and rates.minutes[0] <= minute < rates.minutes[1]
        ]
        first, *tiers = current or [rates for rates in prices if not rates.minutes]
        rates = next((tier for tier in reversed(tiers) if usage.inputTokens > tier.above), first)
        cache_read_tokens, cache_write_tokens = usage.cacheReadInputTokens, usage.cacheCreationInputTokens
        millionths = (
            (usage.inputTokens - cache_read_tokens - cache_write_tokens) * rates.input
            + cache_read_tokens * (rates.input if rates.cache_read is None else rates.cache_read)
            + cache_write_tokens * (rates.input if rates.cache_write is None else rates.cache_write)
            + (usage.outputTokens - image_tokens) * rates.output
            + image_tokens * (rates.output_image or rates.output)
        )
        return replace(usage, cost=round(millionths / 1e6, 10))


@functools.lru_cache
def _name_suggests(name: str, ability: Ability) -> bool:
    return ability in _NAME_PATTERNS and bool(re.search(_NAME_PATTERNS[ability], name.lower()))


@functools.lru_cache
def _host_and_is_private(url: str) -> tuple[str, bool]:
    """Return a URL's host, and whether that host is on this machine or a private network."""
    host = host_of(url)
    return host, is_likely_private_host(host)
