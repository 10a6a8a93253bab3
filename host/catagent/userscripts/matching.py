"""Decides which URLs a script runs on, from its `@match`, `@include` and their exclusions."""

import re
from contextlib import suppress
from typing import NamedTuple

from catagent.errors import HostError
from catagent.util.patterns import regex_matches

_MATCH = re.compile(
    r"(?:(file)://()|(\*|https?)://(\*|(?:\*\.)?[^\s/*:\[]+|\[[\da-f:]+\])(?::(\d+|\*))?)(/\S*)", re.I
)
_REGEX = re.compile(r"/(.+)/([a-z]*)")
_TOKEN = re.compile(
    r"(?:(?P<letter>[\w/:=&%~-]|\\[./?-])|\\(?:[xuc]\w+|\d+|.)|\[(?:\\.|[^\]])*\]|.)(?P<quantifier>[?*+]|\{[\d,]*\})?",
    re.A,
)
_ALL_URLS = "<all_urls>"
_DEFAULT_PORTS = {"80": "http", "443": "https"}


class Regex(NamedTuple):
    """A regular expression that means the same in JavaScript and in Python."""

    source: str
    flags: str = ""


def is_match_pattern(text: str) -> bool:
    return text == _ALL_URLS or bool(_MATCH.fullmatch(text))


class UrlRules(NamedTuple):
    matches: list[str]
    exclude_matches: list[str]
    includes: list[str]
    excludes: list[str]

    def for_browser(self) -> dict[str, list[str]]:
        """Return the patterns to register with the browser.

        Browsers do not accept regular expressions, so each is replaced by a wider glob. `guard` then makes
        the exact check in the page.
        """
        return {
            "matches": [_lower_origin(pattern) for pattern in self.matches],
            "excludeMatches": [_lower_origin(pattern) for pattern in self.exclude_matches],
            "includeGlobs": [_include_to_glob(text) for text in self.includes],
            "excludeGlobs": [text for text in self.excludes if not _REGEX.fullmatch(text)],
        }

    def guard(self) -> tuple[list[Regex], list[Regex]] | None:
        """Return the (included, excluded) expressions to check in the page before the script runs.

        A URL must match one of the first and none of the second. Returns None if the browser's own check is
        exact.
        """
        return self.regexes() if any(map(_REGEX.fullmatch, self.includes + self.excludes)) else None

    def regexes(self) -> tuple[list[Regex], list[Regex]]:
        return (
            [*map(_match_to_regex, self.matches), *map(_include_to_regex, self.includes)],
            [*map(_match_to_regex, self.exclude_matches), *map(_include_to_regex, self.excludes)],
        )

    def matches_url(self, url: str) -> bool:
        included, excluded = self.regexes()
        return any(_matches(each, url) for each in included) and not any(
            _matches(each, url) for each in excluded
        )


def _matches(regex: Regex, url: str) -> bool:
    with suppress(HostError):
        return regex_matches(regex.source, url, ignore_case="i" in regex.flags)
    return False


def _lower_origin(pattern: str) -> str:
    return re.sub(r"^[^/]*//[^/]*", lambda start: start[0].lower(), pattern)


def _escape(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def _match_to_regex(pattern: str) -> Regex:
    parts = _MATCH.fullmatch(_lower_origin(pattern))
    if not parts:
        return Regex("^(https?|file):")
    scheme, host, port, path = parts[1] or parts[3], parts[4] or "", parts[5], parts[6]
    hosts = "[^/]*?" if host == "*" else _escape(host).replace(r"\*\.", r"([^/]*\.)?")
    if port in (None, "*"):
        ports = r"(:\d+)?"
    else:  # A URL leaves out the default port of its scheme.
        ports = f"(:{port})?" if _DEFAULT_PORTS.get(port) == scheme else f"(:{port})"
    paths = _escape(path).replace(r"\*", "[^#]*")
    return Regex(f"^{scheme.replace('*', 'https?')}://{hosts}{ports}{paths}(#|$)")


def _include_to_regex(text: str) -> Regex:
    if found := _REGEX.fullmatch(text):
        return Regex(found[1], "i" if "i" in found[2] else "")
    return Regex("^" + _escape(text).replace(r"\*", ".*").replace(r"\?", ".") + "$")


def _include_to_glob(include: str) -> str:
    """Return a glob that matches at least every URL that an @include matches.

    For a regular expression, the glob looks for the longest literal text that every match must contain. Most
    other pages then never load the script just to run the expression.
    """
    found = _REGEX.fullmatch(include)
    if not found:
        return include
    literals, depth = [""], 0
    for token in _TOKEN.finditer(found[1]):
        depth += (token[0][0] == "(") - (token[0][0] == ")")
        if token[0] == "|" and not depth:
            return "*"
        if token["letter"] and not token["quantifier"] and not depth:
            literals[-1] += token["letter"][-1]
        else:
            literals.append("")
    if "i" in found[2]:  # Globs are case-sensitive, and only the host is certain to be in lower case.
        literals = re.findall(r"[a-z\d-]+\.(?:com|org|net)\b", " ".join(literals).lower()) or [""]
    distinctive = [literal for literal in literals if not re.fullmatch(r"(https?)?:?/*", literal)]
    return f"*{max(distinctive, key=len)}*" if distinctive else "*"
