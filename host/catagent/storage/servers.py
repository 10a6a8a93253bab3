"""The MCP servers that the user has added."""

from collections.abc import Callable, Mapping

from msgspec import Raw, Struct

from catagent.errors import HostError
from catagent.storage.changes import Changes
from catagent.storage.database import Database, decoder
from catagent.util import jsontext

TOPIC = "mcp"


class ServerTool(Struct, frozen=True):
    name: str
    description: str
    schema: Raw
    read_only: bool


class Server(Struct, frozen=True):
    id: str
    name: str
    createtime: int
    updatetime: int
    """Changes with anything that a connection depends on."""
    url: str = ""
    command: tuple[str, ...] = ()
    path: str = ""
    """The PATH under which it was added. A browser's is often bare."""
    secret_entry: str = ""
    """In the keyring: its headers or its environment, as a JSON object."""
    secret_names: tuple[str, ...] = ()
    signed_in: bool = False
    enabled: bool = True
    tools: tuple[ServerTool, ...] = ()
    modes: dict[str, str] = {}
    """By tool: "off" or "ask". The others are on."""
    checktime: int = 0
    problem: str = ""
    """Why the last attempt to connect failed."""


_server = decoder(Server)


class ServerStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes
        self.all = changes.cached(TOPIC, self._load)
        """By id, oldest first. The same object comes back until one changes."""

    def _load(self) -> Mapping[str, Server]:
        rows = self._database.read("SELECT id, body FROM mcp_servers ORDER BY rowid")
        return {key: _server(body) for key, body in rows}

    def named(self, name: str) -> Server | None:
        servers = self.all()
        return servers.get(name) or next(
            (s for s in servers.values() if s.name.casefold() == name.casefold()), None
        )

    def get(self, name: str) -> Server:
        if server := self.named(name):
            return server
        raise HostError("not_found", f'MCP server "{name}" not found.')

    def put(self, server: Server) -> None:
        with self._changes.writing(TOPIC) as connection:
            connection.execute(
                "INSERT INTO mcp_servers VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                (server.id, jsontext.encode(server)),
            )

    def change(self, server_id: str, edit: Callable[[Server], Server]) -> None:
        with self._changes.writing(TOPIC) as connection:
            for (body,) in connection.execute(
                "SELECT body FROM mcp_servers WHERE id = ?", (server_id,)
            ).fetchall():
                changed = jsontext.encode(edit(_server(body)))
                connection.execute("UPDATE mcp_servers SET body = ? WHERE id = ?", (changed, server_id))

    def remove(self, server_id: str) -> None:
        with self._changes.writing(TOPIC) as connection:
            connection.execute("DELETE FROM mcp_servers WHERE id = ?", (server_id,))
            connection.execute("DELETE FROM answers WHERE kind = 'mcp' AND subject = ?", (server_id,))

    def tokens(self, server_id: str) -> dict[str, tuple[str, float | None]]:
        """The keyring entries of its sign-in, with their expiry, by the SDK's key."""
        rows = self._database.read("SELECT key, entry, expiry FROM mcp_tokens WHERE server = ?", server_id)
        return {key: (entry, expiry) for key, entry, expiry in rows}

    def swap_token(self, server_id: str, key: str, old: str, new: str, expiry: float | None = None) -> bool:
        """Replace an entry, unless another process has. An empty name stands for none."""
        with self._database.write() as connection:
            if self.tokens(server_id).get(key, ("",))[0] != old:
                return False
            connection.execute("DELETE FROM mcp_tokens WHERE server = ? AND key = ?", (server_id, key))
            if new:
                connection.execute(
                    "INSERT INTO mcp_tokens VALUES (?, ?, ?, ?)", (server_id, key, new, expiry)
                )
        return True
