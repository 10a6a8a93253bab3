"""Lists and searches stored conversations.

There is no search index, because it would add a write to every turn and keep the words of deleted
conversations. A search reads the messages themselves, in its own thread and with its own connection, and
stops when it has a page of results.
"""

import re
import threading
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from catagent.storage.database import Database
from catagent.util import jsontext
from catagent.util.aio import in_thread

PAGE_SIZE = 50
MAX_WORDS = 12
SNIPPET_CONTEXT = 60

BATCH_SIZE = 100
_BATCH = f"FROM messages WHERE conversation = ?1 AND position >= ?2 AND position < ?2 + {BATCH_SIZE}"
_MESSAGE_TEXT = (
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
    """Return the conversations whose title or messages contain every word of `query`, newest first.

    The search ignores letter case.
    """
    cancelled = threading.Event()
    try:
        return await in_thread(lambda: _find(folder, query[:500].split()[:MAX_WORDS], owner, skip, cancelled))
    finally:
        cancelled.set()


def _find(
    folder: Path, words: list[str], owner: str | None, skip: int, cancelled: threading.Event
) -> list[ConversationSummary]:
    found: list[ConversationSummary] = []
    prefilters = {word: _prefilter(word) for word in words}
    with closing(Database(folder)) as database:
        for key, *fields in database.read(
            "SELECT key, owner, id, title, updatetime, length FROM conversations"
            " WHERE owner = ifnull(?, owner) AND length ORDER BY updatetime DESC LIMIT ?",
            owner,
            -1 if words else skip + PAGE_SIZE,
        ):
            if len(found) == skip + PAGE_SIZE or cancelled.is_set():
                break
            summary = ConversationSummary(*fields)
            for word in (word for word in words if word.lower() not in summary.title.lower()):
                if not (snippet := _snippet(database, key, summary.length, word, prefilters[word])):
                    break
                summary.snippet = summary.snippet or snippet
            else:
                found.append(summary)
    return found[skip:]


def _prefilter(word: str) -> re.Pattern[bytes]:
    """Build a fast pattern that rules out messages before their JSON is parsed.

    The pattern is matched against stored JSON whose ASCII letters are in lower case. It can also match
    outside a message's text, so each hit must be confirmed.
    """
    letters = jsontext.encode(word)[1:-1]
    forms = ({each.encode().lower() for each in (c, c.lower(), c.upper())} for c in letters)
    return re.compile(b"".join(b"(?:%b)" % b"|".join(map(re.escape, variants)) for variants in forms))


def _snippet(database: Database, key: int, length: int, word: str, prefilter: re.Pattern[bytes]) -> str:
    """Return the text around the first occurrence of `word` in a conversation, or "" if there is none."""
    for start in range(0, length, BATCH_SIZE):
        ((stored,),) = database.read(f"SELECT CAST(group_concat(body) AS BLOB) {_BATCH}", key, start)
        if stored and prefilter.search(stored.lower()):
            for (text,) in database.read(f"SELECT {_MESSAGE_TEXT} {_BATCH}", key, start):
                if hit := re.search(re.escape(word), text or "", re.I):
                    return str(text[max(hit.start() - SNIPPET_CONTEXT, 0) : hit.end() + SNIPPET_CONTEXT])
    return ""
