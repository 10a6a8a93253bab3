"""Runs a SkillScript in its sandbox."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from catagent import limits
from catagent.browser.sandboxes import Sandboxes
from catagent.errors import HostError, ToolTimeoutError, invalid
from catagent.net.browser import Peer
from catagent.permissions import questions
from catagent.permissions.actor import Actor
from catagent.permissions.guard import Guard
from catagent.permissions.supervisor import Supervisor
from catagent.skills.settings import SkillSettings
from catagent.storage.skills import FileKind, Param, Skill, SkillScript, SkillStore
from catagent.util import jsontext


@dataclass(frozen=True, slots=True)
class SkillRun:
    """The identity and grants used to authorize the API calls that a running SkillScript makes."""

    actor: Actor
    grants: tuple[str, ...]


def find_script(skill: Skill, name: str) -> SkillScript:
    """Find a script by its @name or, failing that, by its file name."""
    found = [script for script in skill.scripts if script.name == name]
    found += [script for script in skill.scripts if script.file in (name, f"{name}.js")]
    if not found:
        known = ", ".join(script.name for script in skill.scripts) or "none"
        raise HostError(
            "not_found", f'Script "{name}" not found in skill "{skill.name}". Its scripts: {known}.'
        )
    return found[0]


class SkillRunner:
    def __init__(
        self,
        store: SkillStore,
        settings: SkillSettings,
        sandboxes: Sandboxes,
        guard: Guard,
        supervisor: Supervisor,
    ) -> None:
        self._supervisor = supervisor
        self._store = store
        self._settings = settings
        self._sandboxes = sandboxes
        self._guard = guard

    async def run(self, actor: Actor, skill_name: str, script_name: str, params: Mapping[str, Any]) -> str:
        """Run a script and return the sandbox's reply as JSON text. See extension-stub/sandbox/start.js."""
        skill = self._store.get(skill_name)
        script = find_script(skill, script_name)
        arguments = {
            p.name: _convert(p, params[p.name]) for p in script.params if params.get(p.name) is not None
        }
        if len(actor.skills) >= limits.SKILL_DEPTH:
            raise invalid(f"Skills may call skills {limits.SKILL_DEPTH} deep at most.")
        if skill.secrets and not actor.is_user and skill.name not in actor.skills:
            await self._guard.require(actor, questions.skill_secrets(skill.name))
        flow = actor.flow and actor.flow.for_skill(jsontext.encode(arguments) if arguments else "")
        script_actor = replace(actor, skills=(*actor.skills, skill.name), flow=flow)
        config = await self._settings.resolve(skill)
        sandbox = self._sandboxes.get(actor, skill.name, skill.updatetime)

        def text_unless_cached(kind: FileKind, name: str) -> str | None:
            return None if (kind, name) in sandbox.loaded else self._store.text(skill.name, kind, name)

        async def work(peer: Peer) -> str:
            if self._version(skill.name) != skill.updatetime:
                raise HostError(
                    "cancelled", f'Skill "{skill.name}" was updated or removed before it could run.'
                )
            job = {
                "skill": skill.name,
                "script": script,
                "code": (code := text_unless_cached("script", script.name))
                and self._sandboxes.stoppable(code),
                "libraries": [[url, text_unless_cached("library", url)] for url in script.requires],
                "args": arguments,
                "config": config,
            }
            result = await peer.ask("skill.run", job, scope=SkillRun(script_actor, script.grants))
            sandbox.loaded.update([("script", script.name), *(("library", url) for url in script.requires)])
            return result

        label = f'SkillScript "{script.name}" of "{skill.name}"'
        seconds = script.seconds or limits.TOOL_SECONDS
        try:
            return await sandbox.run(work, seconds, label)
        except TimeoutError:
            raise ToolTimeoutError(f"{label} hit its timeout of {seconds:g} s, and was stopped.") from None

    def stop_outdated(self) -> None:
        """Stop the sandboxes of skills that were updated or removed, or whose owner may no longer run."""
        self._sandboxes.end_outdated(self._version, lambda owner: self._supervisor.permits(Actor(owner)))

    def _version(self, name: str) -> int | None:
        return skill.updatetime if (skill := self._store.all().get(name)) else None


def _convert(param: Param, given: object) -> object:
    """Convert an argument to the type that the script's @param declares."""
    if param.type == "boolean":
        return given is True or given == "true"
    if param.type == "string":  # A model may pass an object or array where the script expects JSON text.
        return given if isinstance(given, str) else jsontext.encode(given)
    try:
        if isinstance(given, str | int | float) and math.isfinite(number := float(given)):
            return number
    except (ValueError, OverflowError):
        pass
    raise invalid(f'The parameter "{param.name}" must be a number.')
