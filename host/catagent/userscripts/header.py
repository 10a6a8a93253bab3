"""The metadata block of a userscript."""

import re
from collections import defaultdict
from dataclasses import dataclass

from catagent.errors import HostError
from catagent.userscripts.grants import GRANTS

RUN_AT = {
    "document-start": "document_start",
    "document-body": "document_end",
    "document-end": "document_end",
    "document-idle": "document_idle",
}

_GAP = r"[^\S\n]*"
_OPEN = re.compile(rf"^{_GAP}//{_GAP}=={_GAP}UserScript{_GAP}=={_GAP}$", re.I | re.M)
_CLOSE = re.compile(rf"^{_GAP}//{_GAP}=={_GAP}/{_GAP}UserScript{_GAP}=={_GAP}$", re.I | re.M)
_LINE = re.compile(r"\s*//\s*@(\S+)(.*)")
_MATCH = re.compile(
    r"<all_urls>|file:///\S*|(\*|https?)://(\*|(\*\.)?[^\s/*:\[]+|\[[\da-f:]+\])(:(\d+|\*))?/\S*", re.I
)
_KNOWN_GRANTS = {grant.lower(): grant for grant in GRANTS}


@dataclass(frozen=True)
class Header:
    text: str
    values: dict[str, list[str]]
    """Every value of each key. Keys are in lower case, without the @."""

    def first(self, key: str) -> str:
        return next(iter(self.all(key)), "")

    def all(self, key: str) -> list[str]:
        return [value for value in self.values.get(key, ()) if value]

    @property
    def grants(self) -> tuple[str, ...]:
        names = (
            _KNOWN_GRANTS.get(name.lower(), name) for name in self.all("grant") if name.lower() != "none"
        )
        return tuple(dict.fromkeys(names))

    @property
    def run_at(self) -> str:
        return RUN_AT[self.first("run-at").lower() or "document-idle"]

    def patterns(self, key: str) -> list[str]:
        """Match patterns, with scheme and host in the lower case that browsers want."""
        return [re.sub(r"^[^/]*//[^/]*", lambda start: start[0].lower(), value) for value in self.all(key)]

    def warnings(self) -> list[str]:
        found = [
            f"@grant {grant} is not supported, so it is undefined."
            for grant in self.grants
            if grant not in GRANTS
        ]
        found += [
            f"@{key} is not supported and is ignored." for key in ("require", "resource") if self.all(key)
        ]
        if not self.all("match") and not self.all("include"):
            found.append("It has no @match or @include, so it never runs.")
        return found


def parse(code: str) -> Header:
    """Read the header of `code`, whose lines end in LF. Refuses a script that we would run wrongly."""
    start = _OPEN.search(code)
    if not start:
        raise HostError("invalid_argument", "It is not a userscript: the line // ==UserScript== is missing.")
    end = _CLOSE.search(code, start.end())
    if not end:
        raise HostError(
            "invalid_argument", "Its header is not closed: the line // ==/UserScript== is missing."
        )
    text = code[start.start() : end.end()]
    values: defaultdict[str, list[str]] = defaultdict(list)
    for number, line in enumerate(text.split("\n"), code.count("\n", 0, start.start()) + 1):
        if entry := _LINE.match(line):
            key, value = entry[1].lower(), entry[2].strip()
            if problem := _problem(key, value):
                raise HostError("invalid_argument", f"Line {number}: @{key} {value}: {problem}")
            values[key].append(value)
    header = Header(text, dict(values))
    if not header.first("name"):
        raise HostError("invalid_argument", "Its header has no @name.")
    return header


def _problem(key: str, value: str) -> str | None:
    if key in ("match", "exclude-match") and not _MATCH.fullmatch(value):
        return "not a match pattern. Write it like https://*.example.com/*, path included."
    if key in ("include", "exclude") and re.fullmatch(r"/.+/\w*", value):
        return "regular expressions are not supported. Use * as a wildcard."
    if key == "run-at" and value.lower() not in RUN_AT:
        return f"not supported. Use one of {', '.join(RUN_AT)}."
    if key in ("background", "crontab"):
        return "scripts that run without a page are not supported."
    return None
