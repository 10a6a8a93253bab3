"""Parses the `==UserScript==` metadata block of a userscript."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from catagent.errors import HostError, invalid
from catagent.net.addresses import host_of
from catagent.permissions.grants import read_grants, unsupported
from catagent.storage.database import damaged
from catagent.userscripts.matching import UrlRules, is_match_pattern
from catagent.util.javascript import header_block, header_tags

RUN_AT = ("document-start", "document-body", "document-end", "document-idle", "context-menu")


@dataclass(frozen=True)
class Header:
    text: str
    values: dict[str, list[str]]
    """Every value of each key. Keys are in lower case, without the @."""

    def first(self, key: str) -> str:
        return next(iter(self.all(key)), "")

    def all(self, key: str) -> list[str]:
        return [value for value in self.values.get(key, ()) if value]

    def local(self, key: str, language: str) -> str:
        """Return the value for a language such as "pt-BR", falling back to "pt" and then to the plain key."""
        language = language.lower()
        return (
            self.first(f"{key}:{language}")
            or self.first(f"{key}:{language.partition('-')[0]}")
            or self.first(key)
        )

    @property
    def grants(self) -> tuple[str, ...]:
        return read_grants(self.all("grant"))

    @property
    def run_at(self) -> str:
        return self.first("run-at").lower() or "document-idle"

    @property
    def needs_no_page(self) -> bool:
        return "background" in self.values or "crontab" in self.values

    @property
    def url_rules(self) -> UrlRules:
        return UrlRules(*map(self.all, ("match", "exclude-match", "include", "exclude")))

    @property
    def connects(self) -> list[str]:
        """The @connect domains, or "*". A scheme, a port or a leading "*." is accepted and removed."""
        written = (value.split()[0].rpartition("://")[2].removeprefix("*.") for value in self.all("connect"))
        hosts = (host_of(f"//{value}") for value in written)
        return [host for host in dict.fromkeys(hosts) if host and host != "self"]

    @property
    def resources(self) -> dict[str, str]:
        """The URL of each @resource, by its name."""
        return dict(value.split(None, 1) for value in self.all("resource"))

    @property
    def downloads(self) -> list[str]:
        return [*self.all("require"), *self.resources.values()]

    def warnings(self) -> list[str]:
        found = unsupported(self.grants)
        if not self.all("match") and not self.all("include"):
            found.append("The script has no @match or @include, so it never runs.")
        return found


def parse(code: str) -> Header:
    """Parse the header of `code`, whose lines must end in LF. Raises an error for a header that would make
    the script run in a way its author did not intend.
    """
    block = header_block(code, "UserScript")
    values: defaultdict[str, list[str]] = defaultdict(list)
    for line, key, value in header_tags(block):
        if problem := _problem(key, value):
            raise invalid(f"Line {line}: @{key} {value}: {problem}")
        values[key].append(value)
    header = Header(block[0], dict(values))
    if not header.first("name"):
        raise invalid('The header has no @name. Add a line such as "// @name My script".')
    return header


@lru_cache(256)
def stored_header(text: str) -> Header:
    """Parse `Script.header`. It was valid when it was installed, so an error means damaged data."""
    try:
        return parse(text)
    except HostError as error:
        raise damaged("script") from error


def _problem(key: str, value: str) -> str | None:
    if key in ("match", "exclude-match") and not is_match_pattern(value):
        return "not a match pattern. Write it like https://*.example.com/*, path included."
    if key == "run-at" and value.lower() not in RUN_AT:
        return f"not supported. Use one of {', '.join(RUN_AT)}."
    if key == "resource" and not re.search(r"\s", value):
        return "give a name and a URL, separated by a space."
    return None
