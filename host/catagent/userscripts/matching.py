"""Where a script runs: its `@match`, `@include` and their exclusions."""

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
    r"(?:(?P<letter>[\w/:=&%~-]|\\[./?-])|\\(?:[xuc]\w+|\d+|.)|\[(?:\\.|[^\]])*\]|.)(?P<maybe>[?*+]|\{[\d,]*\})?",
    re.A,
)
_ALL_URLS = "<all_urls>"
_DEFAULT_PORTS = {"80": "http", "443": "https"}


class Expression(NamedTuple):
    """A regular expression that JavaScript and Python read alike."""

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
        """Browsers take no regular expressions, so for those this is too wide, and `guard` narrows it."""
        return {
            "matches": [_in_lower_case(pattern) for pattern in self.matches],
            "excludeMatches": [_in_lower_case(pattern) for pattern in self.exclude_matches],
            "includeGlobs": [_widened(text) for text in self.includes],
            "excludeGlobs": [text for text in self.excludes if not _REGEX.fullmatch(text)],
        }

    def guard(self) -> tuple[list[Expression], list[Expression]] | None:
        """A URL must fit one of the first and none of the second. None if the browser's check is enough."""
        return self.expressions() if any(map(_REGEX.fullmatch, self.includes + self.excludes)) else None

    def expressions(self) -> tuple[list[Expression], list[Expression]]:
        return (
            [*map(_of_match, self.matches), *map(_of_include, self.includes)],
            [*map(_of_match, self.exclude_matches), *map(_of_include, self.excludes)],
        )

    def cover(self, url: str) -> bool:
        wanted, unwanted = self.expressions()
        return any(_fits(each, url) for each in wanted) and not any(_fits(each, url) for each in unwanted)


def _fits(expression: Expression, url: str) -> bool:
    with suppress(HostError):
        return regex_matches(expression.source, url, ignore_case="i" in expression.flags)
    return False


def _in_lower_case(pattern: str) -> str:
    return re.sub(r"^[^/]*//[^/]*", lambda start: start[0].lower(), pattern)


def _escaped(text: str) -> str:
    return re.sub(r"[\\^$.*+?()[\]{}|/]", r"\\\g<0>", text)


def _of_match(pattern: str) -> Expression:
    parts = _MATCH.fullmatch(_in_lower_case(pattern))
    if not parts:
        return Expression("^(https?|file):")
    scheme, host, port, path = parts[1] or parts[3], parts[4] or "", parts[5], parts[6]
    hosts = "[^/]*?" if host == "*" else _escaped(host).replace(r"\*\.", r"([^/]*\.)?")
    ports = r"(:\d+)?" if port in (None, "*") else f"(:{port})" + "?" * (_DEFAULT_PORTS.get(port) == scheme)
    paths = _escaped(path).replace(r"\*", "[^#]*")
    return Expression(f"^{scheme.replace('*', 'https?')}://{hosts}{ports}{paths}(#|$)")


def _of_include(text: str) -> Expression:
    if found := _REGEX.fullmatch(text):
        return Expression(found[1], "i" * ("i" in found[2]))
    return Expression("^" + _escaped(text).replace(r"\*", ".*").replace(r"\?", ".") + "$")


def _widened(include: str) -> str:
    """A glob for at least the same URLs, so that other pages do not pay for a regular expression."""
    found = _REGEX.fullmatch(include)
    if not found:
        return include
    runs, depth = [""], 0
    for token in _TOKEN.finditer(found[1]):
        depth += (token[0][0] == "(") - (token[0][0] == ")")
        if token[0] == "|" and not depth:
            return "*"
        if token["letter"] and not token["maybe"] and not depth:
            runs[-1] += token["letter"][-1]
        else:
            runs.append("")
    if "i" in found[2]:  # A glob minds case, and only the host is sure to be in lower case.
        runs = re.findall(r"[a-z\d-]+\.(?:com|org|net)\b", " ".join(runs).lower()) or [""]
    telling = [run for run in runs if not re.fullmatch(r"(https?)?:?/*", run)]
    return f"*{max(telling, key=len)}*" if telling else "*"
