"""CAT.agent.model: what a script may know about the user's models."""

from msgspec import Struct

from catagent.api.session import Context, IdParams
from catagent.providers.profile import Profile
from catagent.storage.models import Model


class ModelSummary(Struct, omit_defaults=True):
    id: str
    name: str
    provider: str
    apiBaseUrl: str
    model: str
    contextWindow: int
    supportsVision: bool
    supportsImageOutput: bool
    maxTokens: int | None = None


async def list_models(context: Context, params: Struct) -> list[ModelSummary]:
    return [_summary(model) for model in context.app.models.all()]


async def get(context: Context, params: IdParams) -> ModelSummary | None:
    models = context.app.models
    model = models.find(params.id) if params.id else next(iter(models.all()), None)
    return _summary(model) if model else None


async def get_default(context: Context, params: Struct) -> str:
    return context.app.models.chosen("default")


async def get_summary(context: Context, params: Struct) -> str:
    return context.app.models.chosen("summary")


def _summary(model: Model) -> ModelSummary:
    profile = Profile(model)
    return ModelSummary(
        id=model.id,
        name=model.name or model.id,
        provider="zhipu" if model.provider == "zhipu" else profile.vendor.wire,
        apiBaseUrl=model.url.partition("?")[0],  # The query string may contain a credential.
        model=model.model,
        contextWindow=profile.window,
        supportsVision=profile.takes("image", "image/png"),
        supportsImageOutput=profile.can("image-output"),
        maxTokens=model.max_tokens,
    )
