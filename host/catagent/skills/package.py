"""A skill that has been read and checked, and is not installed yet."""

import hashlib
import io
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from catagent import limits
from catagent.errors import error_prefix, invalid
from catagent.net.addresses import host_of
from catagent.permissions.dialogs import Section
from catagent.permissions.grants import describe_grants, unsupported
from catagent.skills import frontmatter, header
from catagent.storage.skills import FileKind, Skill, SkillScript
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
        return [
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
    facts = (front.name, front.description, front.version, config, tuple(parsed.values()), names)
    digest = hashlib.sha256(msgspec.json.encode([facts, list(files.values())])).hexdigest()
    return Package(Skill(*facts, digest), files, warnings)


def check_size(files: int, size: int) -> None:
    if files > limits.PACKAGE_FILES:
        raise invalid(f"It has more than the limit of {limits.PACKAGE_FILES:,} files.")
    if size > limits.PACKAGE_BYTES:
        raise invalid(f"Unpacked, it is over the limit of {limits.PACKAGE_BYTES // 2**20} MiB.")


def _clean(text: str) -> str:
    return io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
