"""The user's global settings, which do not belong to a script, skill or model."""

from collections.abc import Callable
from typing import TypeVar

from catagent.storage.database import Database, decoder
from catagent.util import jsontext

T = TypeVar("T")


class Preferences:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str, default: T) -> T:
        rows = self._database.read("SELECT body FROM preferences WHERE name = ?", name)
        return decoder(type(default))(rows[0][0]) if rows else default

    def put(self, name: str, value: object) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO preferences VALUES (?, ?)", (name, jsontext.encode(value))
            )

    def change(self, name: str, default: T, edit: Callable[[T], T]) -> None:
        """Read and replace a value in one transaction."""
        with self._database.write() as connection:
            body = jsontext.encode(edit(self.get(name, default)))
            connection.execute("INSERT OR REPLACE INTO preferences VALUES (?, ?)", (name, body))
