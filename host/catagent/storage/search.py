"""Listing and searching conversations.

There is no index: one would cost every turn a write, and keep words of deleted conversations. This reads the
messages themselves, on a thread and a connection of its own, and stops at a page of hits.
"""

import re
import threading
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from catagent.storage.database import Database
from catagent.util import jsontext
from catagent.util.aio import in_thread

PAGE = 50
MOST_WORDS = 12
AROUND = 60

AT_ONCE = 100
_SOME = f"FROM messages WHERE conversation = ?1 AND position >= ?2 AND position < ?2 + {AT_ONCE}"
_TEXT = (
    "CASE json_type(body, '$.content') WHEN 'text' THEN json_extract(body, '$.content') ELSE"
    " (SELECT group_concat(json_extract(value, '$.text'), ' ') FROM json_each(body, '$.content')) END"
)


class ConversationSummary(Struct):
    owner: str
    id: str
    title: str
    updatetime: int
    length: int
    snippet: str = ""


async def find_conversations(
    folder: Path, query: str, owner: str | None, skip: int
) -> list[ConversationSummary]:
    """Newest first: those whose title or messages hold every word of `query`, in any letter case."""
    unwanted = threading.Event()
    try:
        return await in_thread(lambda: _find(folder, query[:500].split()[:MOST_WORDS], owner, skip, unwanted))
    finally:
        unwanted.set()


def _find(
    folder: Path, words: list[str], owner: str | None, skip: int, unwanted: threading.Event
) -> list[ConversationSummary]:
    found: list[ConversationSummary] = []
    sieves = {word: _sieve(word) for word in words}
    with closing(Database(folder)) as database:
        for key, *fields in database.read(
            "SELECT key, owner, id, title, updatetime, length FROM conversations"
            " WHERE owner = ifnull(?, owner) AND length ORDER BY updatetime DESC LIMIT ?",
            owner,
            -1 if words else skip + PAGE,
        ):
            if len(found) == skip + PAGE or unwanted.is_set():
                break
            listed = ConversationSummary(*fields)
            for word in (word for word in words if word.lower() not in listed.title.lower()):
                if not (snippet := _snippet(database, key, listed.length, word, sieves[word])):
                    break
                listed.snippet = listed.snippet or snippet
            else:
                found.append(listed)
    return found[skip:]


def _sieve(word: str) -> re.Pattern[bytes]:
    """For stored JSON with its ASCII letters in lower case. It also fits what is not a message's text."""
    letters = jsontext.encode(word)[1:-1]
    forms = ({each.encode().lower() for each in (c, c.lower(), c.upper())} for c in letters)
    return re.compile(b"".join(b"(?:%b)" % b"|".join(map(re.escape, alike)) for alike in forms))


def _snippet(database: Database, key: int, length: int, word: str, sieve: re.Pattern[bytes]) -> str:
    for start in range(0, length, AT_ONCE):
        ((stored,),) = database.read(f"SELECT CAST(group_concat(body) AS BLOB) {_SOME}", key, start)
        if stored and sieve.search(stored.lower()):
            for (text,) in database.read(f"SELECT {_TEXT} {_SOME}", key, start):
                if hit := re.search(re.escape(word), text or "", re.I):
                    return str(text[max(hit.start() - AROUND, 0) : hit.end() + AROUND])
    return ""
