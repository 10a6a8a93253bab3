"""Adding, changing and removing models, with their secrets."""

import contextlib
import difflib
import json
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from catagent.errors import HostError
from catagent.net.transport import new_client
from catagent.providers.config import ModelConfig
from catagent.providers.credentials import Credentials, credentials_for
from catagent.providers.discovery import ModelServer
from catagent.providers.errors import ProviderError
from catagent.providers.local import files
from catagent.providers.price_list import published_facts
from catagent.providers.profile import Profile
from catagent.providers.vendors import VENDORS, base_url, identify
from catagent.storage.models import Facts, Model, ModelStore
from catagent.storage.secrets import Secrets
from catagent.util.aio import in_thread


async def put_model(
    models: ModelStore, secrets: Secrets, form: ModelConfig, warn: Callable[[str], None] | None
) -> Model:
    """Add a model, or replace the one with its id. That one's secrets stay unless the form says otherwise.

    Without `warn`, its server is not asked about it.
    """
    old = models.find(form.id)
    model = _described(form)
    if model.provider == "local":
        model = replace(model, folder=str(await in_thread(lambda: files.fetch(form.model))))
    elif old and not form.no_key:
        model = _with_secrets_of(old, model, form)
    if form.key:
        model = replace(model, key_entry=await secrets.add(f"model {form.id}", form.key.get_secret_value()))
    if form.header:
        entry = await secrets.add(f"headers of model {form.id}", json.dumps(_headers(form)))
        model = replace(model, headers_entry=entry)
    # Stored before the server is asked, which takes time, so that no secret is left without its model.
    models.put(model)
    if form.default:
        models.choose("default", model.id)
    for entry in (old.entries if old else set()) - model.entries:
        await secrets.remove(entry)
    return await refresh_model(models, secrets, model, warn)


async def refresh_model(
    models: ModelStore, secrets: Secrets, model: Model, warn: Callable[[str], None] | None
) -> Model:
    """Look up a model's window, abilities and price. A server that does not answer is only warned of."""
    if model.provider == "local":
        refreshed = replace(model, found=files.facts(Path(model.folder)))
    else:
        refreshed = replace(model, found=published_facts(Profile(model)).over(model.found))
    if warn and model.provider != "local":
        try:
            refreshed = await _ask_server(refreshed, await credentials_for(model, secrets), warn)
        except HostError as error:
            warn(f'Could not ask the server about "{model.id}". {error.message}')
    models.update(model, refreshed)
    return refreshed


async def remove_model(models: ModelStore, secrets: Secrets, model: Model) -> None:
    for entry in model.entries:
        await secrets.remove(entry)
    models.remove(model.id)


async def available_models(
    form: ModelConfig, old: Model | None = None, secrets: Secrets | None = None
) -> dict[str, Facts]:
    """What the form's server lists. Nothing is stored. At the same server, the key of `old` serves."""
    if form.provider == "local":
        raise HostError("invalid_argument", f"Local models are not listed. Try {files.RECOMMENDED}.")
    model = _described(form)
    if old and not form.no_key:
        model = _with_secrets_of(old, model, form)
    saved = await credentials_for(model, secrets or Secrets())
    access = Credentials(
        form.key.get_secret_value() if form.key else saved.key, _headers(form) or saved.headers
    )
    async with new_client() as client:
        return await ModelServer(client, Profile(model), access).models()


async def check_reachable(profile: Profile, access: Credentials) -> None:
    """Raises if the model's files are gone, or its server is down or refuses the key."""
    if profile.model.provider == "local":
        files.require_extra()
        files.read_traits(Path(profile.model.folder))
        return
    try:
        async with new_client() as client:
            await ModelServer(client, profile, access).models()
    except ProviderError as error:
        if error.status not in (404, 405):  # Some servers have no list.
            raise


def _described(form: ModelConfig) -> Model:
    provider = identify(form.provider, form.url or "")
    return Model(
        form.id,
        provider,
        form.model,
        "" if provider == "local" else base_url(VENDORS[provider], form.url or ""),
        name=form.name,
        max_tokens=form.max_tokens,
        extra_body=form.body or {},
        chosen=form.facts,
        key_variable=form.key_env,
    )


def _headers(form: ModelConfig) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in form.header.items()}


def _with_secrets_of(old: Model, model: Model, form: ModelConfig) -> Model:
    same_server = urlsplit(old.url)[:2] == urlsplit(model.url)[:2]
    if same_server:
        model = replace(model, headers_entry=old.headers_entry)
    if form.key or form.key_env:
        return model
    if same_server:
        return replace(model, key_entry=old.key_entry, key_variable=old.key_variable)
    if (old.entries or old.key_variable) and not form.header:
        raise HostError(
            "invalid_argument",
            f'The key of "{form.id}" was given for another server. '
            "Give it again with --key-stdin or --key-env, or drop it with --no-key.",
        )
    return model


async def _ask_server(model: Model, access: Credentials, warn: Callable[[str], None]) -> Model:
    async with new_client() as client:
        try:
            listed = await ModelServer(client, Profile(model), access).models()
        except ProviderError as error:
            # A gateway's base URL may or may not end in /v1, and only trying tells.
            other = replace(model, url=_toggle_version(model.url))
            listed = {}
            if error.status == 404:
                with contextlib.suppress(HostError):
                    listed = await ModelServer(client, Profile(other), access).models()
            if not listed:
                raise
            model = other
        facts = await ModelServer(client, Profile(model), access).facts(listed)
    if listed and not {model.model.removeprefix("models/"), f"{model.model}:latest"} & listed.keys():
        near = difflib.get_close_matches(model.model, listed, cutoff=0)
        warn(f'The server does not list "{model.model}". The nearest names are: {", ".join(near)}.')
    return replace(model, found=facts.over(model.found))


def _toggle_version(url: str) -> str:
    parts = urlsplit(url)
    path = parts.path.removesuffix("/v1") if parts.path.endswith("/v1") else f"{parts.path}/v1"
    return parts._replace(path=path).geturl()
