"""Stops running work as soon as the script or skill that it runs for is switched off or removed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from catagent.errors import HostError
from catagent.permissions.actor import USER, Actor
from catagent.storage import scripts, skills
from catagent.storage.changes import Changes
from catagent.storage.scripts import Script, ScriptStore
from catagent.storage.skills import SkillStore


class Supervisor:
    def __init__(self, script_store: ScriptStore, skill_store: SkillStore) -> None:
        self._scripts = script_store
        self._skills = skill_store
        self._watched: dict[object, tuple[asyncio.Task[Any], Actor, tuple[str, ...]]] = {}

    def check(self, actor: Actor, grants: tuple[str, ...] = ()) -> Script | None:
        """Raise unless the actor may act now, and return its script as it is now (None for the user).

        If `grants` are given, the script must have at least one of them.
        """
        for name in actor.skills:
            skill = self._skills.all().get(name)
            # A script may call a skill that is switched off, but models and tasks may not use one.
            if skill is None or (not skill.enabled and (actor.flow or actor.task)):
                raise HostError("permission_denied", f'The skill "{name}" has been switched off or removed.')
        if actor.owner == USER:
            return None
        script = self._scripts.find(actor.owner)
        if script is None or not script.enabled:
            raise HostError("permission_denied", "This script has been switched off or removed.")
        require_grant(script.grants, grants)
        return script

    def permits(self, actor: Actor) -> bool:
        try:
            self.check(actor)
        except HostError:
            return False
        return True

    @contextmanager
    def watch(self, actor: Actor, grants: tuple[str, ...] = ()) -> Iterator[None]:
        """Run `check` now, and cancel the current task if a later change makes that check fail."""
        self.check(actor, grants)
        key, task = object(), asyncio.current_task()
        assert task
        self._watched[key] = (task, actor, grants)
        try:
            yield
        finally:
            self._watched.pop(key, None)

    @contextmanager
    def following(self, changes: Changes) -> Iterator[None]:
        with changes.listening(scripts.TOPIC, self._enforce), changes.listening(skills.TOPIC, self._enforce):
            yield

    def _enforce(self) -> None:
        for key, (task, actor, grants) in list(self._watched.items()):
            try:
                self.check(actor, grants)
            except HostError as error:
                del self._watched[key]
                task.cancel(error.message)


def require_grant(granted: tuple[str, ...], any_of: tuple[str, ...]) -> None:
    if any_of and not any(grant in granted for grant in any_of):
        raise HostError(
            "permission_denied", f"Add `// @grant {any_of[0]}` to the script and install it again."
        )
