"""The checklist, usage, the search engine and backups."""

import asyncio
import io
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from catagent import limits
from catagent.api.session import Context
from catagent.errors import invalid
from catagent.setup.checks import CheckResult, check_keyring, check_model
from catagent.util.aio import in_thread, load


class Days(Struct):
    days: Annotated[int, Meta(ge=1, le=3660)]


class Backup(Struct):
    data: bytes
    confirmed: bool
    previewed: str | None = None
    """The digest of the preview that the user confirmed."""


async def keyring(context: Context, params: Struct) -> CheckResult:
    return await check_keyring(context.app)


async def report(context: Context, params: Struct) -> object:
    """For `catagent doctor`."""
    app = context.app
    models = await asyncio.gather(*(check_model(app, model) for model in app.models.all()))
    none = CheckResult(
        "Models", False, "None is set up.", "Add one on the options page, or with `catagent model add`."
    )
    return {"folder": str(app.folder), "findings": [await check_keyring(app), *(models or [none])]}


async def usage(context: Context, params: Days) -> object:
    records = context.app.usage.recent(params.days)
    return {"records": records, "names": {r.owner: context.app.owner_name(r.owner) for r in records}}


async def search_choice(context: Context, params: Struct) -> object:
    choice = context.app.search.choice
    return {
        "engine": choice.engine,
        "url": choice.url,
        "engineId": choice.engine_id,
        "hasKey": bool(choice.key_entry),
    }


async def export(context: Context, params: Struct) -> bytes:
    await load("catagent.backup.own")
    from catagent.backup import own

    target = io.BytesIO()
    await in_thread(lambda: own.export(context.app.folder, target))
    if target.tell() > limits.FILE_BYTES:
        raise invalid("The backup is too large for the browser. Run `catagent export BACKUP.zip`.")
    return target.getvalue()


async def import_backup(context: Context, params: Backup) -> object:
    await load("catagent.backup.reading")
    from catagent.backup.reading import plan_import

    async with plan_import(context.app, io.BytesIO(params.data)) as plan:
        preview = {"entries": plan.entries, "leftOut": plan.left_out, "notes": plan.notes}
        outcome = asdict(await plan.apply(params.previewed)) if params.confirmed else {}
        return {**preview, "digest": plan.digest, **outcome}
