"""Removing secrets from text that a server sent. Servers often quote the key that they refuse."""

import re
from collections.abc import Iterable

SHORTEST_SECRET = 6
"""Shorter values, such as the "1" of a header, would turn up by chance in any message."""
_SCHEME = re.compile(r"\A\w+ +(?=\S+\Z)")


def redact(text: str, secrets: Iterable[str], placeholder: str = "(secret)") -> str:
    """A value such as "Bearer TOKEN" is also found without its first word."""
    forms = {form for secret in secrets for form in (secret, _SCHEME.sub("", secret))}
    # The longest goes first, because one secret may contain another.
    for form in sorted(forms, key=len, reverse=True):
        if len(form) >= SHORTEST_SECRET:
            text = text.replace(form, placeholder)
    return text
