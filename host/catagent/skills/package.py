"""A skill that has been read and validated, but is not installed yet."""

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
        """The URLs of all the libraries that the scripts load with @require."""
        return list(dict.fromkeys(url for script in self.skill.scripts for url in script.requires))

    def needs_more_access(self, installed: Skill) -> bool:
        """Whether this package has a grant or a library host that the installed skill does not."""

        def access(skill: Skill) -> set[str]:
            return {name for s in skill.scripts for name in (*s.grants, *map(host_of, s.requires))}

        return not access(self.skill) <= access(installed)

    def losses(self, installed: Skill) -> list[str]:
        """Describe what the user would lose by replacing the installed skill with this package."""
        new = self.skill
        scripts = {script.name for script in new.scripts}
        saved = (key for key in (*installed.settings, *installed.secrets) if key in installed.config)
        return [
            *(f"The script {script.name}" for script in installed.scripts if script.name not in scripts),
            *(f"The reference {name}" for name in installed.references if name not in new.references),
            *(f"Your setting {key}" for key in saved if not _setting_is_usable(installed, new, key)),
            *([f"Updates from {installed.url}"] if installed.url and not new.url else []),
        ]

    def describe(self, installed: Skill | None) -> list[Section]:
        """Return the sections of the install screen."""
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
            *([Section("Replacing the installed skill removes", lost, warning=True)] if lost else []),
            *(Section(warning, warning=True) for warning in warnings),
            *(Section(heading, items) for heading, items in lists.items() if items),
            Section("Prompt", code=self.files["prompt", ""] or "(empty)"),
            *(Section(f"Script {s.name}", code=self.files["script", s.name]) for s in skill.scripts),
        ]


def assemble(entry: str, scripts: NamedTexts, references: NamedTexts, entry_name: str = ENTRY) -> Package:
    """Build a package from the text of its files. An error names the file that is invalid."""
    scripts, references = sorted(scripts), sorted(references)
    size = len(entry) + sum(len(text) for _, text in (*scripts, *references))
    check_size(len(scripts) + len(references), size)
    with error_prefix(entry_name):
        metadata, prompt = frontmatter.parse(_normalize_text(entry))
        config = metadata.config_fields()
    files: dict[tuple[FileKind, str], str] = {("prompt", ""): prompt}
    parsed: dict[str, SkillScript] = {}
    warnings = []
    for file, code in scripts:
        with error_prefix(file):
            script = header.parse(file, _normalize_text(code))
            if script.name in parsed:
                raise invalid(
                    f'The @name "{script.name}" is already used by {parsed[script.name].file}. '
                    "Give each script its own name."
                )
        parsed[script.name], files["script", script.name] = script, _normalize_text(code)
        warnings += [f"{file}: {warning}" for warning in unsupported(script.grants)]
        if line := syntax_error_line(_normalize_text(code)):
            warnings.append(f"{file} seems to have a syntax error in line {line}.")
    for name, text in references:
        if ("reference", name) in files:
            raise invalid(f"{name}: two references have this name. Rename one of them.")
        files["reference", name] = _normalize_text(text)
    names = tuple(name for name, _ in references)
    skill = Skill(
        metadata.name, metadata.description, metadata.version, config, tuple(parsed.values()), names, ""
    )
    return Package(_with_digest(skill, files), files, warnings)


def rebuild_skill(skill: Skill, stored: Files) -> Skill:
    """Recompute the grants and digest of a skill in a backup from its files, as an install would."""
    keys: list[tuple[FileKind, str]] = [("prompt", "")]
    keys += [("script", script.name) for script in skill.scripts]
    keys += [("reference", name) for name in skill.references]
    if not set(keys) <= stored.keys():
        raise invalid(f'A file of the skill "{skill.name}" is missing.')
    scripts = (
        replace(header.parse(script.file, stored["script", script.name]), name=script.name)
        for script in skill.scripts
    )
    return _with_digest(replace(skill, scripts=tuple(scripts)), {key: stored[key] for key in keys})


def _with_digest(skill: Skill, files: Files) -> Skill:
    fields = (skill.name, skill.description, skill.version, skill.config, skill.scripts, skill.references)
    return replace(skill, digest=hashlib.sha256(msgspec.json.encode([fields, [*files.values()]])).hexdigest())


def _setting_is_usable(installed: Skill, new: Skill, key: str) -> bool:
    """Whether the new version can use the value that the user saved for a setting."""
    try:
        if key in new.config and key in installed.settings:
            read_value(new.config[key], installed.settings[key])
    except HostError:
        return False
    return key in new.config


def check_size(files: int, size: int) -> None:
    if files > limits.PACKAGE_FILES:
        raise invalid(f"The skill has more than the limit of {limits.PACKAGE_FILES:,} files.")
    if size > limits.PACKAGE_BYTES:
        raise invalid(f"The unpacked skill is over the limit of {limits.PACKAGE_BYTES // 2**20} MiB.")


def _normalize_text(text: str) -> str:
    """Remove a byte order mark and convert line ends to LF."""
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
