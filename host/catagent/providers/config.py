"""Validates the model settings that the user enters on the options page or the command line."""

import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Json,
    SecretStr,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from catagent.errors import invalid
from catagent.providers.credentials import is_valid_header_value
from catagent.providers.vendors import VENDORS
from catagent.storage.models import Ability
from catagent.util.forms import read_form

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)", re.A | re.S)


def _validate_provider(name: str) -> str:
    # Also accept spellings such as "LM Studio" and "llama.cpp".
    normalised = re.sub(r"[ .]", "", name.lower()).replace("_", "-")
    if normalised not in VENDORS:
        raise ValueError(f"must be one of {', '.join(VENDORS)}")
    return normalised


def _validate_url(text: str) -> str:
    try:
        url = str(TypeAdapter(AnyHttpUrl).validate_python(text))
    except ValidationError:
        raise ValueError(
            "must be an http:// or https:// address, such as http://localhost:11434/v1"
        ) from None
    if "@" in urlsplit(url).netloc or re.search(r"(?i)[?&](api[-_]?)?key=", url):
        raise ValueError("must not contain a user name, password or key. Enter the key separately")
    return url


def _validate_secret(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not text:
        raise ValueError("is empty")
    if not is_valid_header_value(text):
        raise ValueError("contains a line break or a non-ASCII character. Copy and paste it again")
    return SecretStr(text)


def _parse_headers(lines: Any) -> dict[str, str]:
    found = [_HEADER.fullmatch(line) for line in lines]
    if not all(found):
        raise ValueError('must look like "Name: value"')
    return {line[1].lower(): line[2] for line in found if line}


def _parse_price(text: Any) -> object:
    if not (found := re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*/\s*\$?(\d*\.?\d+)\s*", str(text))):
        raise ValueError("must be US dollars per million input and output tokens, like 0.25/2")
    return found.groups()


def _must_match(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


Secret = Annotated[SecretStr, AfterValidator(_validate_secret)]
Tokens = Annotated[int, Field(gt=0, lt=2**53)]


class ModelConfig(BaseModel):
    """A new model, or an edit to an existing one.

    A field that is left out keeps its saved value. None clears a value, except that the key is deleted with
    `no_key`.
    """

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid")

    id: Annotated[str, _must_match(r"[\w.:/@+-]{1,100}", "must be 1 to 100 letters, digits or . _ : / @ + -")]
    provider: Annotated[str, AfterValidator(_validate_provider)] = ""
    model: Annotated[str, Field(min_length=1)] = ""
    name: Annotated[str, Field(max_length=200)] = ""
    url: Annotated[str, AfterValidator(_validate_url)] | None = None
    """None means the provider's default address."""
    context_window: Tokens | None = None
    max_tokens: Tokens | None = None
    price: Annotated[tuple[float, float], BeforeValidator(_parse_price)] | None = None
    can: list[Ability] = []
    cannot: list[Ability] = []
    detect: list[Ability] = []
    """Abilities to detect automatically again, undoing an earlier `can` or `cannot`."""
    body: Json[dict[str, Any]] | None = None
    key: Secret | None = None
    key_env: (
        Annotated[str, _must_match(r"[A-Za-z_]\w{0,63}", "must be a variable's name, not its value")] | None
    ) = None
    header: Annotated[dict[str, Secret], BeforeValidator(_parse_headers)] = {}
    """These are added to the saved headers."""
    remove_header: list[Annotated[str, AfterValidator(str.lower)]] = []
    no_key: bool = False
    """Delete the saved key and headers."""
    default: bool = False

    @model_validator(mode="before")
    @classmethod
    def _clear_blanks(cls, fields: dict[str, object]) -> dict[str, object]:
        """An empty form field, or a command-line option given as "", clears the saved value."""
        clearable = ("url", "context_window", "max_tokens", "price", "body", "key_env")
        return fields | {name: None for name in clearable if not str(fields.get(name)).strip()}

    @model_validator(mode="after")
    def _check_key_source(self) -> Self:
        if sum(map(bool, (self.key, self.key_env, self.no_key))) > 1:
            raise invalid(
                "Choose only one: an API key, an environment variable that holds the key, or no key.",
                field="key",
            )
        return self

    @property
    def headers(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.header.items()}


_LABELS = {
    "id": "the id",
    "provider": "the provider",
    "model": "the model's name",
    "name": "the display name",
    "url": "the address",
    "context_window": "the context window",
    "max_tokens": "the maximum answer length",
    "price": "the price",
    "body": "the JSON to merge into requests",
    "key": "the API key",
    "key_env": "the key variable",
    "header": "the headers",
} | dict.fromkeys(("can", "cannot", "detect"), "the abilities")


def read_config(fields: dict[str, object]) -> ModelConfig:
    return read_form(ModelConfig, fields, _LABELS)
