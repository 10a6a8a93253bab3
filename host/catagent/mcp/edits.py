"""Works out what an edit does to an MCP server, and what it would delete, before anything is stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from catagent.errors import error_prefix, invalid
from catagent.storage.servers import Server, ServerStore
from catagent.util import new_id, now

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig


@dataclass
class Edit:
    old: Server | None
    new: Server
    """It still names the old keyring entry."""
    kept: tuple[str, ...]
    """The names of the saved headers or variables that stay."""
    added: dict[str, str]
    losses: list[str]


def plan_edit(
    store: ServerStore, old: Server | None, form: "ServerConfig", path: str, server_id: str = ""
) -> Edit:
    before = old or Server(server_id or new_id(), "", now(), 0)
    if form.name != before.name and (namesake := store.named(form.name)) and namesake.id != before.id:
        raise invalid("You have a server of this name already.", field="name")
    new = replace(_relocated(before, form), name=form.name, path=path or before.path)
    if form.env if new.url else form.headers:
        raise invalid("Headers are for a URL, and variables are for a command.", field="secrets")
    added = (form.headers if new.url else form.env) or {}

    normal = str.lower if before.url else str  # The case of a header's name does not matter.
    if unknown := [name for name in form.forget if normal(name) not in map(normal, before.secret_names)]:
        raise invalid(f'The server has no saved header or variable "{unknown[0]}".', field="secrets")
    replaced = {normal(name) for name in (*added, *form.forget)}
    kept = tuple(name for name in before.secret_names if normal(name) not in replaced)

    losses = []
    if new.destination != before.destination:
        losses = _lost_by_moving(store, before, kept)
        new, kept = replace(new, signed_in=False, tools=(), problem=""), ()
    if (
        added
        or kept != before.secret_names
        or (new.destination, new.path) != (before.destination, before.path)
    ):
        new = replace(new, updatetime=max(now(), before.updatetime + 1), checktime=0)
    return Edit(old, _restricted(new, form), kept, added, losses)


def plan_import(store: ServerStore, form: "ServerConfig", path: str) -> Edit:
    """An imported server replaces its namesake, if the user agrees."""
    old = store.named(form.name)
    with error_prefix(form.name):
        edit = plan_edit(store, old, form, path)
    if old is None:
        return edit
    new = edit.new
    if edit.added and edit.kept:
        # A variable such as a registry's or an API's address decides where the other secrets are sent.
        edit.losses.append(f'"{old.name}" will lose its saved {", ".join(edit.kept)}.')
        edit.kept = ()
    if edit.added or (new.destination, new.enabled, new.modes) != (old.destination, old.enabled, old.modes):
        target = new.url or " ".join(new.command)
        edit.losses.insert(0, f'Your server "{old.name}" will be replaced by the imported one ({target}).')
    return edit


def _relocated(server: Server, form: "ServerConfig") -> Server:
    if form.url:
        server = replace(server, url=form.url, command=(), cwd="")
    elif form.command:
        server = replace(server, url="", command=(form.command, *form.args))
    if not (server.url or server.command):
        raise invalid("Give either a URL or a command.", field="where")
    if form.cwd and server.url:
        raise invalid("Only a command has a working folder.", field="cwd")
    if form.cwd and not form.problem and not (Path(form.cwd).is_absolute() and Path(form.cwd).is_dir()):
        raise invalid("The working folder must be the full path of an existing folder.", field="cwd")
    return server if form.cwd is None else replace(server, cwd=form.cwd)


def _restricted(server: Server, form: "ServerConfig") -> Server:
    """A form can switch the server or its tools off. It never undoes the user's own restrictions."""
    modes = server.modes
    if form.only_tools is not None:
        modes = dict.fromkeys(modes, "off") | {name: modes.get(name, "on") for name in form.only_tools}
    return replace(
        server,
        enabled=server.enabled and not (form.disabled or form.problem),
        problem=form.problem or server.problem,
        modes=modes | dict.fromkeys(form.tools_off, "off"),
        new_tools_off=server.new_tools_off or form.only_tools is not None,
    ).with_tools(server.tools)


def _lost_by_moving(store: ServerStore, server: Server, secret_names: tuple[str, ...]) -> list[str]:
    lost = []
    if secret_names:
        lost.append(f"its saved {', '.join(secret_names)}")
    if server.signed_in:
        lost.append("its sign-in")
    if store.has_answers(server.id):
        lost.append("your remembered permission answers")
    if not lost:
        return []
    return [f'"{server.name}" will lose {" and ".join(lost)}, because its URL, command or folder changes.']
