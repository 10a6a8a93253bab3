"""CAT.agent.opfs: the owner's workspace. A file's content crosses as the payload."""

from msgspec import Struct

from catagent.api.session import Context
from catagent.messaging.packets import WithPayload
from catagent.storage.workspace import DirectoryEntry, Workspace, clean_path
from catagent.util import filetypes


class At(Struct):
    path: str


class Write(At):
    binary: bool = False


class Named(Struct):
    id: str


async def write(context: Context, params: Write) -> object:
    data = context.call.payload if params.binary else filetypes.text_or_data(context.call.payload)
    _workspace(context).write(params.path, data)
    return {"path": clean_path(params.path), "size": len(data)}


async def read(context: Context, params: At) -> WithPayload:
    return _file("path", clean_path(params.path), _workspace(context).read(params.path))


async def list_entries(context: Context, params: At) -> list[DirectoryEntry]:
    return _workspace(context).list(params.path)


async def delete(context: Context, params: At) -> object:
    _workspace(context).delete(params.path)
    return {"success": True}


async def read_attachment(context: Context, params: Named) -> WithPayload:
    return _file("id", params.id, context.app.attachments_for(context.actor).read(context.owner, params.id))


def _workspace(context: Context) -> Workspace:
    return context.app.workspace(context.actor)


def _file(field: str, name: str, data: bytes) -> WithPayload:
    return WithPayload({field: name, "size": len(data), "mimeType": filetypes.type_by_name(name)}, data)
