"""The secrets that go with a model's requests."""

import json
import os
from dataclasses import dataclass, field

from catagent.errors import HostError
from catagent.storage.models import Model
from catagent.storage.secrets import Secrets

SHORTEST_SECRET = 6
"""Shorter values, such as the "1" of a header, would turn up by chance in any message."""


@dataclass(frozen=True, repr=False)
class Credentials:
    key: str = ""
    headers: dict[str, str] = field(default_factory=dict)

    def redact(self, text: str) -> str:
        """Providers quote a bad key back."""
        tokens = [value.rpartition(" ")[2] for value in self.headers.values()]
        for secret in (self.key, *self.headers.values(), *tokens):
            if len(secret) >= SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text


def is_sendable(value: str) -> bool:
    """Whether it can stand in an HTTP header."""
    return value.isascii() and value.isprintable()


async def credentials_for(model: Model, secrets: Secrets) -> Credentials:
    key = ""
    if model.key_entry:
        key = _usable(await secrets.get(model.key_entry), model, "API key in the OS keyring")
    elif model.key_variable:
        key = _usable(
            os.environ.get(model.key_variable, "").strip(), model, f"API key in ${model.key_variable}"
        )
    if not model.headers_entry:
        return Credentials(key)
    return Credentials(
        key, json.loads(_usable(await secrets.get(model.headers_entry), model, "headers in the OS keyring"))
    )


def _usable(value: str | None, model: Model, what: str) -> str:
    if not value or not is_sendable(value):
        raise HostError("auth", f'Model "{model.id}" has no usable {what}. Set it with `catagent model add`.')
    return value
