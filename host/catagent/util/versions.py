"""Compares the versions of scripts and skills."""

import re

from semver import Version


def is_newer(candidate: str, installed: str) -> bool:
    """Compare by semver rules, but allow any number of parts, as in `1.2` or `2027.1.2.1`.

    A candidate that is not a valid version is never newer.
    """
    installed_key, candidate_key = _sort_key(installed), _sort_key(candidate)
    return candidate_key is not None and (installed_key is None or candidate_key > installed_key)


def _sort_key(text: str) -> tuple[list[int], Version] | None:
    found = re.fullmatch(r"v?(\d{1,20}(?:(?:\.|-(?=\d\d\b))\d{1,20})*)-?([^+]*).*", text.strip(), re.I)
    if not found:
        return None
    numbers = [int(part) for part in re.split(r"[.-]", found[1])]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers, Version(0, prerelease=found[2] or None)
