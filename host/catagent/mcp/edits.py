"""Works out the result of editing an MCP server, and what the edit would delete, before it is saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from catagent.errors import invalid
from catagent.mcp.variables import fill_in
from catagent.storage.servers import Server, ServerStore
from catagent.util import new_id, now

if TYPE_CHECKING:
    from catagent.mcp.config import ServerConfig


@dataclass
class Edit:
    old: Server | None
    new: Server
    """The edited server. Its `secret_entry` is still the old keyring entry."""
    kept: tuple[str, ...]
    """The names of the saved headers or variables that are kept."""
    added: dict[str, str]
    variables: dict[str, str]
    """New values for placeholders."""
    losses: list[str]
    """A sentence for each thing that the edit deletes as a side effect. The user must confirm these."""


def plan_edit(
    store: ServerStore,
    old: Server | None,
    form: "ServerConfig",
    path: str,
    server_id: str = "",
    saved_variables: Mapping[str, str] = {},
) -> Edit:
    before = old or Server(server_id or new_id(), "", now(), 0)
    if form.name != before.name and (same_name := store.named(form.name)) and same_name.id != before.id:
        raise invalid("You already have a server with this name. Choose another name.", field="name")
    new = replace(_with_new_destination(before, form), name=form.name, path=path or before.path)
    new = replace(new, variables=tuple(dict.fromkeys([*before.variables, *form.variables])))
    if any(
        name in form.variables and form.variables[name] != saved_variables.get(name)
        for name in new.destination_variables
    ):
        new = replace(new, variables_id=new_id())
    if form.env if new.url else form.headers:
        raise invalid(
            "A server with a URL takes only headers, and a server with a command takes only environment "
            "variables.",
            field="secrets",
        )
    added = (form.headers if new.url else form.env) or {}

    normalise = str.lower if before.url else str  # Header names are case-insensitive.
    if unknown := [
        name for name in form.forget if normalise(name) not in map(normalise, before.secret_names)
    ]:
        raise invalid(f'The server has no saved header or variable "{unknown[0]}".', field="secrets")
    replaced = {normalise(name) for name in (*added, *form.forget)}
    kept = tuple(name for name in before.secret_names if normalise(name) not in replaced)

    losses = []
    if new.destination != before.destination:
        lost_values = [name for name in before.destination_variables if name not in form.variables]
        losses = _describe_losses(store, before, (*kept, *lost_values))
        new, kept = replace(new, signed_in=False, tools=(), problem=""), ()
    if (
        added
        or form.variables
        or new.sse != before.sse
        or kept != before.secret_names
        or (new.destination, new.path) != (before.destination, before.path)
    ):
        new = replace(new, updatetime=max(now(), before.updatetime + 1), checktime=0)
    return Edit(old, _with_restrictions(new, form), kept, added, form.variables, losses)


def plan_import(
    store: ServerStore, form: "ServerConfig", path: str, saved_variables: Mapping[str, str]
) -> Edit:
    """Plan an import. If a server with the same name exists, the user must agree to replace it."""
    old = store.named(form.name)
    edit = plan_edit(store, old, form, path, saved_variables=saved_variables)
    if old is None:
        return edit
    new = edit.new = edit.new if edit.new.enabled else replace(edit.new, problem=form.problem)
    if edit.added and edit.kept:
        # An imported variable, such as a registry's address, could send the saved secrets somewhere else.
        edit.losses.append(f'"{old.name}" will lose its saved {", ".join(edit.kept)}.')
        edit.kept = ()
    if edit.added or (new.destination, new.enabled, new.modes) != (old.destination, old.enabled, old.modes):
        target = new.url or " ".join(new.command)
        edit.losses.insert(0, f'Your server "{old.name}" will be replaced by the imported one ({target}).')
    return edit


def _with_new_destination(server: Server, form: "ServerConfig") -> Server:
    if form.url:
        server = replace(server, url=form.url, command=(), cwd="", sse=form.sse)
    elif form.command:
        server = replace(server, url="", command=(form.command, *form.args))
    if not (server.url or server.command):
        raise invalid("Give either a URL or a command.", field="where")
    if form.cwd and server.url:
        raise invalid("A server with a URL cannot have a working folder.", field="cwd")
    folder = Path(fill_in(form.cwd or "", form.variables))
    if form.cwd and not form.problem and not (folder.is_absolute() and folder.is_dir()):
        raise invalid("The working folder must be the full path of an existing folder.", field="cwd")
    return server if form.cwd is None else replace(server, cwd=form.cwd)


def _with_restrictions(server: Server, form: "ServerConfig") -> Server:
    """Switch off the server or tools that the form disables. Nothing that is off is switched back on."""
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


def _describe_losses(store: ServerStore, server: Server, secret_names: tuple[str, ...]) -> list[str]:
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
