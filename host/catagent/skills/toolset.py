"""Skills in a conversation. The model is told only their names, and loads one when it needs it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal

from msgspec import Struct

from catagent.agent.conversation import Conversation
from catagent.agent.tools import Pinned, Result, Tool, ToolDefinition, ToolGroup, unpack
from catagent.errors import HostError, invalid
from catagent.permissions.actor import Actor
from catagent.skills.runner import Runner
from catagent.storage.skills import Skill, SkillStore
from catagent.util import jsontext

INTRODUCTION = "Skills you can use. When one fits the task, call load_skill first and follow what it says."


class Load(Struct):
    skill_name: str


class Execute(Struct):
    skill: str
    script: str
    params: dict[str, Any] | None = None


class Read(Load):
    reference_name: str


LOAD = ToolDefinition("load_skill", "Get a skill's instructions and scripts.", Load)
EXECUTE = ToolDefinition("execute_skill_script", "Run a script of a loaded skill.", Execute)
READ = ToolDefinition("read_reference", "Read a reference file of a skill.", Read)


class SkillTools:
    """Keeps the description of all enabled skills, since most turns want the same one."""

    def __init__(self, store: SkillStore, runner: Runner) -> None:
        self._store = store
        self._runner = runner
        self._source: object = None
        self._everything: tuple[dict[str, Skill], str] = ({}, "")

    def kit(
        self, actor: Actor, conversation: Conversation, wanted: Literal["auto"] | list[str] | None
    ) -> ToolGroup:
        if not wanted:
            return ToolGroup()
        skills = self._store.all()
        if wanted != "auto":
            offered, prompt = _described({name: skills[name] for name in sorted(wanted) if name in skills})
        else:
            if skills is not self._source:
                self._source, self._everything = skills, _described(skills)
            offered, prompt = self._everything
        if not offered:
            return ToolGroup()
        offer = _ConversationSkills(self._store, self._runner, actor, conversation, offered)
        tools = [LOAD.bind(offer.load), EXECUTE.bind(offer.execute)]
        if any(skill.references for skill in offered.values()):
            tools.append(READ.bind(offer.read))
        return ToolGroup(tools, prompt, offer.by_own_name, reads_files=True)


def _described(skills: Mapping[str, Skill]) -> tuple[dict[str, Skill], str]:
    offered = {name: skill for name, skill in skills.items() if skill.enabled}
    lines = [INTRODUCTION]
    for skill in offered.values():
        scripts = f" Scripts: {', '.join(script.name for script in skill.scripts)}." if skill.scripts else ""
        references = " Has references." if skill.references else ""
        lines.append(f"- {skill.name}: {' '.join(skill.description.split())}{scripts}{references}")
    return offered, "\n".join(lines)


class _ConversationSkills:
    def __init__(
        self,
        store: SkillStore,
        runner: Runner,
        actor: Actor,
        conversation: Conversation,
        skills: dict[str, Skill],
    ) -> None:
        self._store = store
        self._runner = runner
        self._actor = actor
        self._conversation = conversation
        self._skills = skills
        self._just_loaded: set[str] = set()
        """A result may be stored only after the round's next call has started."""

    async def load(self, given: Load) -> Result:
        skill = self._find(given.skill_name)
        parts = [self._store.text(skill.name, "prompt")]
        if skill.scripts:
            parts.append(f'Scripts, to run with execute_skill_script and skill "{skill.name}":')
            parts += [
                jsontext.encode({"script": s.name, "description": s.description, "params": s.params})
                for s in skill.scripts
            ]
        if skill.references:
            parts.append(f"References, to read with read_reference: {', '.join(skill.references)}")
        self._just_loaded.add(skill.name)
        return Pinned("\n\n".join(parts), skill.name)

    async def execute(self, given: Execute) -> Result:
        skill = self._find(given.skill)
        if skill.name not in self._loaded():
            raise invalid(f'Skill "{skill.name}" is not loaded. Call load_skill first.')
        return await self._run(skill.name, given.script, given.params or {})

    async def read(self, given: Read) -> Result:
        skill, name = self._find(given.skill_name), given.reference_name.removeprefix("./")
        for candidate in (name, name.removeprefix("references/"), f"references/{name}"):
            if candidate in skill.references:
                return self._store.text(skill.name, "reference", candidate)
        known = ", ".join(skill.references) or "none"
        raise HostError(
            "not_found", f'Reference "{name}" not found. The references of "{skill.name}": {known}.'
        )

    def by_own_name(self, name: str) -> Tool | None:
        """Models often call a loaded script as if it were a tool."""
        loaded = [skill for key in self._loaded() if (skill := self._skills.get(key))]
        holders = [skill for skill in loaded if any(script.name == name for script in skill.scripts)]
        return Tool(EXECUTE.spec, partial(self._run, holders[0].name, name)) if len(holders) == 1 else None

    async def _run(self, skill: str, script: str, params: dict[str, Any]) -> Result:
        self._find(skill)
        return unpack(await self._runner.run(self._actor, skill, script, params))

    def _loaded(self) -> set[str]:
        return self._just_loaded.union(self._conversation.history.pinned)

    def _find(self, name: str) -> Skill:
        """As it is now: the user may have switched it off during the turn."""
        skill = self._store.all().get(name)
        if name not in self._skills or not skill or not skill.enabled:
            raise HostError("not_found", f'Skill "{name}" not found. Use one that the system prompt lists.')
        return skill
