"""A skill that has been read and checked, and is not installed yet."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from catagent import limits
from catagent.errors import HostError, error_prefix, invalid
from catagent.net.addresses import host_of
from catagent.permissions.dialogs import Section
from catagent.permissions.grants import describe_grants, unsupported
from catagent.skills import frontmatter, header
from catagent.skills.settings import read_value
from catagent.storage.skills import FileKind, Files, Skill, SkillScript
from catagent.util.javascript import syntax_error_line

ENTRY = "SKILL.cat.md"

NamedTexts = Iterable[tuple[str, str]]


@dataclass(slots=True)
class Package:
    skill: Skill
    files: dict[tuple[FileKind, str], str]
    warnings: list[str] = field(default_factory=list)

    @property
    def requires(self) -> list[str]:
        return list(dict.fromkeys(url for script in self.skill.scripts for url in script.requires))

    def widens(self, installed: Skill) -> bool:
        def access(skill: Skill) -> set[str]:
            return {name for s in skill.scripts for name in (*s.grants, *map(host_of, s.requires))}

        return not access(self.skill) <= access(installed)

    def losses(self, installed: Skill) -> list[str]:
        """What the installed skill has and this package lacks."""
        new = self.skill
        scripts = {script.name for script in new.scripts}
        saved = (key for key in (*installed.settings, *installed.secrets) if key in installed.config)
        return [
            *(f"The script {script.name}" for script in installed.scripts if script.name not in scripts),
            *(f"The reference {name}" for name in installed.references if name not in new.references),
            *(f"Your setting {key}" for key in saved if not _still_fits(installed, new, key)),
            *([f"Updates from {installed.url}"] if installed.url and not new.url else []),
        ]

    def describe(self, installed: Skill | None) -> list[Section]:
        """What the user should know before they say yes."""
        skill, warnings = self.skill, list(self.warnings)
        if installed and (installed.settings or installed.secrets):
            warnings.append("The new code can read the settings and secrets that you saved for this skill.")
        grants = describe_grants(grant for script in skill.scripts for grant in script.grants)
        lists = {
            "About": [
                text for text in (skill.description, skill.version and f"Version {skill.version}") if text
            ],
            "Its scripts may": grants,
            "Libraries": self.requires,
        }
        lost = self.losses(installed) if installed else []
        return [
            *([Section("Replacing the installed skill drops", lost, warning=True)] if lost else []),
            *(Section(warning, warning=True) for warning in warnings),
            *(Section(heading, items) for heading, items in lists.items() if items),
            Section("Prompt", code=self.files["prompt", ""] or "(empty)"),
            *(Section(f"Script {s.name}", code=self.files["script", s.name]) for s in skill.scripts),
        ]


def assemble(entry: str, scripts: NamedTexts, references: NamedTexts, entry_name: str = ENTRY) -> Package:
    """Raises, naming the file, if any part is wrong."""
    scripts, references = sorted(scripts), sorted(references)
    size = len(entry) + sum(len(text) for _, text in (*scripts, *references))
    check_size(len(scripts) + len(references), size)
    with error_prefix(entry_name):
        front, prompt = frontmatter.parse(_clean(entry))
        config = front.schema_of_config()
    files: dict[tuple[FileKind, str], str] = {("prompt", ""): prompt}
    parsed: dict[str, SkillScript] = {}
    warnings = []
    for file, code in scripts:
        with error_prefix(file):
            script = header.parse(file, _clean(code))
            if script.name in parsed:
                raise invalid(f'Its @name "{script.name}" is also that of {parsed[script.name].file}.')
        parsed[script.name], files["script", script.name] = script, _clean(code)
        warnings += [f"{file}: {warning}" for warning in unsupported(script.grants)]
        if line := syntax_error_line(_clean(code)):
            warnings.append(f"{file} seems to have a syntax error in line {line}.")
    for name, text in references:
        if ("reference", name) in files:
            raise invalid(f"{name}: two references have this name.")
        files["reference", name] = _clean(text)
    names = tuple(name for name, _ in references)
    skill = Skill(front.name, front.description, front.version, config, tuple(parsed.values()), names, "")
    return Package(_with_digest(skill, files), files, warnings)


def rebuilt(skill: Skill, stored: Files) -> Skill:
    """For a skill from a backup: its grants and digest are read from its files, as at an install."""
    keys: list[tuple[FileKind, str]] = [("prompt", "")]
    keys += [("script", script.name) for script in skill.scripts]
    keys += [("reference", name) for name in skill.references]
    if not set(keys) <= stored.keys():
        raise invalid("One of its files is missing.")
    scripts = (
        replace(header.parse(script.file, stored["script", script.name]), name=script.name)
        for script in skill.scripts
    )
    return _with_digest(replace(skill, scripts=tuple(scripts)), {key: stored[key] for key in keys})


def _with_digest(skill: Skill, files: Files) -> Skill:
    facts = (skill.name, skill.description, skill.version, skill.config, skill.scripts, skill.references)
    return replace(skill, digest=hashlib.sha256(msgspec.json.encode([facts, [*files.values()]])).hexdigest())


def _still_fits(installed: Skill, new: Skill, key: str) -> bool:
    """Whether the new version can use the value that the user saved for a setting."""
    try:
        if key in new.config and key in installed.settings:
            read_value(new.config[key], installed.settings[key])
    except HostError:
        return False
    return key in new.config


def check_size(files: int, size: int) -> None:
    if files > limits.PACKAGE_FILES:
        raise invalid(f"It has more than the limit of {limits.PACKAGE_FILES:,} files.")
    if size > limits.PACKAGE_BYTES:
        raise invalid(f"Unpacked, it is over the limit of {limits.PACKAGE_BYTES // 2**20} MiB.")


def _clean(text: str) -> str:
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
