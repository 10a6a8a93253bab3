"""Listing and searching conversations.

There is no index: one would cost every turn a write, and keep words of deleted conversations. This reads the
messages themselves, on a thread and a connection of its own, and stops at a page of hits.
"""

import re
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from catagent import jsontext
from catagent.storage.database import FILE_NAME
from catagent.threads import in_thread

PAGE = 50
MOST_WORDS = 12
AROUND = 60

_TEXT = (
    "CASE json_type(body, '$.content') WHEN 'text' THEN json_extract(body, '$.content') ELSE"
    " (SELECT group_concat(json_extract(value, '$.text'), ' ') FROM json_each(body, '$.content')) END"
)


class Listed(Struct):
    owner: str
    id: str
    title: str
    updatetime: int
    length: int
    snippet: str = ""


async def find_conversations(folder: Path, query: str, owner: str | None, skip: int) -> list[Listed]:
    """Newest first: those whose title or messages hold every word of `query`, in any letter case."""
    unwanted = threading.Event()
    try:
        return await in_thread(lambda: _find(folder, query[:500].split()[:MOST_WORDS], owner, skip, unwanted))
    finally:
        unwanted.set()


def _find(
    folder: Path, words: list[str], owner: str | None, skip: int, unwanted: threading.Event
) -> list[Listed]:
    found: list[Listed] = []
    with closing(sqlite3.connect(folder / FILE_NAME)) as connection:
        for key, *fields in connection.execute(
            "SELECT key, owner, id, title, updatetime, length FROM conversations"
            " WHERE owner = ifnull(?, owner) AND length ORDER BY updatetime DESC",
            (owner,),
        ).fetchall():
            if len(found) == skip + PAGE or unwanted.is_set():
                break
            listed = Listed(*fields)
            for word in (word for word in words if word.lower() not in listed.title.lower()):
                if not (snippet := _snippet(connection, key, word)):
                    break
                listed.snippet = listed.snippet or snippet
            else:
                found.append(listed)
    return found[skip:]


def _snippet(connection: sqlite3.Connection, key: int, word: str) -> str:
    # LIKE is quick, but ignores the case of ASCII letters only. So other cased letters become wildcards.
    stored = "".join(c if c.isascii() or c.lower() == c.upper() else "_" for c in jsontext.encode(word)[1:-1])
    sql = f"SELECT {_TEXT} FROM messages WHERE conversation = ? AND body LIKE ?"
    for (text,) in connection.execute(sql, (key, f"%{stored.replace('%', '_')}%")):
        if hit := re.search(re.escape(word), text or "", re.I):
            return str(text[max(hit.start() - AROUND, 0) : hit.end() + AROUND])
    return ""
