"""Setting models up."""

import os
import re
import time
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.agent.model_client import ModelClient
from catagent.api.session import Context
from catagent.errors import HostError, invalid
from catagent.providers.local.files import RECOMMENDED, TINY
from catagent.providers.summary import price, summarise
from catagent.providers.vendors import VENDORS
from catagent.storage.edits import changed_meanwhile
from catagent.storage.models import ABILITIES, Model, Role
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.providers.config import ModelConfig


class Named(Struct):
    id: str


class Fields(Struct):
    fields: dict[str, Any]
    """The id, and the fields that the user edited."""
    new: bool = False
    shown: tuple[str, str] | None = None
    """The provider and address that the form showed when it was opened."""
    accepted: list[str] = []


class Choose(Named):
    role: Role


class Nearby(Struct):
    provider: Literal["ollama", "lmstudio", "llamacpp"]


async def describe(context: Context, params: Struct) -> object:
    app = context.app
    return {
        "models": summarise(app.models),
        "presets": {name: vendor.url for name, vendor in VENDORS.items()},
        "abilities": ABILITIES,
        "embedded": {"recommended": RECOMMENDED, "tiny": TINY},
    }


async def save(context: Context, params: Fields) -> list[str]:
    """Returns the warnings."""
    form = await _form(params.fields)
    from catagent.providers.configure import put_model

    app = context.app
    if not _model_to_edit(context, params, form) and app.models.find(form.id):
        raise invalid("You have a model with this id already.", field="id")
    warnings: list[str] = []
    await put_model(app.models, app.secrets, form, warnings.append, params.accepted)
    return warnings


async def available(context: Context, params: Fields) -> object:
    form = await _form({**params.fields, "id": params.fields.get("id") or "any", "model": "any"})
    from catagent.providers.configure import available_models

    found = await available_models(form, context.app.secrets, _model_to_edit(context, params, form))
    return [{"model": name, "price": price(facts)} for name, facts in sorted(found.items())]


async def add_nearby(context: Context, params: Nearby) -> str:
    """Add the first chat model of a server on this machine, and return its id."""
    address = os.environ.get("OLLAMA_HOST", "") if params.provider == "ollama" else ""
    fields = {"provider": params.provider, "url": address if "://" in address else None}
    form = await _form({**fields, "id": "any", "model": "any"})
    from catagent.providers.configure import available_models

    listed = await available_models(form, context.app.secrets)
    name = next((name for name in listed if "embed" not in name.lower()), None)
    if name is None:
        raise HostError(
            "not_found", "The server is running, but has no chat model. Download one there first."
        )
    model_id = re.sub(r"[^\w.:/@+-]", "-", f"{params.provider}/{name}")[:100]
    if not context.app.models.find(model_id):
        await save(context, Fields({**fields, "id": model_id, "model": name}, new=True))
    return model_id


async def test(context: Context, params: Named) -> object:
    app, start = context.app, time.monotonic()
    profile = app.gateway.profile(params.id)
    conversation = app.conversations.create(context.owner, None, {"model": params.id}, ephemeral=True)
    client = ModelClient(RunContext(app, context.actor, conversation))
    try:
        answer = await client.ask_once(profile, "Say hello in five words.")
    except HostError:
        app.gateway.record_outcome(profile, answered=False)
        raise
    return {"text": answer.text[:200], "seconds": time.monotonic() - start}


async def choose(context: Context, params: Choose) -> None:
    context.app.models.choose(params.role, params.id)


async def remove(context: Context, params: Named) -> None:
    await load("catagent.providers.configure")
    from catagent.providers.configure import remove_model

    await remove_model(context.app.models, context.app.secrets, context.app.models.get(params.id))


async def _form(fields: dict[str, Any]) -> "ModelConfig":
    await load("catagent.providers.configure")
    from catagent.providers.config import read_config

    return read_config({**fields, "key": fields.get("key") or None})


def _model_to_edit(context: Context, params: Fields, form: "ModelConfig") -> Model | None:
    """A stale form must not bring back a removed model, or send a key to an address that it never showed."""
    if params.new:
        return None
    model = context.app.models.get(form.id)
    depends_on_address = form.key or form.key_env or form.header or form.provider
    if depends_on_address and params.shown not in (None, (model.provider, model.url)):
        raise changed_meanwhile(f'The model "{model.id}"')
    return model
