"""The tools through which a model uses skills. It is told only their names, and loads one when needed."""

from functools import lru_cache, partial
from typing import Any

from msgspec import Struct

from catagent.agent.context import RunContext
from catagent.agent.tools import Arguments, Tool, ToolGroup, define_tool
from catagent.errors import HostError, invalid
from catagent.storage.skills import TOPIC, Skill, SkillStore
from catagent.types.results import Pinned, Result, read_result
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


def skill_tools(context: RunContext) -> ToolGroup:
    wanted = context.conversation.settings.skills
    if not wanted:
        return ToolGroup("skills")
    names = None if wanted == "auto" else frozenset(wanted)
    return _group(context.app.skills, context.app.changes.revision(TOPIC), names)


@lru_cache(8)
def _group(store: SkillStore, revision: int, names: frozenset[str] | None) -> ToolGroup:
    """Cached until a skill changes, since most turns want the same skills."""
    skills = [
        skill for skill in store.all().values() if skill.enabled and (names is None or skill.name in names)
    ]
    if not skills:
        return ToolGroup("skills")
    lines = [INTRODUCTION]
    for skill in skills:
        scripts = f" Scripts: {', '.join(script.name for script in skill.scripts)}." if skill.scripts else ""
        references = " Has references." if skill.references else ""
        lines.append(f"- {skill.name}: {' '.join(skill.description.split())}{scripts}{references}")
    tools = [LOAD, EXECUTE, READ] if any(skill.references for skill in skills) else [LOAD, EXECUTE]
    return ToolGroup("skills", tools, "\n".join(lines), find_unlisted=_script_as_tool)


async def _load(context: RunContext, args: Load) -> Result:
    skill = _find(context, args.skill_name)
    parts = [context.app.skills.text(skill.name, "prompt")]
    if skill.scripts:
        parts.append(f'Scripts, to run with execute_skill_script and skill "{skill.name}":')
        parts += [
            jsontext.encode({"script": s.name, "description": s.description, "params": s.params})
            for s in skill.scripts
        ]
    if skill.references:
        parts.append(f"References, to read with read_reference: {', '.join(skill.references)}")
    context.loaded_skills.add(skill.name)
    return Pinned("\n\n".join(parts), skill.name)


async def _execute(context: RunContext, args: Execute) -> Result:
    skill = _find(context, args.skill)
    if skill.name not in _loaded(context):
        raise invalid(f'Skill "{skill.name}" is not loaded. Call load_skill first.')
    return await _run_script(skill.name, args.script, context, args.params or {})


async def _read(context: RunContext, args: Read) -> Result:
    skill, name = _find(context, args.skill_name), args.reference_name.removeprefix("./")
    for candidate in (name, name.removeprefix("references/"), f"references/{name}"):
        if candidate in skill.references:
            return context.app.skills.text(skill.name, "reference", candidate)
    known = ", ".join(skill.references) or "none"
    raise HostError("not_found", f'Reference "{name}" not found. The references of "{skill.name}": {known}.')


LOAD = define_tool("load_skill", "Get a skill's instructions and scripts.", Load, _load)
EXECUTE = define_tool("execute_skill_script", "Run a script of a loaded skill.", Execute, _execute)
READ = define_tool("read_reference", "Read a reference file of a skill.", Read, _read)


def _script_as_tool(context: RunContext, name: str) -> Tool | None:
    """Models often call a loaded skill's script by its own name, as if it were a tool."""
    loaded = filter(None, (_available(context, skill) for skill in _loaded(context)))
    holders = [skill for skill in loaded if any(script.name == name for script in skill.scripts)]
    return Tool(EXECUTE.spec, partial(_run_script, holders[0].name, name)) if len(holders) == 1 else None


async def _run_script(skill: str, script: str, context: RunContext, params: Arguments) -> Result:
    return read_result(await context.app.runner.run(context.actor, skill, script, params))


def _loaded(context: RunContext) -> set[str]:
    return context.loaded_skills.union(context.conversation.history.pinned)


def _available(context: RunContext, name: str) -> Skill | None:
    """The skill as it is now. The user may have switched it off during the turn."""
    skill, wanted = context.app.skills.all().get(name), context.conversation.settings.skills
    return skill if skill and skill.enabled and (wanted == "auto" or name in (wanted or ())) else None


def _find(context: RunContext, name: str) -> Skill:
    if skill := _available(context, name):
        return skill
    raise HostError("not_found", f'Skill "{name}" not found. Use one that the system prompt lists.')
