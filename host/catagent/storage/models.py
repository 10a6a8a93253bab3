"""The models that the user has set up."""

import hashlib
from collections.abc import Callable
from typing import Any, Literal, get_args

import msgspec
from msgspec.structs import replace

from catagent.errors import HostError
from catagent.storage.database import Database, decoder
from catagent.util import jsontext

Role = Literal["default", "summary"]

HOW_TO_ADD = "Add a model on the options page, or run `catagent model add` to see how."


Ability = Literal[
    "vision", "pdf", "audio", "image-output", "tools", "reasoning", "adaptive-thinking", "starts-thinking"
]


ABILITIES: tuple[Ability, ...] = get_args(Ability)


class Rates(msgspec.Struct, frozen=True, omit_defaults=True):
    """Prices in US dollars per million tokens, for requests with more input tokens than `above`."""

    input: float
    output: float
    cache_read: float | None = None
    cache_write: float | None = None
    above: int = 0
    output_image: float | None = None
    minutes: tuple[int, ...] = ()
    """If these prices apply to only a part of the day, its start and end in minutes after midnight UTC."""


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """A model's limits, prices and abilities according to one source. Unknown ones are left empty."""

    context_window: int | None = None
    output_limit: int | None = None
    prices: tuple[Rates, ...] = ()
    abilities: dict[Ability, bool] = {}

    def over(self, other: "Facts") -> "Facts":
        """Return these facts, with the gaps filled from `other`."""
        return Facts(
            self.context_window or other.context_window,
            self.output_limit or other.output_limit,
            self.prices or other.prices,
            other.abilities | self.abilities,
        )


Level = Literal["off", "minimal", "low", "medium", "high"]
ToolState = Literal["simplified", "left out"]


class Adjustments(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a model's refusals and answers have shown about it. Editing the model resets all of this."""

    context_window: int | None = None
    output_limit: int | None = None
    token_ratio: float = 1
    """The model's count of tokens, divided by our estimate."""
    fields: dict[str, str] = {}
    """The refused fields of the request body by dotted path, each with the name to use instead, or ""."""
    options: frozenset[str] = frozenset()
    """The options of a request that are refused whatever their value."""
    values: tuple[str, ...] = ()
    """Hashes of the refused values of other options."""
    reasoning: dict[Level, Level | None] = {}
    """The level to send in place of each refused one. None leaves the option out."""
    adaptive_thinking: bool | None = None
    thinking_binding: Literal["server", "client"] | None = None
    """Who drops earlier thinking that is bound to a prompt that has changed, if the model requires that."""
    tools: dict[str, ToolState] = {}
    """The refused tools by a hash of their definition, so that a corrected tool is tried again."""
    most_tools: int | None = None
    most_images: int | None = None
    file_bytes: int | None = None


class Model(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    provider: str
    """A key of `providers.vendors.VENDORS`."""
    model: str
    """The provider's name for the model."""
    url: str = ""
    name: str = ""
    """A display name, for a model whose id is not meaningful."""
    folder: str = ""
    """The folder that holds a local model's files."""
    max_tokens: int | None = None
    extra_body: dict[str, Any] = {}
    chosen: Facts = Facts()
    """The facts that the user entered. They take precedence over `found`."""
    found: Facts = Facts()
    """The facts reported by the server and the price list."""
    adjustments: Adjustments = Adjustments()
    key_entry: str | None = None
    """The name of the keyring entry that holds the key."""
    key_variable: str | None = None
    """The name of an environment variable that holds the key."""
    headers_entry: str | None = None
    """The name of the keyring entry that holds custom headers, as JSON."""
    header_names: tuple[str, ...] = ()
    """The names in `headers_entry`. Empty if they were saved before names were recorded."""
    answered: str = ""
    """The model's `fingerprint` at its last successful reply. Empty after a failed test or a rejected key."""

    @property
    def fingerprint(self) -> str:
        """A hash of all the settings that determine whether a request succeeds."""
        destination = (self.provider, self.url, self.model, self.folder)
        credentials = (self.key_entry, self.key_variable, self.headers_entry)
        settings = (destination, credentials, self.max_tokens, self.extra_body)
        return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()[:16]

    @property
    def entries(self) -> set[str]:
        """The names of the keyring entries that the model uses."""
        return {entry for entry in (self.key_entry, self.headers_entry) if entry}


_model = decoder(Model)


class ModelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Model]:
        """Return all models with the default first. That is the user's choice, or else the oldest model."""
        rows = self._database.read("SELECT body FROM models ORDER BY is_default DESC, rowid")
        return [_model(body) for (body,) in rows]

    def find(self, model_id: str) -> Model | None:
        rows = self._database.read("SELECT body FROM models WHERE id = ?", model_id)
        return _model(rows[0][0]) if rows else None

    def get(self, model_id: str) -> Model:
        """Return a model, or raise if the id is unknown.

        There is no fallback to another model, because text meant for a local model must not be sent
        elsewhere.
        """
        if model := self.find(model_id):
            return model
        known = ", ".join(model.id for model in self.all()) or "none"
        raise HostError("not_found", f'Model "{model_id}" not found. Models set up: {known}. {HOW_TO_ADD}')

    def default(self) -> Model:
        for model in self.all():
            return model
        raise HostError("not_found", f"No model is set up. {HOW_TO_ADD}")

    def put(self, model: Model) -> None:
        self.change(model.id, lambda _: model)

    def change(self, model_id: str, edit: Callable[[Model | None], Model], *, default: bool = False) -> Model:
        """Read and replace a model, or add it, in one transaction."""
        with self._database.write() as connection:
            model = edit(self.find(model_id))
            connection.execute(
                "INSERT INTO models (id, body) VALUES (?, ?)"
                " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                (model_id, jsontext.encode(model)),
            )
            if default:
                connection.execute("UPDATE models SET is_default = (id = ?)", (model_id,))
        return model

    def record(self, model: Model, **learned: object) -> None:
        """Store what a request revealed about `model`, unless it has been reconfigured or removed since."""

        def updated() -> Model | None:
            current = self.find(model.id)
            if current and current.fingerprint == model.fingerprint:
                return new if (new := replace(current, **learned)) != current else None
            return None

        if updated():  # Most requests reveal nothing new, and should not wait for the write lock.
            with self._database.write() as connection:
                if new := updated():
                    connection.execute(
                        "UPDATE models SET body = ? WHERE id = ?", (jsontext.encode(new), model.id)
                    )

    def chosen(self, role: Role) -> str:
        """Return the id of the model that the user gave this role, or "" if there is none."""
        rows = self._database.read(f"SELECT id FROM models WHERE is_{role}")
        return rows[0][0] if rows else ""

    def choose(self, role: Role, model_id: str) -> None:
        """Give a role to a model. An empty id clears the role."""
        with self._database.write() as connection:
            if model_id:
                self.get(model_id)
            connection.execute(f"UPDATE models SET is_{role} = (id = ?)", (model_id,))

    def remove(self, model_id: str) -> Model:
        with self._database.write() as connection:
            model = self.get(model_id)
            connection.execute("DELETE FROM models WHERE id = ?", (model_id,))
        return model
