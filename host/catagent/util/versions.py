"""Comparing the versions of scripts and skills."""

import re

from semver import Version


def is_newer(offered: str, installed: str) -> bool:
    """By semver, with any number of parts, as in `1.2` or `2027.1.2.1`.

    What is no version is never newer.
    """
    ours, theirs = _key(installed), _key(offered)
    return theirs is not None and (ours is None or theirs > ours)


def _key(text: str) -> tuple[list[int], Version] | None:
    found = re.fullmatch(r"v?(\d{1,20}(?:(?:\.|-(?=\d\d\b))\d{1,20})*)-?([^+]*).*", text.strip(), re.I)
    if not found:
        return None
    numbers = [int(part) for part in re.split(r"[.-]", found[1])]
    while numbers and not numbers[-1]:
        numbers.pop()
    return numbers, Version(0, prerelease=found[2] or None)
