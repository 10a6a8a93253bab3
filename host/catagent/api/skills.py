"""CAT.agent.skills."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Raw, Struct
from msgspec.structs import asdict

from catagent.api.scripts import LinkParams, fetch_link
from catagent.api.session import Context, NameParams
from catagent.errors import HostError
from catagent.permissions import questions
from catagent.permissions.dialogs import Section, report
from catagent.storage.skills import ConfigField, Skill
from catagent.web.download import downloads_requested

if TYPE_CHECKING:
    from catagent.skills.package import Package


class ScriptFile(NameParams):
    code: str


class ReferenceFile(NameParams):
    content: str


class InstallSkillParams(Struct):
    skillMd: str
    scripts: list[ScriptFile] | None = None
    references: list[ReferenceFile] | None = None


class CallSkillParams(Struct):
    skillName: str
    scriptName: str
    params: dict[str, Any] | None = None


class SkillSummary(Struct, omit_defaults=True):
    name: str
    description: str
    toolNames: list[str]
    referenceNames: tuple[str, ...]
    hasConfig: bool
    enabled: bool
    installtime: int
    updatetime: int


class SkillRecord(SkillSummary):
    prompt: str
    config: dict[str, ConfigField] | None = None


class SkillResult(Struct, omit_defaults=True):
    """What the sandbox returns; see `pack` in extension-stub/script/blobs.js."""

    value: Any = None
    enclosed: bool = False
    blobs: list[int] = []


async def list_skills(context: Context, params: Struct) -> list[SkillSummary]:
    return [_summary(skill) for skill in context.app.skills.all().values()]


async def get(context: Context, params: NameParams) -> SkillRecord | None:
    skill = context.app.skills.all().get(params.name)
    return _record(context, skill) if skill else None


async def install(context: Context, params: InstallSkillParams) -> SkillRecord:
    package = await context.app.library.assemble(
        params.skillMd,
        [(script.name, script.code) for script in params.scripts or ()],
        [(reference.name, reference.content) for reference in params.references or ()],
    )
    await _confirm_and_install(context, package)
    return _record(context, context.app.skills.get(package.skill.name))


async def remove(context: Context, params: NameParams) -> bool:
    if params.name not in context.app.skills.all():
        return False
    note = Section("Its settings, secrets and stored values will also be deleted.", warning=True)
    question = questions.confirmation(params.name, f"remove the skill “{params.name}”", "Remove", [note])
    await context.app.guard.require(context.actor, question)
    return await context.app.library.remove(params.name)


async def open_link(context: Context, params: LinkParams) -> None:
    """Show the install screen for a .cat.md URL that a tab has opened."""
    app = context.app
    if await fetch_link(app, params) is None:
        return
    try:
        with downloads_requested(by_user=params.byUser):
            package = await app.library.load(params.url)
        await app.library.install_if_confirmed(package)
    except HostError as error:
        await report(app.browser, "The skill was not installed", error)


async def call(context: Context, params: CallSkillParams) -> Annotated[Raw, SkillResult]:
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
    action = f"{verb.lower()} the skill “{skill.name}”"
    await app.guard.require(
        context.actor, questions.confirmation(skill.digest, action, verb, package.describe(known))
    )
    await app.library.install(package, known)


def _record(context: Context, skill: Skill) -> SkillRecord:
    prompt = context.app.skills.text(skill.name, "prompt")
    return SkillRecord(**asdict(_summary(skill)), prompt=prompt or "", config=skill.config or None)


def _summary(skill: Skill) -> SkillSummary:
    return SkillSummary(
        skill.name,
        skill.description,
        [script.name for script in skill.scripts],
        skill.references,
        bool(skill.config),
        skill.enabled,
        skill.installtime,
        skill.updatetime,
    )
