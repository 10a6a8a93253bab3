"""Remembers what earlier imports from ScriptCat brought in.

An entry that is the same as last time is not imported again, so the user's later changes to it stay.
"""

import hashlib
import json
from collections.abc import Mapping

from catagent.storage.preferences import Preferences

PREFERENCE = "imported from ScriptCat"


class History:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences
        self._digests: dict[str, str] = preferences.get(PREFERENCE, {})
        self.unchanged: list[str] = []
        """The names of the entries that are skipped for this reason."""

    def has(self, key: str, content: str) -> bool:
        return self._digests.get(_digest(key)) == _digest(content)

    def if_removed(self, key: str) -> list[str]:
        """The warning for an entry that is not here now, if it was imported before."""
        return (
            ["You removed it after an earlier import. It comes back."]
            if _digest(key) in self._digests
            else []
        )

    def record(self, contents: Mapping[str, str]) -> None:
        self._digests |= {_digest(key): _digest(content) for key, content in contents.items()}
        self._preferences.put(PREFERENCE, self._digests)


def _digest(text: str) -> str:
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:16]
