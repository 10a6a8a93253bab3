"""A skill's settings: what the user saved, over the defaults. Secret ones live in the keyring."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from catagent.errors import HostError, invalid
from catagent.storage.edits import changed_meanwhile
from catagent.storage.secrets import Secrets
from catagent.storage.skills import ConfigField, Skill, SkillStore, Value, missing

_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def read_value(field: ConfigField, given: Value) -> Value:
    """What was typed, as the field's type. A message never quotes it, for it may be secret."""
    text = str(given).strip()
    if field.type == "switch":
        if text.lower() not in _SWITCH:
            raise invalid("It must be true or false.")
        return _SWITCH[text.lower()]
    if field.type == "number":
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise invalid("It must be a number, such as 2.5.")
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if field.type == "select" and field.values and text not in field.values:
        alike = [value for value in field.values if value.casefold() == text.casefold()]
        if len(alike) != 1:
            raise invalid(f"It must be one of: {', '.join(field.values)}.")
        return alike[0]
    return text


def is_secret(skill: Skill, key: str) -> bool:
    """What was saved as a secret stays one, whatever a later version says."""
    return bool(skill.config[key].secret) or key in skill.secrets


class Settings:
    def __init__(self, store: SkillStore, secrets: Secrets) -> None:
        self._store = store
        self._secrets = secrets

    async def resolved(self, skill: Skill) -> dict[str, Value]:
        """`CAT_CONFIG`."""
        values = {key: field.default for key, field in skill.config.items() if field.default is not None}
        for key, field in skill.config.items():
            saved = (
                await self._secrets.get(skill.secrets[key])
                if key in skill.secrets
                else skill.settings.get(key)
            )
            if saved is not None:
                try:
                    values[key] = read_value(field, saved)
                except HostError:  # An update has changed the field.
                    continue
        return values

    async def save(self, name: str, changes: Mapping[str, Value | None]) -> None:
        """All or none. None takes a setting back to its default."""
        skill = self._store.get(name)
        values = {key: _checked(skill, key, given) for key, given in changes.items()}
        plain = {
            key: value for key, value in values.items() if value is not None and not is_secret(skill, key)
        }

        def edit(current: Skill | None) -> Skill:
            if current is None:
                raise missing(name)
            if current.config != skill.config:
                raise changed_meanwhile(f'The skill "{name}"')
            return replace(
                current,
                settings={key: value for key, value in current.settings.items() if key not in values} | plain,
                secrets={key: entry for key, entry in current.secrets.items() if key not in values} | entries,
            )

        entries = await self.hide(name, {k: v for k, v in values.items() if v is not None and k not in plain})
        try:
            before, after = self._store.change(name, edit)
        except HostError:
            await self._secrets.discard(entries.values())
            raise
        await self.drop_unused(before, after)

    async def hide(self, name: str, values: Mapping[str, Value]) -> dict[str, str]:
        """Put all of these values into the keyring or none, and return their entries."""
        async with self._secrets.adding() as add:
            return {key: await add(f"skill {name}: {key}", str(value)) for key, value in values.items()}

    async def drop_unused(self, before: Skill | None, after: Skill | None) -> None:
        old, new = (set(skill.secrets.values() if skill else ()) for skill in (before, after))
        await self._secrets.discard(old - new)


def _checked(skill: Skill, key: str, given: Value | None) -> Value | None:
    if key not in skill.config:
        known = ", ".join(skill.config) or "none"
        raise HostError("not_found", f'Setting "{key}" not found. The settings of "{skill.name}": {known}.')
    try:
        return None if given is None else read_value(skill.config[key], given)
    except HostError as error:
        raise invalid(f"{key}: {error.message}", field=key) from error
