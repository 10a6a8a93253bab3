"""Tokens used, per owner, day and model."""

from datetime import date, timedelta

from msgspec import Struct

from catagent.messages import Usage
from catagent.storage.database import Database


class Record(Struct):
    owner: str
    day: str
    model: str
    inputTokens: int
    outputTokens: int
    cost: float
    """In US dollars, of the requests whose price is known."""


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner: str, model_id: str, usage: Usage) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, day, model) DO UPDATE SET"
                " input_tokens = input_tokens + excluded.input_tokens,"
                " output_tokens = output_tokens + excluded.output_tokens, cost = cost + excluded.cost",
                (
                    owner,
                    date.today().isoformat(),
                    model_id,
                    usage.inputTokens,
                    usage.outputTokens,
                    usage.cost or 0,
                ),
            )

    def recent(self, days: int) -> list[Record]:
        """Oldest first. Today is the last of the `days`."""
        first = (date.today() - timedelta(days - 1)).isoformat()
        rows = self._database.read("SELECT * FROM usage WHERE day >= ? ORDER BY day, owner, model", first)
        return [Record(*row) for row in rows]

    def today(self, owner: str) -> int:
        rows = self._database.read(
            "SELECT total(input_tokens + output_tokens) FROM usage WHERE owner = ? AND day = ?",
            owner,
            date.today().isoformat(),
        )
        return int(rows[0][0])
