"""The opfs tools, which read and write the owner's workspace."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent.agent.context import RunContext
from catagent.errors import invalid
from catagent.permissions import questions
from catagent.storage.workspace import clean_path
from catagent.tools.overflow import lines_of, lines_that_fit, result_limit
from catagent.util import filetypes
from catagent.util.aio import in_thread

UNPAGED_LINES = 200


class AtPath(Struct):
    path: str


class Write(AtPath):
    content: Annotated[str, Meta(description="Text, or a base64 data URL")]


class Read(AtPath):
    mode: Literal["auto", "text", "blob"] = "auto"
    offset: Annotated[int, Meta(ge=1, description="First line")] | None = None
    limit: Annotated[int, Meta(ge=1, description="Lines")] | None = None


class Folder(Struct):
    path: str = ""


async def write(context: RunContext, args: Write) -> object:
    path, data = clean_path(args.path), filetypes.text_or_data(args.content.encode())
    workspace = context.app.workspace(context.actor)
    existing = workspace.files_under(path)
    await _require_permission_to_change(context, existing)
    workspace.write(path, data)
    if not existing:
        with context.root.conversation.editing_notes() as notes:
            notes.created.add(path)
    return {"path": path, "size": len(data)}


async def read(context: RunContext, args: Read) -> object:
    path = clean_path(args.path)
    data = context.app.workspace(context.actor).read(path)
    mime_type = filetypes.type_by_name(path)
    if args.mode == "blob" or (args.mode == "auto" and filetypes.is_binary(data)):
        url = context.app.links.make(context.actor.owner, path)
        return {"path": path, "type": "binary", "blobUrl": url, "size": len(data), "mimeType": mime_type}
    lines = await in_thread(lambda: lines_of(filetypes.decode_lossy(data)))
    if len(lines) > UNPAGED_LINES and not (args.offset or args.limit):
        raise invalid(f"The file has {len(lines)} lines. Read it in pages, with `offset` and `limit`.")
    first = args.offset or 1
    if first > max(len(lines), 1):
        raise invalid(f"The file has only {len(lines)} lines.")
    page = lines_that_fit(lines[first - 1 :][: args.limit], result_limit(context))
    numbers = {"totalLines": len(lines), "startLine": first, "endLine": first + len(page) - 1}
    return {"path": path, "type": "text", "content": "".join(page), **numbers, "mimeType": mime_type}


async def list_entries(context: RunContext, args: Folder) -> object:
    return context.app.workspace(context.actor).list(args.path)


async def delete(context: RunContext, args: AtPath) -> object:
    workspace = context.app.workspace(context.actor)
    files = workspace.files_under(clean_path(args.path))
    await _require_permission_to_change(context, files)
    workspace.delete(args.path)
    with context.root.conversation.editing_notes() as notes:
        notes.created -= set(files)
    return {"success": True}


async def _require_permission_to_change(context: RunContext, files: Sequence[str]) -> None:
    created = context.root.conversation.notes().created
    if others := [path for path in files if path not in created]:
        await context.app.guard.require(
            context.actor,
            questions.others_files(context.root.conversation.id, context.root.conversation.title, others),
        )
