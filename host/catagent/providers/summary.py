"""Describes models for display on the options page and the command line."""

from typing import Any

from msgspec import Struct

from catagent.providers.credentials import key_from_variable
from catagent.providers.profile import Profile
from catagent.storage.models import ABILITIES, Facts, Model, ModelStore, Rates


def key_source(model: Model) -> str:
    """Say where the model's API key comes from: "keyring", "$VARIABLE" or "none"."""
    return "keyring" if model.key_entry else f"${model.key_variable}" if model.key_variable else "none"


def has_answered(model: Model) -> bool:
    """Return whether the model has answered with its current settings.

    A key variable must also be set in this process, since the answer may have come to a different one.
    """
    has_key = not model.key_variable or bool(key_from_variable(model.key_variable))
    return model.answered == model.fingerprint and has_key


def abilities(profile: Profile) -> list[str]:
    return [ability for ability in ABILITIES if profile.can(ability)]


def price(facts: Facts) -> str:
    """Describe the model's base price. Return "" if the price is unknown."""
    if not facts.prices:
        return ""
    rates = facts.prices[0]
    return f"${rates.input:g} in, ${rates.output:g} out per million tokens"


class ModelDetails(Struct):
    """A model as the options page shows it, and as `catagent model list --json` prints it."""

    id: str
    name: str
    provider: str
    model: str
    url: str
    contextWindow: int
    maxTokens: int | None
    abilities: list[str]
    prices: tuple[Rates, ...]
    key: str
    headers: tuple[str, ...] | None
    answered: bool
    default: bool
    summary: bool
    chosen: Facts
    body: dict[str, Any]


def summarise(models: ModelStore) -> list[ModelDetails]:
    """Describe every model, the default model first."""
    return [
        ModelDetails(
            id=model.id,
            name=model.name or model.id,
            provider=model.provider,
            model=model.model,
            url=model.url,
            contextWindow=(profile := Profile(model)).window,
            maxTokens=model.max_tokens,
            abilities=abilities(profile),
            prices=profile.facts.prices,
            key=key_source(model),
            headers=model.header_names if model.headers_entry else None,
            answered=has_answered(model),
            default=index == 0,
            summary=model.id == models.chosen("summary"),
            chosen=model.chosen,
            body=model.extra_body,
        )
        for index, model in enumerate(models.all())
    ]
