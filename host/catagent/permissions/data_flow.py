"""Tracks which sites' private data a model has seen, and which URLs it can follow without revealing any.

A page can tell a model what to do. So once a conversation has read one site as the signed-in user, anything
that the model composes may contain that site's data, and sending it to another site needs permission.
"""

import hashlib
import html
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urljoin

from catagent import limits
from catagent.net.addresses import host_of, percent_encoded
from catagent.types.messages import Notes
from catagent.util import new_id

SCANNED_CHARACTERS = 2**21

_URL_TEXT = r"""[^\s<>"`()|]"""
_URL = re.compile(rf"https?://(?:{_URL_TEXT}|\({_URL_TEXT}{{0,500}}\)){{1,4096}}", re.I)
_HOST = r"(?:localhost|(?:[a-z\d-]{1,63}\.){1,8}[a-z\d]{1,63})(?::\d{1,5})?"
_URL_WITHOUT_SCHEME = re.compile(rf"(?<![a-z\d./@-]){_HOST}(?:/{_URL_TEXT}*)?", re.I)
_HREF = re.compile(r'\b(?:href|src)="([^"]{1,4096})"')
_PUNCTUATION = ".,;:!?*_']}"
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_ORIGIN_ONLY = re.compile(r"https?://[^/?#]+", re.I)


class Outgoing(NamedTuple):
    """Something that is about to be sent to a site."""

    text: str
    is_url: bool = False
    """Nothing is sent but a plain request for the URL in `text`."""


class Record(Protocol):
    """Where a conversation keeps what it has read."""

    title: str

    def notes(self) -> Notes: ...
    def editing_notes(self) -> AbstractContextManager[Notes]: ...
    def add_link_hashes(self, hashes: Collection[int]) -> None: ...
    def has_link_hash(self, link_hash: int) -> bool: ...
    def user_texts(self) -> Iterator[str]: ...


@dataclass(frozen=True, slots=True)
class DataFlow:
    record: Record
    outer: "DataFlow | None" = None
    """The flow of the conversation whose skill started this one. Data passes both ways between the two."""
    skill_arguments: str | None = None
    """While a SkillScript runs: its arguments, which are all that the model composed."""

    @property
    def sources(self) -> set[str]:
        """The sites and MCP servers whose private data the model has seen."""
        return self.record.notes().sources | (self.outer.sources if self.outer else set())

    def add_sources(self, sources: Iterable[str]) -> None:
        sources = set(sources)
        if sources and not sources <= self.record.notes().sources:
            with self.record.editing_notes() as notes:
                notes.sources |= sources
        if self.outer:
            self.outer.add_sources(sources)

    def for_skill(self, arguments: str) -> "DataFlow":
        return replace(self, skill_arguments=arguments)

    @property
    def keys(self) -> list[str]:
        """The keys under which answers for this conversation, and for those around it, are stored."""
        return [*filter(None, [self.record.notes().permission_key]), *(self.outer.keys if self.outer else ())]

    def ensure_key(self) -> str:
        with self.record.editing_notes() as notes:
            notes.permission_key = notes.permission_key or new_id()
        return notes.permission_key

    def add_links(self, text: str) -> None:
        """Remember the URLs in a page or a search result. Following one reveals only that it was chosen."""
        self.record.add_link_hashes(set(map(_hash, _links(text))))

    def add_links_of_html(self, page: str, url: str) -> None:
        links = []
        for found in _HREF.findall(page)[: limits.LINKS_PER_PAGE]:
            with suppress(ValueError):
                links.append(urljoin(url, html.unescape(found)))
        self.add_links(" ".join([*links, page]))

    def add_composed(self, text: str) -> None:
        """Remember the new URLs in text that the model sends out, as negative hashes.

        A search box or a draft may show that text again, and such a URL must not pass for one of the page's.
        """
        if self.sources:
            readings = " ".join({text, unquote(text), unquote(text.replace("&", " "))})
            # A URL may be inside another one, as the value of a query parameter.
            hashes = set(map(_hash, _links(readings) | _links(readings.replace("http", " http"))))
            self.record.add_link_hashes({-each for each in hashes if not self.record.has_link_hash(each)})

    def knows(self, url: str) -> bool:
        """Whether somebody other than the model wrote this exact URL."""
        url = _with_path(url.strip())
        if self.record.has_link_hash(_hash(url)) and not self.record.has_link_hash(-_hash(url)):
            return True
        if self.outer:  # The messages of this conversation were written by a skill, from a model's arguments.
            return self.outer.knows(url)
        host = host_of(url)
        return any(host in text.lower() and url in _typed_links(text) for text in self.record.user_texts())


def _links(text: str) -> set[str]:
    """Each URL in the text, in every spelling in which a model might reasonably copy it."""
    links: set[str] = set()
    for found in itertools.islice(
        _URL.finditer(text[:SCANNED_CHARACTERS].replace("](", " ")), limits.LINKS_PER_PAGE
    ):
        written = found[0]
        spellings = {written, written.replace("\\", "")}
        if "&amp;" in written:
            spellings.add(html.unescape(written))
        if not written.isascii():  # Chinese and Japanese text has no space after a URL.
            spellings |= {_NOT_ASCII.split(written, 1)[0], percent_encoded(written)}
        for url in spellings:
            links.update(map(_with_path, {url, url.rstrip(_PUNCTUATION), url.partition("#")[0]}))
    return links


def _typed_links(text: str) -> set[str]:
    """People often leave out the scheme."""
    return _links(text) | _links(
        " ".join(f"https://{url} http://{url}" for url in _URL_WITHOUT_SCHEME.findall(text))
    )


def _with_path(url: str) -> str:
    return f"{url}/" if _ORIGIN_ONLY.fullmatch(url) else url


def _hash(url: str) -> int:
    return int.from_bytes(hashlib.blake2b(url.encode(errors="replace"), digest_size=8).digest()) >> 1
