"""Loads the API key and custom headers that are sent with a model's requests."""

import json
import os
from dataclasses import dataclass, field

from catagent.errors import HostError
from catagent.storage.models import Model
from catagent.storage.secrets import Secrets
from catagent.util.redaction import redact


@dataclass(frozen=True, repr=False)
class Credentials:
    key: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def redact(self, text: str) -> str:
        return redact(text, (self.key, *self.headers.values()), "[key]")


def is_valid_header_value(value: str) -> bool:
    return value.isascii() and value.isprintable()


def key_from_variable(name: str) -> str:
    """Read an API key from an environment variable. Return "" if it is unset or not a valid key."""
    key = os.environ.get(name, "").strip()
    return key if is_valid_header_value(key) else ""


async def credentials_for(model: Model, secrets: Secrets) -> Credentials:
    async def read_secret(entry: str, label: str) -> str:
        if value := await secrets.get(entry):
            return value
        raise HostError(
            "auth",
            f'The OS keyring no longer has the {label} of model "{model.id}". Enter the {label} again.',
        )

    key = ""
    if model.key_entry:
        key = await read_secret(model.key_entry, "API key")
    elif model.key_variable and not (key := key_from_variable(model.key_variable)):
        raise HostError(
            "auth",
            f'Model "{model.id}" reads its API key from ${model.key_variable}, which is not set or is not a '
            "valid key. "
            "A browser started from the desktop has none of your shell's variables.",
        )
    headers = json.loads(await read_secret(model.headers_entry, "headers")) if model.headers_entry else {}
    return Credentials(key, headers)
