"""A model as the user is shown it."""

from catagent.providers.credentials import key_from_variable
from catagent.providers.profile import Profile
from catagent.storage.models import ABILITIES, Facts, Model, ModelStore


def key_source(model: Model) -> str:
    return "keyring" if model.key_entry else f"${model.key_variable}" if model.key_variable else "none"


def has_answered(model: Model) -> bool:
    """A variable that was set in the process that got the answer may be missing in this one."""
    has_key = not model.key_variable or bool(key_from_variable(model.key_variable))
    return model.answered == model.fingerprint and has_key


def abilities(profile: Profile) -> list[str]:
    return [ability for ability in ABILITIES if profile.can(ability)]


def price(facts: Facts) -> str:
    return "".join(
        f"${rates.input:g} in, ${rates.output:g} out per million tokens" for rates in facts.prices[:1]
    )


def summarise(models: ModelStore) -> list[dict[str, object]]:
    """The default comes first."""
    return [
        {
            "id": model.id,
            "name": model.name or model.id,
            "provider": model.provider,
            "model": model.model,
            "url": model.url,
            "contextWindow": (profile := Profile(model)).window,
            "maxTokens": model.max_tokens,
            "abilities": abilities(profile),
            "prices": profile.facts.prices,
            "key": key_source(model),
            "headers": model.header_names if model.headers_entry else None,
            "answered": has_answered(model),
            "default": not place,
            "summary": model.id == models.chosen("summary"),
            "chosen": model.chosen,
            "body": model.extra_body,
        }
        for place, model in enumerate(models.all())
    ]
