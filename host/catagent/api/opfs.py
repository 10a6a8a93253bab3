"""CAT.agent.opfs: the owner's workspace. Bytes cross as base64."""

from typing import Any

from msgspec import Struct

from catagent import filetypes
from catagent.api.session import Context
from catagent.storage.workspace import Entry, Workspace, clean_path


class At(Struct):
    path: str


class Write(At):
    content: str


class Read(At):
    format: Any = None


class Named(Struct):
    id: str


async def write(context: Context, params: Write) -> object:
    data = filetypes.text_or_data(params.content)
    _workspace(context).write(params.path, data)
    return {"path": clean_path(params.path), "size": len(data)}


async def read(context: Context, params: Read) -> object:
    data = _workspace(context).read(params.path)
    path = clean_path(params.path)
    if params.format == "blob":
        return {"path": path, **_blob(path, data)}
    return {"path": path, "size": len(data), "content": filetypes.as_browsers_read(data)}


async def list_entries(context: Context, params: At) -> list[Entry]:
    return _workspace(context).list(params.path)


async def delete(context: Context, params: At) -> object:
    _workspace(context).delete(params.path)
    return {"success": True}


async def read_attachment(context: Context, params: Named) -> object:
    return {"id": params.id, **_blob(params.id, context.app.attachments.read(context.owner, params.id))}


def _workspace(context: Context) -> Workspace:
    return context.app.workspace(context.actor)


def _blob(name: str, data: bytes) -> dict[str, object]:
    return {"size": len(data), "mimeType": filetypes.type_by_name(name), "data": data}
