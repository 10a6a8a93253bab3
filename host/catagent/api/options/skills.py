"""Installing and setting up skills."""

from msgspec import Struct

from catagent.api.session import Context, NameParams
from catagent.errors import invalid
from catagent.net.addresses import is_url
from catagent.skills.settings import is_secret
from catagent.storage.skills import ConfigField, SettingValue, Skill


class AddSkillParams(Struct):
    url: str = ""
    data: bytes = b""
    """The content of a ZIP file or of a SKILL.cat.md file."""


class EnableSkillParams(NameParams):
    enabled: bool


class ConfigureSkillParams(NameParams):
    changes: dict[str, SettingValue | None]


class UpdateSkillParams(NameParams):
    install: bool


class SkillSetting(Struct):
    key: str
    field: ConfigField
    secret: bool
    saved: SettingValue | None
    hidden: bool
    """A value is saved in the keyring, so it cannot be shown."""


class SkillDetails(Struct):
    name: str
    description: str
    version: str
    url: str
    enabled: bool
    scripts: list[str]
    references: int
    settings: list[SkillSetting]


async def describe(context: Context, params: Struct) -> list[SkillDetails]:
    return [_details(skill) for skill in context.app.skills.all().values()]


async def add(context: Context, params: AddSkillParams) -> bool:
    library = context.app.library
    if not params.data and not is_url(params.url.strip()):
        raise invalid("The address must start with http:// or https://.", field="url")
    return await library.install_if_confirmed(await library.load(params.data or params.url.strip()))


async def switch(context: Context, params: EnableSkillParams) -> None:
    context.app.library.switch(params.name, enabled=params.enabled)


async def configure(context: Context, params: ConfigureSkillParams) -> None:
    await context.app.skill_settings.save(params.name, params.changes)


async def update(context: Context, params: UpdateSkillParams) -> str | None:
    """Return the newer version if there is one, and install it if asked to."""
    library, skill = context.app.library, context.app.skills.get(params.name)
    package = await library.newer(skill)
    if package and params.install:
        await library.update(skill, package)
    return package.skill.version if package else None


async def remove(context: Context, params: NameParams) -> None:
    await context.app.library.remove(params.name)


def _details(skill: Skill) -> SkillDetails:
    settings = [
        SkillSetting(key, field, is_secret(skill, key), skill.settings.get(key), key in skill.secrets)
        for key, field in skill.config.items()
    ]
    scripts = [script.name for script in skill.scripts]
    return SkillDetails(
        skill.name,
        skill.description,
        skill.version,
        skill.url,
        skill.enabled,
        scripts,
        len(skill.references),
        settings,
    )
