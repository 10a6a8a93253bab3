"""The opfs tools: the owner's workspace."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from catagent.errors import invalid
from catagent.permissions import questions
from catagent.storage.workspace import clean_path
from catagent.tools.overflow import fitting, lines_of, room
from catagent.tools.scene import Scene
from catagent.util import filetypes
from catagent.util.aio import in_thread

UNPAGED_LINES = 200


class At(Struct):
    path: str


class Write(At):
    content: Annotated[str, Meta(description="Text, or a base64 data URL")]


class Read(At):
    mode: Literal["auto", "text", "blob"] = "auto"
    offset: Annotated[int, Meta(ge=1, description="First line")] | None = None
    limit: Annotated[int, Meta(ge=1, description="Lines")] | None = None


class Folder(Struct):
    path: str = ""


async def write(scene: Scene, given: Write) -> object:
    path, data = clean_path(given.path), filetypes.text_or_data(given.content.encode())
    workspace = scene.services.workspace(scene.actor)
    existing = workspace.files_under(path)
    await _may_change(scene, existing)
    workspace.write(path, data)
    if not existing:
        with scene.root.noting() as notes:
            notes.created.add(path)
    return {"path": path, "size": len(data)}


async def read(scene: Scene, given: Read) -> object:
    path = clean_path(given.path)
    data = scene.services.workspace(scene.actor).read(path)
    mime_type = filetypes.type_by_name(path)
    if given.mode == "blob" or (given.mode == "auto" and filetypes.is_binary(data)):
        url = scene.services.links.make(scene.actor.owner, path)
        return {"path": path, "type": "binary", "blobUrl": url, "size": len(data), "mimeType": mime_type}
    lines = await in_thread(lambda: lines_of(filetypes.decode_lossy(data)))
    if len(lines) > UNPAGED_LINES and not (given.offset or given.limit):
        raise invalid(f"The file has {len(lines)} lines. Read it in pages, with `offset` and `limit`.")
    first = given.offset or 1
    if first > max(len(lines), 1):
        raise invalid(f"The file has only {len(lines)} lines.")
    page = fitting(lines[first - 1 :][: given.limit], room(scene))
    numbers = {"totalLines": len(lines), "startLine": first, "endLine": first + len(page) - 1}
    return {"path": path, "type": "text", "content": "".join(page), **numbers, "mimeType": mime_type}


async def list_entries(scene: Scene, given: Folder) -> object:
    return scene.services.workspace(scene.actor).list(given.path)


async def delete(scene: Scene, given: At) -> object:
    workspace = scene.services.workspace(scene.actor)
    files = workspace.files_under(clean_path(given.path))
    await _may_change(scene, files)
    workspace.delete(given.path)
    with scene.root.noting() as notes:
        notes.created -= set(files)
    return {"success": True}


async def _may_change(scene: Scene, files: Sequence[str]) -> None:
    created = scene.root.notes().created
    if others := [path for path in files if path not in created]:
        await scene.services.guard.require(
            scene.actor, questions.others_files(scene.root.id, scene.root.title, others)
        )
