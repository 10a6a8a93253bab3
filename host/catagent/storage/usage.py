"""Records the tokens used and their cost, per owner, day and model."""

from datetime import date, timedelta

from msgspec import Struct

from catagent.storage.database import Database
from catagent.types.messages import Usage


class UsageRecord(Struct):
    owner: str
    day: str
    model: str
    inputTokens: int
    outputTokens: int
    cost: float
    """The cost in US dollars of the requests whose price is known."""
    estimatedTokens: int
    """How many of the tokens the host counted itself, because the provider reported no usage."""
    unpricedTokens: int
    """How many of the tokens have no known price, and so are missing from `cost`."""
    unattendedTokens: int
    """How many of the user's own tokens were used by tasks and skills."""


class UsageStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, owner: str, model_id: str, usage: Usage, *, unattended: bool = False) -> None:
        tokens = usage.inputTokens + usage.outputTokens
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, (SELECT id FROM folder))"
                " ON CONFLICT (owner, day, model, origin) DO UPDATE SET"
                " input_tokens = input_tokens + excluded.input_tokens,"
                " output_tokens = output_tokens + excluded.output_tokens, cost = cost + excluded.cost,"
                " estimated_tokens = estimated_tokens + excluded.estimated_tokens,"
                " unpriced_tokens = unpriced_tokens + excluded.unpriced_tokens,"
                " unattended_tokens = unattended_tokens + excluded.unattended_tokens",
                (
                    owner,
                    date.today().isoformat(),
                    model_id,
                    usage.inputTokens,
                    usage.outputTokens,
                    usage.cost or 0,
                    tokens if usage.estimated else 0,
                    tokens if usage.cost is None else 0,
                    tokens if unattended else 0,
                ),
            )

    def recent(self, days: int) -> list[UsageRecord]:
        """Return the usage of the last `days` days, including today, oldest first."""
        first = (date.today() - timedelta(days - 1)).isoformat()
        rows = self._database.read(
            "SELECT owner, day, model, sum(input_tokens), sum(output_tokens), sum(cost),"
            " sum(estimated_tokens), sum(unpriced_tokens), sum(unattended_tokens)"
            " FROM usage WHERE day >= ? GROUP BY day, owner, model ORDER BY day, owner, model",
            first,
        )
        return [UsageRecord(*row) for row in rows]

    def today(self, owner: str, *, unattended: bool = False) -> int:
        tokens = "unattended_tokens" if unattended else "input_tokens + output_tokens"
        rows = self._database.read(
            f"SELECT total({tokens}) FROM usage WHERE owner = ? AND day = ?",
            owner,
            date.today().isoformat(),
        )
        return int(rows[0][0])
