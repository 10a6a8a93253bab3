"""The MCP servers that the user has added."""

import sqlite3
from collections.abc import Callable, Mapping, Sequence

from msgspec import Raw, Struct
from msgspec.structs import replace

from catagent.errors import HostError
from catagent.storage.changes import Changes
from catagent.storage.database import Database, decoder
from catagent.storage.edits import changed_meanwhile
from catagent.util import jsontext

TOPIC = "mcp"
_PERMISSIONS = (
    "answers WHERE (kind = 'mcp' AND subject = ?1) OR (kind = 'mcp_tool' AND instr(subject, ?1 || ' ') = 1)"
)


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
    """Changes whenever a setting that the connection depends on changes."""
    url: str = ""
    command: tuple[str, ...] = ()
    path: str = ""
    """The value of PATH when the server was added. The PATH that a browser passes on is often minimal."""
    secret_entry: str = ""
    """The keyring entry that holds the server's headers or environment variables, as a JSON object."""
    secret_names: tuple[str, ...] = ()
    signed_in: bool = False
    enabled: bool = True
    tools: tuple[ServerTool, ...] = ()
    modes: dict[str, str] = {}
    """The mode of each tool, "off" or "ask". Tools that are not listed are on."""
    checktime: int = 0
    problem: str = ""
    """Why the last attempt to connect failed, or why the server was switched off when it was imported."""
    cwd: str = ""
    """The folder that a local server starts in. Empty for the home folder."""
    new_tools_off: bool = False
    """Whether tools missing from `modes` are off. Set if an imported config listed the allowed tools."""
    sse: bool = False
    """Whether imported settings said that the server uses the older SSE transport, so it is tried first."""
    variables: tuple[str, ...] = ()
    """The placeholders, such as "${TOKEN}", that stand for values which an import took from the environment.

    The URL, command, folder, headers and `env` keep the placeholders. The values are in the keyring entry.
    """
    variables_id: str = ""
    """A random id that changes with the values of the placeholders in the URL, command or folder."""

    @property
    def destination(self) -> tuple[object, ...]:
        """The URL or program that receives the server's secrets, and that its permissions apply to."""
        return self.url.rstrip("/"), self.command, self.cwd, self.variables_id

    @property
    def destination_variables(self) -> list[str]:
        return [name for name in self.variables if name in " ".join([self.url, *self.command, self.cwd])]

    def with_tools(self, tools: tuple[ServerTool, ...]) -> "Server":
        unlisted = {tool.name: "off" for tool in tools} if self.new_tools_off else {}
        return replace(self, tools=tools, modes=unlisted | self.modes)


_server = decoder(Server)


class ServerStore:
    def __init__(self, database: Database, changes: Changes) -> None:
        self._database = database
        self._changes = changes
        self.all = changes.cached(TOPIC, self._load)
        """Returns the servers by id, oldest first. The result is cached until a server changes."""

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

    def save(self, changes: Sequence[tuple[Server | None, Server]]) -> list[str]:
        """Apply (old, new) pairs in one transaction, and return the keyring entries that are now unused.

        A server whose destination changes loses its sign-in and its remembered permissions.
        """
        unused = []
        with self._changes.writing(TOPIC) as connection:
            for old, new in changes:
                servers = dict(self._load())
                current = servers.pop(new.id, None)
                name_taken = any(other.name.casefold() == new.name.casefold() for other in servers.values())
                if _user_settings(current) != _user_settings(old) or (
                    name_taken and not (old and old.name == new.name)
                ):
                    raise changed_meanwhile(f'The MCP server "{new.name}"')
                if old and old.destination != new.destination:
                    unused += self._delete_permissions_and_tokens(connection, old.id)
                if old and old.secret_entry != new.secret_entry:
                    unused.append(old.secret_entry)
                connection.execute(
                    "INSERT INTO mcp_servers VALUES (?, ?)"
                    " ON CONFLICT (id) DO UPDATE SET body = excluded.body",
                    (new.id, jsontext.encode(new)),
                )
        return unused

    def change(self, server_id: str, edit: Callable[[Server], Server]) -> None:
        with self._changes.writing(TOPIC) as connection:
            for (body,) in connection.execute(
                "SELECT body FROM mcp_servers WHERE id = ?", (server_id,)
            ).fetchall():
                changed = jsontext.encode(edit(_server(body)))
                connection.execute("UPDATE mcp_servers SET body = ? WHERE id = ?", (changed, server_id))

    def remove(self, server_id: str) -> list[str]:
        """Remove a server, and return the keyring entries that it used."""
        with self._changes.writing(TOPIC) as connection:
            server = self._load().get(server_id)
            connection.execute("DELETE FROM mcp_servers WHERE id = ?", (server_id,))
            return [
                server.secret_entry if server else "",
                *self._delete_permissions_and_tokens(connection, server_id),
            ]

    def has_answers(self, server_id: str) -> bool:
        return bool(self._database.read(f"SELECT 1 FROM {_PERMISSIONS} LIMIT 1", server_id))

    def tokens(self, server_id: str) -> dict[str, tuple[str, float | None]]:
        """Return the keyring entry and expiry time of each OAuth token, by the key that the MCP SDK uses."""
        rows = self._database.read("SELECT key, entry, expiry FROM mcp_tokens WHERE server = ?", server_id)
        return {key: (entry, expiry) for key, entry, expiry in rows}

    def swap_token(self, server: Server, key: str, old: str, new: str, expiry: float | None = None) -> bool:
        """Replace a token's keyring entry `old` with `new`.

        An empty name means no entry. Returns False, and changes nothing, if another process has already
        replaced it.
        """
        with self._database.write() as connection:
            current = self._load().get(server.id)
            if current is None or current.destination != server.destination:
                raise changed_meanwhile(f'The MCP server "{server.name}"')
            if self.tokens(server.id).get(key, ("",))[0] != old:
                return False
            connection.execute("DELETE FROM mcp_tokens WHERE server = ? AND key = ?", (server.id, key))
            if new:
                connection.execute(
                    "INSERT INTO mcp_tokens VALUES (?, ?, ?, ?)", (server.id, key, new, expiry)
                )
        return True

    def _delete_permissions_and_tokens(self, connection: sqlite3.Connection, server_id: str) -> list[str]:
        """Delete the server's remembered permissions and OAuth tokens.

        Returns the tokens' keyring entries.
        """
        entries = [entry for entry, _ in self.tokens(server_id).values()]
        connection.execute("DELETE FROM mcp_tokens WHERE server = ?", (server_id,))
        connection.execute(f"DELETE FROM {_PERMISSIONS}", (server_id,))
        return entries


def _user_settings(server: Server | None) -> Server | None:
    """Return the server without the fields that are updated by connecting to it."""
    return server and replace(server, tools=(), checktime=0, problem="")
