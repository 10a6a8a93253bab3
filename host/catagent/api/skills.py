"""CAT.agent.skills."""

from typing import TYPE_CHECKING, Any

from msgspec import Raw, Struct

from catagent.api.scripts import Link, fetch_link
from catagent.api.session import Context
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.dialogs import Section, report
from catagent.storage.skills import ConfigField, Skill
from catagent.web.download import downloads_requested

if TYPE_CHECKING:
    from catagent.skills.package import Package


class Named(Struct):
    name: str


class Code(Named):
    code: str


class Reference(Named):
    content: str


class Install(Struct):
    skillMd: str
    scripts: list[Code] | None = None
    references: list[Reference] | None = None


class Call(Struct):
    skillName: str
    scriptName: str
    params: dict[str, Any] | None = None


class Summary(Struct, omit_defaults=True):
    name: str
    description: str
    toolNames: list[str]
    referenceNames: tuple[str, ...]
    hasConfig: bool
    enabled: bool
    installtime: int
    updatetime: int
    prompt: str | None = None
    config: dict[str, ConfigField] | None = None


async def list_skills(context: Context, params: Struct) -> list[Summary]:
    return [_summary(skill) for skill in context.app.skills.all().values()]


async def get(context: Context, params: Named) -> Summary | None:
    skill = context.app.skills.all().get(params.name)
    if skill is None:
        return None
    record = _summary(skill)
    record.prompt, record.config = context.app.skills.text(skill.name, "prompt"), skill.config or None
    return record


async def install(context: Context, params: Install) -> Summary | None:
    package = await context.app.library.assemble(
        params.skillMd,
        [(script.name, script.code) for script in params.scripts or ()],
        [(reference.name, reference.content) for reference in params.references or ()],
    )
    await _confirm_and_install(context, package)
    return await get(context, Named(package.skill.name))


async def remove(context: Context, params: Named) -> bool:
    if params.name not in context.app.skills.all():
        return False
    note = Section("Its settings, secrets and stored values go with it.", warning=True)
    question = questions.confirmation(params.name, f"remove the skill “{params.name}”", "Remove", [note])
    await context.app.guard.require(context.actor, question)
    return await context.app.library.remove(params.name)


async def open_link(context: Context, params: Link) -> None:
    """A tab has gone to a URL that ends in .cat.md."""
    app = context.app
    if await fetch_link(app, params) is None:
        return
    try:
        with downloads_requested(by_user=params.byUser):
            package = await app.library.load(params.url)
        await app.library.install_if_confirmed(package)
    except HostError as error:
        await report(app.browser, "The skill was not installed", error)


async def call(context: Context, params: Call) -> Raw:
    answer = await context.app.runner.run(
        context.actor, params.skillName, params.scriptName, params.params or {}
    )
    return Raw(answer)


async def _confirm_and_install(context: Context, package: "Package") -> None:
    app, skill = context.app, package.skill
    known = app.skills.all().get(skill.name)
    if known and known.digest == skill.digest:
        return
    verb = "Replace" if known else "Install"
    wish = f"{verb.lower()} the skill “{skill.name}”"
    await app.guard.require(
        context.actor, questions.confirmation(skill.digest, wish, verb, package.describe(known))
    )
    await app.library.install(package, known)


def _summary(skill: Skill) -> Summary:
    return Summary(
        skill.name,
        skill.description,
        [script.name for script in skill.scripts],
        skill.references,
        bool(skill.config),
        skill.enabled,
        skill.installtime,
        skill.updatetime,
    )
