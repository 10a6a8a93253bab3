"""Adding, editing and testing models."""

import os
import re
import time
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.agent.model_client import ModelClient
from catagent.api.session import Context, IdParams
from catagent.errors import HostError, invalid
from catagent.providers.local.files import RECOMMENDED, TINY
from catagent.providers.summary import ModelDetails, price, summarise
from catagent.providers.vendors import VENDORS
from catagent.storage.edits import changed_meanwhile
from catagent.storage.models import ABILITIES, Ability, Model, Role
from catagent.util.aio import load

if TYPE_CHECKING:
    from catagent.providers.config import ModelConfig


class ModelFormParams(Struct):
    fields: dict[str, Any]
    """The id, and the fields that the user edited."""
    new: bool = False
    shown: tuple[str, str] | None = None
    """The provider and address that the form showed when it was opened."""
    accepted: list[str] = []
    """The warnings about deleted data that the user has confirmed."""


class ChooseModelParams(IdParams):
    role: Role


class LocalServerParams(Struct):
    provider: Literal["ollama", "lmstudio", "llamacpp"]


class EmbeddedModels(Struct):
    recommended: str
    tiny: str


class ModelsOverview(Struct):
    models: list[ModelDetails]
    presets: dict[str, str]
    """The default URL of each provider."""
    abilities: tuple[Ability, ...]
    embedded: EmbeddedModels


class AvailableModel(Struct):
    model: str
    price: str


class ModelTestResult(Struct):
    text: str
    seconds: float


async def describe(context: Context, params: Struct) -> ModelsOverview:
    return ModelsOverview(
        summarise(context.app.models),
        {name: vendor.url for name, vendor in VENDORS.items()},
        ABILITIES,
        EmbeddedModels(RECOMMENDED, TINY),
    )


async def save(context: Context, params: ModelFormParams) -> list[str]:
    """Add or change a model, and return any warnings."""
    form = await _read_form(params.fields)
    from catagent.providers.configure import put_model

    app = context.app
    if not _model_to_edit(context, params, form) and app.models.find(form.id):
        raise invalid("A model with this id already exists. Choose another id.", field="id")
    warnings: list[str] = []
    await put_model(app.models, app.secrets, form, warnings.append, params.accepted)
    return warnings


async def available(context: Context, params: ModelFormParams) -> list[AvailableModel]:
    form = await _read_form({**params.fields, "id": params.fields.get("id") or "any", "model": "any"})
    from catagent.providers.configure import available_models

    found = await available_models(form, context.app.secrets, _model_to_edit(context, params, form))
    return [AvailableModel(name, price(facts)) for name, facts in sorted(found.items())]


async def add_nearby(context: Context, params: LocalServerParams) -> str:
    """Add the first chat model of a server on this machine, and return its id."""
    address = os.environ.get("OLLAMA_HOST", "") if params.provider == "ollama" else ""
    fields = {"provider": params.provider, "url": address if "://" in address else None}
    form = await _read_form({**fields, "id": "any", "model": "any"})
    from catagent.providers.configure import available_models

    listed = await available_models(form, context.app.secrets)
    name = next((name for name in listed if "embed" not in name.lower()), None)
    if name is None:
        raise HostError(
            "not_found", "The server is running, but has no chat model. Download one there first."
        )
    model_id = re.sub(r"[^\w.:/@+-]", "-", f"{params.provider}/{name}")[:100]
    if not context.app.models.find(model_id):
        await save(context, ModelFormParams({**fields, "id": model_id, "model": name}, new=True))
    return model_id


async def test(context: Context, params: IdParams) -> ModelTestResult:
    app, start = context.app, time.monotonic()
    profile = app.gateway.profile(params.id)
    conversation = app.conversations.create(context.owner, None, {"model": params.id}, ephemeral=True)
    client = ModelClient(RunContext(app, context.actor, conversation))
    try:
        answer = await client.ask_once(profile, "Say hello in five words.")
    except HostError:
        app.gateway.record_outcome(profile, answered=False)
        raise
    return ModelTestResult(answer.text[:200], time.monotonic() - start)


async def choose(context: Context, params: ChooseModelParams) -> None:
    context.app.models.choose(params.role, params.id)


async def remove(context: Context, params: IdParams) -> None:
    await load("catagent.providers.configure")
    from catagent.providers.configure import remove_model

    await remove_model(context.app.models, context.app.secrets, context.app.models.get(params.id))


async def _read_form(fields: dict[str, Any]) -> "ModelConfig":
    await load("catagent.providers.configure")
    from catagent.providers.config import read_config

    return read_config({**fields, "key": fields.get("key") or None})


def _model_to_edit(context: Context, params: ModelFormParams, form: "ModelConfig") -> Model | None:
    """Return the model that the form edits, or None for a new one.

    A stale form must not recreate a removed model, or send a key to a URL that the form never showed.
    """
    if params.new:
        return None
    model = context.app.models.get(form.id)
    depends_on_address = form.key or form.key_env or form.header or form.provider
    if depends_on_address and params.shown not in (None, (model.provider, model.url)):
        raise changed_meanwhile(f'The model "{model.id}"')
    return model
