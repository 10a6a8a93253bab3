"""The set-up checklist, token usage, the search engine and backups."""

import asyncio
import io
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from catagent import limits
from catagent.api.session import Context
from catagent.backup.plan import PreviewEntry
from catagent.errors import invalid
from catagent.setup.checks import CheckResult, check_keyring, check_model
from catagent.storage.usage import UsageRecord
from catagent.util.aio import in_thread, load
from catagent.web.search import Engine


class UsageParams(Struct):
    days: Annotated[int, Meta(ge=1, le=3660)]


class ImportParams(Struct):
    data: bytes
    confirmed: bool
    previewed: str | None = None
    """The digest of the preview that the user confirmed."""


class HealthReport(Struct):
    folder: str
    findings: list[CheckResult]


class UsageReport(Struct):
    records: list[UsageRecord]
    names: dict[str, str]
    """The display name of each owner."""


class SearchSettings(Struct):
    engine: Engine
    url: str
    hasKey: bool


class ImportResult(Struct, omit_defaults=True):
    entries: Sequence[PreviewEntry]
    leftOut: list[str]
    notes: list[str]
    digest: str
    summary: str | None = None
    """This and `failures` are set once the import has been confirmed and carried out."""
    failures: list[str] | None = None


async def keyring(context: Context, params: Struct) -> CheckResult:
    return await check_keyring(context.app)


async def report(context: Context, params: Struct) -> HealthReport:
    """Run the checks that `catagent doctor` wants from the host that the browser starts."""
    app = context.app
    models = await asyncio.gather(*(check_model(app, model) for model in app.models.all()))
    none = CheckResult(
        "Models", False, "None is set up.", "Add one on the options page, or with `catagent model add`."
    )
    return HealthReport(str(app.folder), [await check_keyring(app), *(models or [none])])


async def usage(context: Context, params: UsageParams) -> UsageReport:
    records = context.app.usage.recent(params.days)
    return UsageReport(records, {r.owner: context.app.owner_name(r.owner) for r in records})


async def search_choice(context: Context, params: Struct) -> SearchSettings:
    choice = context.app.search.choice
    return SearchSettings(choice.engine, choice.url, bool(choice.key_entry))


async def export(context: Context, params: Struct) -> bytes:
    await load("catagent.backup.own")
    from catagent.backup import own

    target = io.BytesIO()
    await in_thread(lambda: own.export(context.app.folder, target))
    if target.tell() > limits.FILE_BYTES:
        raise invalid(
            "The backup is too large for the browser. Run `catagent export BACKUP.zip` in a terminal."
        )
    return target.getvalue()


async def import_backup(context: Context, params: ImportParams) -> ImportResult:
    await load("catagent.backup.reading")
    from catagent.backup.reading import plan_import

    async with plan_import(context.app, io.BytesIO(params.data)) as plan:
        result = ImportResult(plan.entries, plan.left_out, plan.notes, plan.digest)
        if params.confirmed:
            outcome = await plan.apply(params.previewed)
            result.summary, result.failures = outcome.summary, outcome.failures
        return result
