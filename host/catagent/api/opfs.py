"""CAT.agent.opfs: the files in the caller's workspace. A file's content is sent as the call's payload."""

from typing import Annotated, Literal

from msgspec import Struct

from catagent.api.session import Context, IdParams
from catagent.messaging.packets import WithPayload
from catagent.storage.workspace import DirectoryEntry, Workspace, clean_path
from catagent.util import filetypes


class PathParams(Struct):
    path: str


class WriteParams(PathParams):
    binary: bool = False


class WriteResult(Struct):
    path: str
    size: int


class FileInfo(WriteResult):
    mimeType: str


class AttachmentInfo(Struct):
    id: str
    size: int
    mimeType: str


class DeleteResult(Struct):
    success: Literal[True] = True


async def write(context: Context, params: WriteParams) -> WriteResult:
    data = context.call.payload if params.binary else filetypes.text_or_data(context.call.payload)
    _workspace(context).write(params.path, data)
    return WriteResult(clean_path(params.path), len(data))


async def read(context: Context, params: PathParams) -> Annotated[WithPayload, FileInfo]:
    path, data = clean_path(params.path), _workspace(context).read(params.path)
    return WithPayload(FileInfo(path, len(data), filetypes.type_by_name(path)), data)


async def list_entries(context: Context, params: PathParams) -> list[DirectoryEntry]:
    return _workspace(context).list(params.path)


async def delete(context: Context, params: PathParams) -> DeleteResult:
    _workspace(context).delete(params.path)
    return DeleteResult()


async def read_attachment(context: Context, params: IdParams) -> Annotated[WithPayload, AttachmentInfo]:
    data = context.app.attachments_for(context.actor).read(context.owner, params.id)
    return WithPayload(AttachmentInfo(params.id, len(data), filetypes.type_by_name(params.id)), data)


def _workspace(context: Context) -> Workspace:
    return context.app.workspace(context.actor)
