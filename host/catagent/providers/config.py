"""A model's settings, or changes to them, as a person gives them."""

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
from catagent.providers.credentials import is_sendable
from catagent.providers.vendors import VENDORS
from catagent.storage.models import Ability
from catagent.util.forms import read_form

_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)", re.A | re.S)


def _provider(name: str) -> str:
    # "LM Studio" and "llama.cpp" are found too.
    known = re.sub(r"[ .]", "", name.lower()).replace("_", "-")
    if known not in VENDORS:
        raise ValueError(f"must be one of {', '.join(VENDORS)}")
    return known


def _url(text: str) -> str:
    try:
        url = str(TypeAdapter(AnyHttpUrl).validate_python(text))
    except ValidationError:
        raise ValueError(
            "must be an http:// or https:// address, such as http://localhost:11434/v1"
        ) from None
    if "@" in urlsplit(url).netloc or re.search(r"(?i)[?&](api[-_]?)?key=", url):
        raise ValueError("must not contain a user name, password or key. Enter the key separately")
    return url


def _secret(given: SecretStr) -> SecretStr:
    text = given.get_secret_value().strip()
    if not text:
        raise ValueError("is empty")
    if not is_sendable(text):
        raise ValueError("has a line break or a character outside ASCII. Paste it again")
    return SecretStr(text)


def _headers(lines: Any) -> dict[str, str]:
    found = [_HEADER.fullmatch(line) for line in lines]
    if not all(found):
        raise ValueError('must look like "Name: value"')
    return {line[1].lower(): line[2] for line in found if line}


def _price(text: Any) -> object:
    if not (found := re.fullmatch(r"\s*\$?(\d*\.?\d+)\s*/\s*\$?(\d*\.?\d+)\s*", str(text))):
        raise ValueError("must be dollars per million tokens in and out, like 0.25/2")
    return found.groups()


def _matching(pattern: str, rule: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(rule)
        return text

    return AfterValidator(check)


Secret = Annotated[SecretStr, AfterValidator(_secret)]
Tokens = Annotated[int, Field(gt=0, lt=2**53)]


class ModelConfig(BaseModel):
    """A field that is left out keeps its saved value. None clears a value, except for the key."""

    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid")

    id: Annotated[str, _matching(r"[\w.:/@+-]{1,100}", "takes up to 100 letters, digits and . _ : / @ + -")]
    provider: Annotated[str, AfterValidator(_provider)] = ""
    model: Annotated[str, Field(min_length=1)] = ""
    name: Annotated[str, Field(max_length=200)] = ""
    url: Annotated[str, AfterValidator(_url)] | None = None
    """None stands for the provider's usual address."""
    context_window: Tokens | None = None
    max_tokens: Tokens | None = None
    price: Annotated[tuple[float, float], BeforeValidator(_price)] | None = None
    can: list[Ability] = []
    cannot: list[Ability] = []
    detect: list[Ability] = []
    """Abilities to look up again, in place of what the user said before."""
    body: Json[dict[str, Any]] | None = None
    key: Secret | None = None
    key_env: (
        Annotated[str, _matching(r"[A-Za-z_]\w{0,63}", "must be a variable's name, not its value")] | None
    ) = None
    header: Annotated[dict[str, Secret], BeforeValidator(_headers)] = {}
    """These are added to the saved headers."""
    remove_header: list[Annotated[str, AfterValidator(str.lower)]] = []
    no_key: bool = False
    """Delete the saved key and headers."""
    default: bool = False

    @model_validator(mode="before")
    @classmethod
    def _clear_blanks(cls, fields: dict[str, object]) -> dict[str, object]:
        """An emptied form field, or an option given as "", clears the value."""
        clearable = ("url", "context_window", "max_tokens", "price", "body", "key_env")
        return fields | {name: None for name in clearable if not str(fields.get(name)).strip()}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.key, self.key_env, self.no_key))) > 1:
            raise invalid("Choose only one: an API key, a variable that holds it, or no key.", field="key")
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
    "max_tokens": "the length of the longest answer",
    "price": "the price",
    "body": "the text to merge into requests",
    "key": "the API key",
    "key_env": "the key variable",
    "header": "the headers",
} | dict.fromkeys(("can", "cannot", "detect"), "the abilities")


def read_config(fields: dict[str, object]) -> ModelConfig:
    return read_form(ModelConfig, fields, _LABELS)
