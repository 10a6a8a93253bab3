"""Reads and saves the user's values for a skill's settings. Secret values are kept in the keyring."""

import math
from collections.abc import Mapping

from msgspec.structs import replace

from catagent.errors import HostError, invalid
from catagent.storage.edits import changed_meanwhile
from catagent.storage.secrets import Secrets
from catagent.storage.skills import ConfigField, SettingValue, Skill, SkillStore, skill_not_found

_SWITCH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


def read_value(field: ConfigField, given: SettingValue) -> SettingValue:
    """Convert the user's input to the field's type. Errors never quote the input, as it may be a secret."""
    text = str(given).strip()
    if field.type == "switch":
        if text.lower() not in _SWITCH:
            raise invalid("The value must be true or false.")
        return _SWITCH[text.lower()]
    if field.type == "number":
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise invalid("The value must be a number, such as 2.5.")
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    if field.type == "select" and field.values and text not in field.values:
        matches = [value for value in field.values if value.casefold() == text.casefold()]
        if len(matches) != 1:
            raise invalid(f"The value must be one of: {', '.join(field.values)}.")
        return matches[0]
    return text


def is_secret(skill: Skill, key: str) -> bool:
    """Whether a setting is secret. A value saved as a secret stays one, even if an update says otherwise."""
    return bool(skill.config[key].secret) or key in skill.secrets


class SkillSettings:
    def __init__(self, store: SkillStore, secrets: Secrets) -> None:
        self._store = store
        self._secrets = secrets

    async def resolve(self, skill: Skill) -> dict[str, SettingValue]:
        """Return the saved values merged over the defaults. Scripts see the result as `CAT_CONFIG`."""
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
                except HostError:  # An update changed the field, and the saved value is no longer valid.
                    continue
        return values

    async def save(self, name: str, changes: Mapping[str, SettingValue | None]) -> None:
        """Save all of the changes or none of them. A value of None resets a setting to its default."""
        skill = self._store.get(name)
        values = {key: _validate(skill, key, given) for key, given in changes.items()}
        plain = {
            key: value for key, value in values.items() if value is not None and not is_secret(skill, key)
        }

        def edit(current: Skill | None) -> Skill:
            if current is None:
                raise skill_not_found(name)
            if current.config != skill.config:
                raise changed_meanwhile(f'The skill "{name}"')
            return replace(
                current,
                settings={key: value for key, value in current.settings.items() if key not in values} | plain,
                secrets={key: entry for key, entry in current.secrets.items() if key not in values} | entries,
            )

        entries = await self.store_secrets(
            name, {k: v for k, v in values.items() if v is not None and k not in plain}
        )
        try:
            before, after = self._store.change(name, edit)
        except HostError:
            await self._secrets.discard(entries.values())
            raise
        await self.discard_unused_secrets(before, after)

    async def store_secrets(self, name: str, values: Mapping[str, SettingValue]) -> dict[str, str]:
        """Store all of the values in the keyring or none of them, and return the entry name for each."""
        async with self._secrets.adding() as add:
            return {key: await add(f"skill {name}: {key}", str(value)) for key, value in values.items()}

    async def discard_unused_secrets(self, before: Skill | None, after: Skill | None) -> None:
        old, new = (set(skill.secrets.values() if skill else ()) for skill in (before, after))
        await self._secrets.discard(old - new)


def _validate(skill: Skill, key: str, given: SettingValue | None) -> SettingValue | None:
    if key not in skill.config:
        known = ", ".join(skill.config) or "none"
        raise HostError("not_found", f'Setting "{key}" not found. The settings of "{skill.name}": {known}.')
    try:
        return None if given is None else read_value(skill.config[key], given)
    except HostError as error:
        raise invalid(f"{key}: {error.message}", field=key) from error
