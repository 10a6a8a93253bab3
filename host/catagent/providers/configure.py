"""Adds, edits and removes models, together with their keys and headers in the keyring."""

import contextlib
import difflib
import json
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from catagent.errors import HostError, invalid
from catagent.net.transport import new_client
from catagent.providers.config import ModelConfig
from catagent.providers.credentials import Credentials, credentials_for
from catagent.providers.discovery import ModelServer
from catagent.providers.errors import ProviderError
from catagent.providers.local import files
from catagent.providers.price_list import published_facts
from catagent.providers.profile import Profile
from catagent.providers.vendors import VENDORS, base_url, identify
from catagent.storage.edits import Accepted, changed_meanwhile, require_accepted
from catagent.storage.models import Adjustments, Facts, Model, ModelStore, Rates
from catagent.storage.secrets import Secrets
from catagent.util.aio import in_thread

Warn = Callable[[str], None]

_CONNECTION_FIELDS = {"provider", "url", "model", "key", "key_env", "no_key", "header", "remove_header"}


async def put_model(
    models: ModelStore, secrets: Secrets, form: ModelConfig, warn: Warn | None, accepted: Accepted = ()
) -> Model:
    """Add a model, or edit the model that has the form's id. The edit is applied whole or not at all.

    If `warn` is None, the server is not asked for the model's context window and abilities.
    """
    old = models.find(form.id)
    model, losses = _apply_edit(old, form)
    require_accepted(losses, accepted)
    if model.provider == "local" and (form.model or not model.folder):
        model = replace(model, folder=str(await in_thread(lambda: files.fetch(model.model))))

    def store(current: Model | None) -> Model:
        if _user_settings(current) != _user_settings(old):
            raise changed_meanwhile(f'The model "{form.id}"')
        return replace(model, answered=current.answered if current else "")

    async with secrets.adding() as add:
        if form.key:
            model = replace(model, key_entry=await add(f"model {form.id}", form.key.get_secret_value()))
        if form.header or form.remove_header:
            headers = await _edited_headers(model, form, secrets)
            entry = await add(f"headers of model {form.id}", json.dumps(headers)) if headers else None
            model = replace(model, headers_entry=entry, header_names=tuple(headers))
        models.change(form.id, store, default=form.default)
    await secrets.discard(old.entries - model.entries if old else ())
    if not form.model_fields_set & _CONNECTION_FIELDS:
        return model
    moved = old is not None and _destination(old) != _destination(model)
    return await refresh_model(models, secrets, model, warn, moved=moved)


async def refresh_model(
    models: ModelStore, secrets: Secrets, model: Model, warn: Warn | None, *, moved: bool = False
) -> Model:
    """Look up a model's context window, abilities and price, and store them.

    If the server does not answer, the stored values are kept. Pass `moved` when they came from a different
    server, so that an answer replaces them instead of being merged with them.
    """
    if model.provider == "local":
        refreshed = replace(model, found=files.facts(Path(model.folder)))
    else:
        published = published_facts(Profile(model))
        refreshed = replace(model, found=model.found.over(published))
        if warn:
            try:
                known = replace(model, found=published if moved else published.over(model.found))
                refreshed = await _query_server(known, await credentials_for(model, secrets), warn)
            except HostError as error:
                warn(f'Could not ask the server for the details of model "{model.id}". {error.message}')
    models.record(model, url=refreshed.url, found=refreshed.found)
    return refreshed


async def remove_model(models: ModelStore, secrets: Secrets, model: Model) -> None:
    await secrets.discard(models.remove(model.id).entries)


async def available_models(form: ModelConfig, secrets: Secrets, old: Model | None = None) -> dict[str, Facts]:
    """List the server's models, using the form's unsaved settings. Nothing is stored."""
    model, _ = _apply_edit(old, form)
    if model.provider == "local":
        raise invalid(
            f"There is no list of local models. Enter a Hugging Face name, such as {files.RECOMMENDED}."
        )
    saved = await credentials_for(replace(model, headers_entry=None), secrets)
    key = form.key.get_secret_value() if form.key else saved.key
    credentials = Credentials(key, await _edited_headers(model, form, secrets))
    async with new_client() as client:
        return await ModelServer(client, Profile(model), credentials).models()


async def check_reachable(profile: Profile, credentials: Credentials) -> None:
    """Raise an error if a local model's files are missing, or if the server is down or rejects the key."""
    if profile.model.provider == "local":
        files.require_extra()
        files.read_traits(Path(profile.model.folder))
        return
    try:
        async with new_client() as client:
            await ModelServer(client, profile, credentials).models()
    except ProviderError as error:
        if error.status not in (404, 405):  # Some servers have no endpoint that lists models.
            raise


def _user_settings(model: Model | None) -> Model | None:
    """Return the model without the fields that running turns update, so that only user edits are compared."""
    return model and replace(model, found=Facts(), adjustments=Adjustments(), answered="")


def _destination(model: Model) -> tuple[str, ...]:
    """Return the model's provider and origin. Saved secrets are never sent to a different one."""
    return model.provider, *urlsplit(model.url)[:2]


def _default_url(provider: str) -> str:
    return VENDORS[provider].url and base_url(VENDORS[provider], "")


def _apply_edit(old: Model | None, form: ModelConfig) -> tuple[Model, list[str]]:
    """Return the edited model, and a description of each thing that the edit deletes as a side effect.

    The form's new key and headers are not applied here, because they go to the keyring first.
    """
    if old is None and not (form.provider and form.model):
        raise invalid("A new model needs a provider and the model's name.", field="model")
    model, given, losses = old or Model(form.id, "", ""), form.model_fields_set, []
    if form.provider or "url" in given:
        provider, url = _resolve_provider_and_url(form.provider or model.provider, form)
        if "url" not in given and old and old.url not in (url, _default_url(old.provider)):
            losses.append(f"The address {old.url} will be replaced by the provider's default address.")
        model = replace(model, provider=provider, url=url, folder=model.folder if provider == "local" else "")
    if model.provider == "local" and (form.url or form.key or form.key_env or form.header):
        raise invalid(
            "A local model runs on this computer, so it takes no address, key or header. "
            "To use a server, choose the openai provider."
        )

    abilities = {name: able for name, able in model.chosen.abilities.items() if name not in form.detect}
    abilities |= dict.fromkeys(form.can, True) | dict.fromkeys(form.cannot, False)
    prices = (Rates(*form.price),) if form.price else ()
    model = replace(
        model,
        model=form.model or model.model,
        adjustments=Adjustments(),
        name=form.name if "name" in given else model.name,
        max_tokens=form.max_tokens if "max_tokens" in given else model.max_tokens,
        extra_body=(form.body or {}) if "body" in given else model.extra_body,
        chosen=replace(
            model.chosen,
            context_window=form.context_window if "context_window" in given else model.chosen.context_window,
            prices=prices if "price" in given else model.chosen.prices,
            abilities=abilities,
        ),
    )
    if old and (old.provider, old.model) != (model.provider, model.model):
        model = replace(model, found=Facts())

    if form.key_env and model.key_entry and old and _destination(old) == _destination(model):
        losses.append(f'Model "{model.id}" will lose its saved API key, and use ${form.key_env} instead.')
    if form.key or form.key_env or form.no_key:
        model = replace(model, key_entry=None, key_variable=None)
    elif "key_env" in given:
        model = replace(model, key_variable=None)
    if form.no_key:
        model = replace(model, headers_entry=None, header_names=())
    if old and _destination(old) != _destination(model):
        losses += _describe_lost_secrets(model, form)
        model = replace(model, key_entry=None, key_variable=None, headers_entry=None, header_names=())
    return replace(model, key_variable=form.key_env or model.key_variable), losses


def _resolve_provider_and_url(provider: str, form: ModelConfig) -> tuple[str, str]:
    """Work out the vendor's name and the base URL from what the user entered."""
    if provider == "local":
        return provider, ""
    if not (form.url or VENDORS[provider].url):
        raise invalid(
            f"The provider {provider} needs the address of your resource, such as "
            "https://NAME.openai.azure.com.",
            field="url",
        )
    provider = identify(provider, form.url or "")
    return provider, base_url(VENDORS[provider], form.url or "")


def _describe_lost_secrets(model: Model, form: ModelConfig) -> list[str]:
    lost = []
    if model.key_entry:
        lost.append("saved API key")
    if model.key_variable:
        lost.append(f"key variable (${model.key_variable})")
    if model.headers_entry and not _replaces_all_headers(model, form):
        lost.append("saved headers")
    if not lost:
        return []
    return [
        f'Model "{model.id}" will lose its {" and its ".join(lost)}, '
        "because secrets are never sent to another server or provider."
    ]


def _replaces_all_headers(model: Model, form: ModelConfig) -> bool:
    return bool(model.header_names) and set(model.header_names) <= {*form.header, *form.remove_header}


async def _edited_headers(model: Model, form: ModelConfig, secrets: Secrets) -> dict[str, str]:
    saved = {}
    if model.headers_entry and not _replaces_all_headers(model, form):
        saved = json.loads(await secrets.get(model.headers_entry) or "{}")
    if unknown := [name for name in form.remove_header if name not in (*saved, *model.header_names)]:
        raise invalid(f'The model has no saved header "{unknown[0]}".', field="remove_header")
    return {name: value for name, value in saved.items() if name not in form.remove_header} | form.headers


async def _query_server(model: Model, credentials: Credentials, warn: Warn) -> Model:
    async with new_client() as client:
        try:
            listed = await ModelServer(client, Profile(model), credentials).models()
        except ProviderError as error:
            # A gateway's base URL may or may not end in /v1, so after a 404 try the other form.
            alternative = replace(model, url=_toggle_v1_suffix(model.url))
            listed = {}
            if error.status == 404:
                with contextlib.suppress(HostError):
                    listed = await ModelServer(client, Profile(alternative), credentials).models()
            if not listed:
                raise
            model = alternative
        facts = await ModelServer(client, Profile(model), credentials).facts(listed)
    if listed and not {model.model.removeprefix("models/"), f"{model.model}:latest"} & listed.keys():
        similar = difflib.get_close_matches(model.model, listed, cutoff=0)
        warn(f'The server does not list "{model.model}". The most similar names are: {", ".join(similar)}.')
    return replace(model, found=facts.over(model.found))


def _toggle_v1_suffix(url: str) -> str:
    parts = urlsplit(url)
    path = parts.path.removesuffix("/v1") if parts.path.endswith("/v1") else f"{parts.path}/v1"
    return parts._replace(path=path).geturl()
