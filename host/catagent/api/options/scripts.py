"""Installed scripts, with their values, files and permissions."""

import json
from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from catagent import limits
from catagent.api.session import Context, IdParams
from catagent.errors import invalid
from catagent.net.addresses import is_url
from catagent.permissions.actor import Actor
from catagent.permissions.dialogs import Section
from catagent.storage.permissions import Permission
from catagent.storage.scripts import Script, revision_of
from catagent.storage.values import ValueScope
from catagent.storage.workspace import Workspace
from catagent.userscripts import install
from catagent.userscripts.describe import describe
from catagent.userscripts.header import stored_header
from catagent.util import filetypes

SHOWN_FILES = 1000


class LanguageParams(Struct):
    language: str = ""


class AddScriptParams(LanguageParams, kw_only=True):
    url: str


class SaveScriptParams(IdParams):
    code: str
    revision: str | None = None
    """The revision of the code when the editor was opened."""


class ChangeScriptParams(IdParams):
    enabled: bool | UnsetType = UNSET
    trusted: bool | UnsetType = UNSET
    common_files: bool | UnsetType = UNSET
    budget: Annotated[int, Meta(ge=0, le=10**15)] | UnsetType | None = UNSET


class PutValueParams(IdParams):
    key: str
    value: str | None
    was: str | UnsetType | None = UNSET
    """The value that the page shows for this key. If the stored one differs, the change is refused."""


class FileParams(IdParams):
    path: str


class RevokeParams(Struct):
    owner: str
    kind: str
    subject: str
    allowed: bool
    """Needed because a site can be both allowed and denied, at different levels."""


class ListedScript(Script, frozen=True, kw_only=True):
    header: None  # type: ignore[assignment]
    """Left out, because it can be long and the page does not need it."""
    description: str
    tokens: int
    """How many it has used today."""


class ScriptDetails(Struct):
    code: str
    revision: str
    access: list[Section]
    values: list[tuple[str, str]]
    files: Sequence[str]


class SavedScript(Struct):
    id: str
    revision: str
    warnings: list[str]


class FileContent(Struct):
    data: bytes
    mimeType: str


class ListedPermission(Permission, frozen=True):
    name: str
    """The owner's display name."""


async def list_scripts(context: Context, params: LanguageParams) -> list[ListedScript]:
    listed = []
    for script in context.app.scripts.all():
        header = stored_header(script.header)
        fields: dict[str, Any] = asdict(script) | {
            "name": header.local("name", params.language),
            "header": None,
        }
        description = header.local("description", params.language)
        listed.append(
            ListedScript(**fields, description=description, tokens=context.app.usage.today(script.id))
        )
    return listed


async def read(context: Context, params: IdParams) -> ScriptDetails:
    app, script = context.app, context.app.scripts.get(params.id)
    code = app.scripts.code(script.id)
    return ScriptDetails(
        code,
        revision_of(code),
        describe(stored_header(script.header)),
        list(app.values.all(ValueScope(script.id)).items()),
        _workspace(context, script.id).files_under("")[:SHOWN_FILES],
    )


async def add(context: Context, params: AddScriptParams) -> bool:
    if not is_url(params.url.strip()):
        raise invalid("The address must start with http:// or https://.", field="url")
    candidate = await context.app.installer.load(install.locate(params.url.strip()))
    return await context.app.updater.install_if_confirmed(candidate, params.language) is not None


async def save(context: Context, params: SaveScriptParams) -> SavedScript | None:
    """An empty id means a new script. The install screen is shown for it, and None means it was declined."""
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
    if script is None:
        return None
    warnings = [*filter(None, (script.problem, *candidate.header.warnings()))]
    return SavedScript(script.id, revision_of(candidate.code), warnings)


async def update(context: Context, params: IdParams) -> str | None:
    """Return the new version, or None if the script was not updated."""
    updated = await context.app.updater.update(context.app.scripts.get(params.id))
    return updated.version if updated else None


async def change(context: Context, params: ChangeScriptParams) -> None:
    fields = {name: value for name, value in asdict(params).items() if name != "id" and value is not UNSET}
    context.app.scripts.change(params.id, **fields)


async def remove(context: Context, params: IdParams) -> None:
    context.app.scripts.remove(params.id)


async def put_value(context: Context, params: PutValueParams) -> None:
    """A value of None deletes the key."""
    text = None if params.value is None else _compact_json(params.value)
    context.app.values.put(
        ValueScope(context.app.scripts.get(params.id).id), params.key, text, was=params.was
    )


async def read_file(context: Context, params: FileParams) -> FileContent:
    data = _workspace(context, params.id).read(params.path)
    # The type comes from the bytes, not the name, so that a script's file is never labelled HTML or SVG.
    return FileContent(data, filetypes.sniff(data)[1] or filetypes.UNKNOWN)


async def delete_file(context: Context, params: FileParams) -> None:
    _workspace(context, params.id).delete(params.path)


async def list_permissions(context: Context, params: Struct) -> list[ListedPermission]:
    return [
        ListedPermission(**asdict(permission), name=context.app.owner_name(permission.owner))
        for permission in context.app.permissions.all()
    ]


async def revoke(context: Context, params: RevokeParams) -> None:
    context.app.permissions.forget(params.owner, params.kind, params.subject, params.allowed)


def _compact_json(text: str) -> str:
    try:
        return json.dumps(json.loads(text), allow_nan=False, separators=(",", ":"))
    except (ValueError, RecursionError) as error:
        where = (
            f" (see line {error.lineno}, column {error.colno})"
            if isinstance(error, json.JSONDecodeError)
            else ""
        )
        raise invalid(
            f'The value is not JSON{where}. Enter something like "some text", 42, true or ["a", "b"].',
            field="value",
        ) from None


def _workspace(context: Context, owner: str) -> Workspace:
    """This also works for a removed script, whose files are kept."""
    return context.app.workspace(Actor(owner))
