"""Adding, changing and removing models, with their keys."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from catagent.errors import HostError
from catagent.providers.gateway import is_sendable_key
from catagent.providers.local import files
from catagent.storage.models import Model, ModelStore, ProviderName
from catagent.storage.secrets import Secrets

DEFAULT_URLS = {"openai": "https://api.openai.com/v1"}


def _base_url(text: str) -> str:
    try:
        url = urlsplit(str(TypeAdapter(AnyHttpUrl).validate_python(text)))
    except ValidationError:
        raise ValueError(
            "must be an http:// or https:// address, such as http://localhost:11434/v1"
        ) from None
    if "@" in url.netloc:
        raise ValueError("must not hold a user name or password; give the key apart from it")
    path = url.path.rstrip("/").removesuffix("/chat/completions") if url.path.strip("/") else "/v1"
    return url._replace(path=path, fragment="").geturl()


def _key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not text:
        raise ValueError("is empty")
    if not is_sendable_key(text):
        raise ValueError("holds a line break or a character outside ASCII; paste it again")
    return SecretStr(text)


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


class ModelForm(BaseModel):
    """A model as a person describes it."""

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid")

    id: Annotated[str, _matching(r"[\w.:/@+-]{1,100}", "takes up to 100 letters, digits and . _ : / @ + -")]
    provider: Annotated[ProviderName, BeforeValidator(lambda name: str(name).strip().lower())]
    model: Annotated[str, Field(min_length=1)]
    url: Annotated[str, AfterValidator(_base_url)] | None = None
    context_window: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    key: Annotated[SecretStr, AfterValidator(_key)] | None = None
    key_env: (
        Annotated[str, _matching(r"[A-Za-z_]\w{0,63}", "must be a variable's name, not its value")] | None
    ) = None
    no_key: bool = False
    default: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.key, self.key_env, self.no_key))) > 1:
            raise ValueError("give the key in one way only")
        if self.provider == "local" and (self.url or self.key or self.key_env):
            raise ValueError("a local model takes no URL or key; for a server, use provider openai")
        return self


def read_form(fields: dict[str, object]) -> ModelForm:
    try:
        return ModelForm.model_validate(fields)
    except ValidationError as error:
        # Not the error's own text, which quotes the input and so might quote a key.
        problems = [
            ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
            for problem in error.errors()
        ]
        raise HostError("invalid_argument", "; ".join(problems) + ".") from None


async def put_model(models: ModelStore, secrets: Secrets, form: ModelForm) -> Model:
    """Add a model, or replace the one with its id. That one's key stays unless the form says otherwise."""
    old = models.find(form.id)
    url = form.url or DEFAULT_URLS.get(form.provider, "")
    folder = str(files.fetch(form.model)) if form.provider == "local" else ""
    entry, variable = None, form.key_env
    if form.key:
        entry = await secrets.add(f"model {form.id}", form.key.get_secret_value())
    elif old and url and not (form.key_env or form.no_key):
        entry, variable = old.key_entry, old.key_variable
        if (entry or variable) and urlsplit(old.url)[:2] != urlsplit(url)[:2]:
            raise HostError(
                "invalid_argument",
                f'The key of "{form.id}" was given for another server. '
                "Give it again with --key-stdin or --key-env, or drop it with --no-key.",
            )
    model = Model(
        form.id, form.provider, form.model, url, folder, form.context_window, form.max_tokens, entry, variable
    )
    models.put(model)
    if form.default:
        models.set_default(model.id)
    if old and old.key_entry and old.key_entry != entry:
        await secrets.remove(old.key_entry)
    return model


async def remove_model(models: ModelStore, secrets: Secrets, model: Model) -> None:
    if model.key_entry:
        await secrets.remove(model.key_entry)
    models.remove(model.id)
