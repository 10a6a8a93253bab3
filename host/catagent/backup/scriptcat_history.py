"""Remembers what earlier imports from ScriptCat contained.

An entry that has not changed since the last import is skipped, which keeps the user's later edits to it.
"""

import hashlib
import json
from collections.abc import Mapping

from catagent.storage.preferences import Preferences

PREFERENCE = "imported from ScriptCat"


class ImportHistory:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._digests: dict[str, str] = preferences.get(PREFERENCE, {})
        self.unchanged: list[str] = []
        """The names of the entries that are skipped because they have not changed."""

    def is_unchanged(self, key: str, content: str) -> bool:
        return self._digests.get(_digest(key)) == _digest(content)

    def removal_warnings(self, key: str) -> list[str]:
        """For an entry that is not installed now, return a warning if it was imported before."""
        return (
            ["You removed it after an earlier import. This import adds it again."]
            if _digest(key) in self._digests
            else []
        )

    def record(self, contents: Mapping[str, str]) -> None:
        self._digests |= {_digest(key): _digest(content) for key, content in contents.items()}
        self._preferences.put(PREFERENCE, self._digests)


def _digest(text: str) -> str:
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:16]
