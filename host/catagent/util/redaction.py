"""Removes secrets from text that a server sent. Servers often quote the key that they reject."""

import re
from collections.abc import Iterable

MIN_SECRET_LENGTH = 6
"""Shorter values, such as a header whose value is "1", would match unrelated text."""
_SCHEME = re.compile(r"\A\w+ +(?=\S+\Z)")


def redact(text: str, secrets: Iterable[str], placeholder: str = "(secret)") -> str:
    """Replace each secret in `text`. For a value such as "Bearer TOKEN", TOKEN alone is replaced too."""
    variants = {variant for secret in secrets for variant in (secret, _SCHEME.sub("", secret))}
    # Replace the longest first, because one secret may contain another.
    for variant in sorted(variants, key=len, reverse=True):
        if len(variant) >= MIN_SECRET_LENGTH:
            text = text.replace(variant, placeholder)
    return text
