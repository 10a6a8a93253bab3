"""The models that the user has set up."""

from typing import Literal

import msgspec

from catagent import jsontext
from catagent.errors import HostError
from catagent.storage.database import Database

ProviderName = Literal["openai", "local"]

HOW_TO_ADD = "Add one in a terminal with `catagent model add`."


class Model(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    provider: ProviderName
    model: str
    """The provider's name for it."""
    url: str = ""
    folder: str = ""
    """Where a local model's files are."""
    context_window: int | None = None
    max_tokens: int | None = None
    key_entry: str | None = None
    """The name of the keyring entry that holds the key."""
    key_variable: str | None = None
    """The name of an environment variable that holds the key."""


_model = msgspec.json.Decoder(Model)


class ModelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Model]:
        """Every model, the default first: the user's choice, else the oldest."""
        rows = self._database.read("SELECT body FROM models ORDER BY is_default DESC, rowid")
        return [_model.decode(body) for (body,) in rows]

    def find(self, model_id: str) -> Model | None:
        rows = self._database.read("SELECT body FROM models WHERE id = ?", model_id)
        return _model.decode(rows[0][0]) if rows else None

    def get(self, model_id: str) -> Model:
        """An unknown id never means another model: text meant for a local one must not go elsewhere."""
        if model := self.find(model_id):
            return model
        known = ", ".join(model.id for model in self.all()) or "none"
        raise HostError("not_found", f'Model "{model_id}" not found. Models set up: {known}. {HOW_TO_ADD}')

    def default(self) -> Model:
        for model in self.all():
            return model
        raise HostError("not_found", f"No model is set up. {HOW_TO_ADD}")

    def put(self, model: Model) -> None:
        with self._database.write() as connection:
            connection.execute(
                "INSERT INTO models (id, body) VALUES (?, ?)"
                " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                (model.id, jsontext.encode(model)),
            )

    def set_default(self, model_id: str) -> None:
        with self._database.write() as connection:
            connection.execute("UPDATE models SET is_default = (id = ?)", (model_id,))

    def remove(self, model_id: str) -> None:
        with self._database.write() as connection:
            connection.execute("DELETE FROM models WHERE id = ?", (model_id,))
