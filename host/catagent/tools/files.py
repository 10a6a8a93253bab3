"""The opfs tools, which read and write the owner's workspace."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent.agent.context import RunContext
from catagent.errors import HostError, invalid
from catagent.permissions import questions
from catagent.storage.workspace import clean_path
from catagent.tools.extraction import can_show_image, with_image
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
    if args.mode == "blob":
        return _as_binary(context, path, data)
    if filetypes.is_document(data):
        # The result keeps its `blobUrl`, so that a skill can still process the original.
        original = _as_binary(context, path, data)
        try:
            return original | await _page(context, args, await context.app.converter.text(data), paged=True)
        except HostError as error:
            if args.mode == "text" or error.code != "unsupported_content":
                raise
            return {**original, "note": error.message}
    if not filetypes.is_binary(data):
        text = await context.app.converter.text(data)
    elif args.mode == "text":
        text = filetypes.decode_lossy(data)
    else:
        binary = _as_binary(context, path, data)
        return with_image(binary, data) if can_show_image(context, data) else binary
    page = await _page(context, args, text, paged=bool(args.offset or args.limit))
    return {"path": path, **page, "mimeType": filetypes.type_by_name(path)}


def _as_binary(context: RunContext, path: str, data: bytes) -> dict[str, object]:
    url, mime_type = context.app.links.make(context.actor.owner, path), filetypes.type_by_name(path)
    return {"path": path, "type": "binary", "blobUrl": url, "size": len(data), "mimeType": mime_type}


async def _page(context: RunContext, args: Read, text: str, *, paged: bool) -> dict[str, object]:
    lines = await in_thread(lambda: lines_of(text))
    if len(lines) > UNPAGED_LINES and not paged:
        raise invalid(f"The file has {len(lines)} lines. Read it in pages, with `offset` and `limit`.")
    first = args.offset or 1
    if first > max(len(lines), 1):
        raise invalid(f"The file has only {len(lines)} lines.")
    page = lines_that_fit(lines[first - 1 :][: args.limit], result_limit(context))
    numbers = {"totalLines": len(lines), "startLine": first, "endLine": first + len(page) - 1}
    return {"type": "text", "content": "".join(page), **numbers}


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
