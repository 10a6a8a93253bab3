"""Installing and setting up skills."""

from msgspec import Struct

from catagent.api.session import Context
from catagent.errors import invalid
from catagent.net.addresses import is_url
from catagent.skills.settings import is_secret
from catagent.storage.skills import SettingValue


class Named(Struct):
    name: str


class Source(Struct):
    url: str = ""
    data: bytes = b""
    """A ZIP, or an entry file by itself."""


class Switch(Named):
    enabled: bool


class Configure(Named):
    changes: dict[str, SettingValue | None]


class Update(Named):
    install: bool


async def describe(context: Context, params: Struct) -> object:
    return [
        {
            **{
                field: getattr(skill, field) for field in ("name", "description", "version", "url", "enabled")
            },
            "scripts": [script.name for script in skill.scripts],
            "references": len(skill.references),
            "settings": [
                {
                    "key": key,
                    "field": field,
                    "secret": is_secret(skill, key),
                    "saved": skill.settings.get(key),
                    "hidden": key in skill.secrets,
                }
                for key, field in skill.config.items()
            ],
        }
        for skill in context.app.skills.all().values()
    ]


async def add(context: Context, params: Source) -> bool:
    library = context.app.library
    if not params.data and not is_url(params.url.strip()):
        raise invalid("The address must start with http:// or https://.", field="url")
    return await library.install_if_confirmed(await library.load(params.data or params.url.strip()))


async def switch(context: Context, params: Switch) -> None:
    context.app.library.switch(params.name, enabled=params.enabled)


async def configure(context: Context, params: Configure) -> None:
    await context.app.skill_settings.save(params.name, params.changes)


async def update(context: Context, params: Update) -> str | None:
    """The newer version, if there is one."""
    library, skill = context.app.library, context.app.skills.get(params.name)
    package = await library.newer(skill)
    if package and params.install:
        await library.update(skill, package)
    return package.skill.version if package else None


async def remove(context: Context, params: Named) -> None:
    await context.app.library.remove(params.name)
