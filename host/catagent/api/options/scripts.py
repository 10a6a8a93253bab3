"""Installed scripts, with their values, files and permissions."""

import json
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from catagent import limits
from catagent.api.session import Context
from catagent.errors import invalid
from catagent.net.addresses import is_url
from catagent.permissions.actor import Actor
from catagent.storage.scripts import revision_of
from catagent.storage.values import ValueScope
from catagent.storage.workspace import Workspace
from catagent.userscripts import install
from catagent.userscripts.describe import describe
from catagent.userscripts.header import stored_header
from catagent.util import filetypes

SHOWN_FILES = 1000


class Language(Struct):
    language: str = ""


class Named(Struct):
    id: str


class Link(Language, kw_only=True):
    url: str


class Save(Named):
    code: str
    revision: str | None = None
    """Of the code that the editor was opened with."""


class Change(Named):
    enabled: bool | UnsetType = UNSET
    trusted: bool | UnsetType = UNSET
    common_files: bool | UnsetType = UNSET
    budget: Annotated[int, Meta(ge=0, le=10**15)] | UnsetType | None = UNSET


class Value(Named):
    key: str
    value: str | None
    was: str | UnsetType | None = UNSET
    """The value that the page shows for this key."""


class File(Named):
    path: str


class Revoke(Struct):
    owner: str
    kind: str
    subject: str
    allowed: bool
    """A site can have both an allow and a deny, at different levels."""


async def list_scripts(context: Context, params: Language) -> object:
    return [
        {
            **asdict(script),
            "name": (header := stored_header(script.header)).local("name", params.language),
            "description": header.local("description", params.language),
            "tokens": context.app.usage.today(script.id),
            "header": None,
        }
        for script in context.app.scripts.all()
    ]


async def read(context: Context, params: Named) -> object:
    app, script = context.app, context.app.scripts.get(params.id)
    return {
        "code": (code := app.scripts.code(script.id)),
        "revision": revision_of(code),
        "access": describe(stored_header(script.header)),
        "values": list(app.values.all(ValueScope(script.id)).items()),
        "files": _workspace(context, script.id).files_under("")[:SHOWN_FILES],
    }


async def add(context: Context, params: Link) -> bool:
    if not is_url(params.url.strip()):
        raise invalid("The address must start with http:// or https://.", field="url")
    candidate = await context.app.installer.load(install.locate(params.url.strip()))
    return await context.app.updater.install_if_confirmed(candidate, params.language) is not None


async def save(context: Context, params: Save) -> object:
    """With an empty id, the script is new and gets the install screen."""
    app = context.app
    if len(params.code.encode()) > limits.SCRIPT_BYTES:
        raise invalid(f"The script is over the limit of {limits.SCRIPT_BYTES // 2**20} MiB.", field="code")
    known = app.scripts.get(params.id) if params.id else None
    candidate = install.read(known.source if known else install.EDITOR_SOURCE, params.code.encode())
    script = await (
        app.installer.install(candidate, known, revision=params.revision, edited=True)
        if known
        else app.updater.install_if_confirmed(candidate)
    )
    return script and {
        "id": script.id,
        "revision": revision_of(candidate.code),
        "warnings": [*filter(None, (script.problem, *candidate.header.warnings()))],
    }


async def update(context: Context, params: Named) -> str | None:
    """The version that it was updated to."""
    updated = await context.app.updater.update(context.app.scripts.get(params.id))
    return updated.version if updated else None


async def change(context: Context, params: Change) -> None:
    fields = {name: value for name, value in asdict(params).items() if name != "id" and value is not UNSET}
    context.app.scripts.change(params.id, **fields)


async def remove(context: Context, params: Named) -> None:
    context.app.scripts.remove(params.id)


async def put_value(context: Context, params: Value) -> None:
    try:
        text = params.value and json.dumps(json.loads(params.value), allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        raise invalid(f'It is not JSON: {error}. Put text in "quotes".', field="value") from None
    context.app.values.put(
        ValueScope(context.app.scripts.get(params.id).id), params.key, text or None, was=params.was
    )


async def read_file(context: Context, params: File) -> object:
    data = _workspace(context, params.id).read(params.path)
    # By its bytes, so that a page is never handed a script's HTML or SVG as such.
    return {"data": data, "mimeType": filetypes.sniff(data)[1] or filetypes.UNKNOWN}


async def delete_file(context: Context, params: File) -> None:
    _workspace(context, params.id).delete(params.path)


async def answers(context: Context, params: Struct) -> object:
    return [
        {**asdict(answer), "name": context.app.owner_name(answer.owner)}
        for answer in context.app.permissions.all()
    ]


async def revoke(context: Context, params: Revoke) -> None:
    context.app.permissions.forget(params.owner, params.kind, params.subject, params.allowed)


def _workspace(context: Context, owner: str) -> Workspace:
    """A removed script's files are still there."""
    return context.app.workspace(Actor(owner))
