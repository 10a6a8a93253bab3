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
from catagent.storage.models import ABILITIES, Role
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.providers.config import ModelConfig


class Named(Struct):
    id: str


class Fields(Struct):
    fields: dict[str, Any]
    new: bool = False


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
        "answered": sorted({record.model for record in app.usage.recent(30)}),
    }


async def save(context: Context, params: Fields) -> list[str]:
    """Returns the warnings."""
    form = await _form(params.fields)
    from catagent.providers.configure import put_model

    if params.new and context.app.models.find(form.id):
        raise invalid("You have a model with this id already.", field="id")
    warnings: list[str] = []
    await put_model(context.app.models, context.app.secrets, form, warnings.append)
    return warnings


async def available(context: Context, params: Fields) -> object:
    form = await _form({**params.fields, "id": params.fields.get("id") or "any", "model": "any"})
    from catagent.providers.configure import available_models

    found = await available_models(form, context.app.models.find(form.id), context.app.secrets)
    return [{"model": name, "price": price(facts)} for name, facts in sorted(found.items())]


async def add_nearby(context: Context, params: Nearby) -> str:
    """Add the first chat model of a server on this machine, and return its id."""
    address = os.environ.get("OLLAMA_HOST", "") if params.provider == "ollama" else ""
    fields = {"provider": params.provider, "url": address if "://" in address else None}
    form = await _form({**fields, "id": "any", "model": "any"})
    from catagent.providers.configure import available_models

    name = next((name for name in await available_models(form) if "embed" not in name.lower()), None)
    if name is None:
        raise HostError(
            "not_found", "The server is running, but has no chat model. Download one there first."
        )
    model_id = re.sub(r"[^\w.:/@+-]", "-", f"{params.provider}/{name}")[:100]
    if not context.app.models.find(model_id):
        await save(context, Fields({**fields, "id": model_id, "model": name}))
    return model_id


async def test(context: Context, params: Named) -> object:
    app, start = context.app, time.monotonic()
    conversation = app.conversations.create(context.owner, None, {"model": params.id}, ephemeral=True)
    answer = await ModelClient(RunContext(app, context.actor, conversation)).ask_once(
        app.gateway.profile(params.id), "Say hello in five words."
    )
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

    return read_config({name: value for name, value in fields.items() if value not in ("", None)})
