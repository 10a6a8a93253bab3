"""A model as a person describes it."""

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
    PositiveInt,
    SecretStr,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from catagent.errors import invalid
from catagent.providers.credentials import is_sendable
from catagent.providers.vendors import VENDORS
from catagent.storage.models import Ability, Facts, Rates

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
        raise ValueError("must not hold a user name, password or key; give those apart from it")
    return url


def _secret(given: SecretStr) -> SecretStr:
    text = given.get_secret_value().strip()
    if not text:
        raise ValueError("is empty")
    if not is_sendable(text):
        raise ValueError("holds a line break or a character outside ASCII; paste it again")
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


class ModelConfig(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, extra="forbid")

    id: Annotated[str, _matching(r"[\w.:/@+-]{1,100}", "takes up to 100 letters, digits and . _ : / @ + -")]
    provider: Annotated[str, AfterValidator(_provider)]
    model: Annotated[str, Field(min_length=1)]
    name: Annotated[str, Field(max_length=200)] = ""
    url: Annotated[str, AfterValidator(_url)] | None = None
    context_window: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    price: Annotated[tuple[float, float], BeforeValidator(_price)] | None = None
    can: list[Ability] = []
    cannot: list[Ability] = []
    body: Json[dict[str, Any]] | None = None
    key: Secret | None = None
    key_env: (
        Annotated[str, _matching(r"[A-Za-z_]\w{0,63}", "must be a variable's name, not its value")] | None
    ) = None
    header: Annotated[dict[str, Secret], BeforeValidator(_headers)] = {}
    no_key: bool = False
    default: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.key, self.key_env, self.no_key))) > 1:
            raise ValueError("give the key in one way only")
        if self.provider == "local" and (self.url or self.key or self.key_env or self.header):
            raise ValueError("a local model takes no URL, key or header; for a server, use provider openai")
        if self.provider != "local" and not (self.url or VENDORS[self.provider].url):
            raise ValueError(f"url: {self.provider} needs the address of your resource")
        return self

    @property
    def facts(self) -> Facts:
        abilities = dict.fromkeys(self.can, True) | dict.fromkeys(self.cannot, False)
        return Facts(self.context_window, None, (Rates(*self.price),) if self.price else (), abilities)


def read_config(fields: dict[str, object]) -> ModelConfig:
    try:
        return ModelConfig.model_validate(fields)
    except ValidationError as error:
        # Not the error's own text, which quotes the input and so might quote a key.
        problems = [
            ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
            for problem in error.errors()
        ]
        raise invalid("; ".join(problems) + ".", field=problems[0].partition(":")[0]) from None
