"""Reading skill packages, both ordinary ones and damaged or malicious ones."""

import asyncio
import io
import unicodedata
import zipfile

import pytest

from catagent import limits
from catagent.errors import HostError
from catagent.skills import header, sources
from catagent.skills.package import assemble
from catagent.storage.skills import Param
from catagent.util.versions import is_newer
from support.home import posix_only
from support.skills import entry, skill_script, write_folder

ENTRY = """---
name: marées
description: "Use when: it's late"
version: "1.10"
config:
  UNIT: { type: select, values: ["no", "1"], default: "no" }
---
Read é.md and 潮汐.md.

Then go.
"""
FILES = {
    "SKILL.cat.md": ENTRY,
    "scripts/a.js": skill_script("a", "return 1", "@param x number [required] X"),
    "references/é.md": "One\nTwo\n",
}


class UnflaggedZipInfo(zipfile.ZipInfo):
    """Stores its name as Windows and macOS do, without saying in which encoding."""

    encoding = "utf-8"

    def _encodeFilenameFlags(self):  # noqa: N802
        return self.filename.encode(self.encoding), self.flag_bits & ~0x800  # the bit that says UTF-8


def zipped(files, encoding=None):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            if encoding:
                name = UnflaggedZipInfo(name)
                name.encoding = encoding
            archive.writestr(name, content)
    return data.getvalue()


def read(files, encoding=None):
    package = sources.from_zip(zipped(files, encoding))
    return package.skill, package.files


def renamed(rename):
    return {rename(name): text for name, text in FILES.items()}


def edited(old, new):
    assert old in ENTRY
    return {**FILES, "SKILL.cat.md": ENTRY.replace(old, new)}


SAVED = {
    "bom": {name: "\ufeff" + text for name, text in FILES.items()},
    "crlf": {name: text.replace("\n", "\r\n") for name, text in FILES.items()},
    "trailing spaces": edited("---\n", "--- \t\n"),
    "blank first line": edited("---\nname", "\n---\nname"),
    "colon": edited('"Use when: it\'s late"', "Use when: it's late"),
    "colon, wrapped": edited('"Use when: it\'s late"', "Use when:\n  it's late"),
    "bare words": edited('"1.10"', "1.10") | edited('["no", "1"], default: "no"', "[no, 1], default: no"),
    "number": edited('"1.10"', "1.10"),
    "key case": edited("name:", "Name:"),
    "unknown keys": edited("name:", "license: &a [x]\nmetadata: {b: *a}\nname:"),
    "colon, next line": edited(' "Use when: it\'s late"', "\n  Use\n  when: it's late"),
    "colon, alone on the next line": edited(' "Use when: it\'s late"', "\n  Use when: it's late"),
    "colon, unevenly indented block": edited(' "Use when: it\'s late"', " >-\n    Use\n  when: it's late"),
    "colon, tab": edited(' "Use when: it\'s late"', "\n\tUse when: it's late\n# A comment"),
    "apostrophe in quotes": edited('"Use when: it\'s late"', "'Use when: it's late'"),
    "invalid unknown keys": edited(
        "name:", "argument-hint: [a] [b]\ntools: *\nby: @me\nmore:\n\ta: 'b\nname:"
    ),
    "unusual unknown keys": edited("name:", "argument-hint: {{a}}\ntags: a\ntags: b\nname:"),
    "top folder": renamed(lambda name: f"top/{name}"),
    "backslashes": renamed(lambda name: f"top\\{name.replace('/', chr(92))}"),
    "name case": renamed(lambda name: name.replace("SKILL", "Skill").replace("scripts", "Scripts")),
    "macos": renamed(lambda name: unicodedata.normalize("NFD", f"top/{name}"))
    | {"__MACOSX/top/._SKILL.cat.md": "\0", "top/scripts/._a.js": "\0", "top/references/.DS_Store": "\0"},
    "both entries": {**FILES, "SKILL.md": entry("other"), "README.md": "Hello"},
}


@pytest.mark.parametrize("files", SAVED.values(), ids=SAVED)
def test_a_package_means_the_same_however_it_was_saved(files):
    assert read(files) == read(FILES)


@pytest.mark.parametrize(
    "text", ["[Beta] Charts", "[Charts]", '"Go" starts it', "`go`: starts it", "*Always* use", "Ends with:"]
)
def test_a_description_that_is_not_a_yaml_string_is_taken_as_written(text):
    assert read({"SKILL.md": f"---\nname: a\ndescription: {text}\n---"})[0].description == text


@pytest.mark.parametrize(("encoding", "name"), [("utf-8", "潮汐"), ("cp850", "é"), ("gbk", "潮汐")])
def test_names_in_a_zip_that_states_no_encoding(encoding, name):
    files = {"top/SKILL.cat.md": ENTRY, f"top/references/{name}.md": ""}
    assert read(files, encoding)[0].references == (f"{name}.md",)


def test_a_folder_and_its_zip_give_the_same_package(tmp_path):
    package = asyncio.run(sources.load(str(write_folder(tmp_path, FILES)), None))
    assert (package.skill, package.files) == read(FILES)
    assert (package.skill.version, package.skill.config["UNIT"].default) == ("1.10", "no")


@posix_only
def test_a_link_cannot_bring_in_a_file_from_outside(tmp_path):
    (tmp_path / "private").write_text("private")
    folder = write_folder(tmp_path / "skill", FILES)
    (folder / "references" / "link.md").symlink_to(tmp_path / "private")
    with pytest.raises(HostError, match=r"link\.md is a link"):
        asyncio.run(sources.load(str(folder), None))


def test_in_a_plain_skill_other_text_is_a_reference_and_never_runs():
    files = {
        "SKILL.md": entry("p"),
        "scripts/a.js": FILES["scripts/a.js"],
        "scripts/b.js": "node()",
        "x/y.py": "",
        "a.png": "\0",
    }
    package = sources.from_zip(zipped(files))
    assert [script.name for script in package.skill.scripts] == ["a"]
    assert package.skill.references == ("scripts/b.js", "x/y.py")
    assert package.warnings == ["a.png is not text, and is left out."]


BILLION_LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
MERGES = "a0: &a0 {x: 1}\n" + "".join(f"a{i + 1}: &a{i + 1} {{<<: [*a{i}, *a{i}]}}\n" for i in range(60))
REFUSED = {
    "no frontmatter": ({"SKILL.md": "# Hello"}, "SKILL.md: Line 1: the file has no frontmatter"),
    "unclosed": ({"SKILL.md": "---\nname: a"}, "not closed"),
    "no name": ({"SKILL.md": "---\ndescription: a\n---"}, 'Line 2: "name" is required'),
    "broken": ({"SKILL.md": entry("a", "version: 'open")}, "Line 4: not valid YAML"),
    "tab": ({"SKILL.md": entry("a", "config:\n\tA: {}")}, "Line 5: not valid YAML"),
    "control": ({"SKILL.md": entry("a", "version: \x01")}, "Line 4: not valid YAML"),
    "twice": ({"SKILL.md": entry("a", "name: b")}, 'Line 4: "name" is given twice'),
    "type": ({"SKILL.md": entry("a", "config:\n  A:\n    type: colour")}, 'Line 6: "config.A.type" must be'),
    "default": ({"SKILL.md": entry("a", "config: {A: {type: number, default: x}}")}, "config.A.default"),
    "laughs": ({"SKILL.md": entry("a", BILLION_LAUGHS + "config: *a60")}, "expands past the limit"),
    "merges": ({"SKILL.md": entry("a", MERGES + "config: *a60")}, "expands past the limit"),
    "cycle": ({"SKILL.md": entry("a", "scripts: &x [*x]")}, "contains itself"),
    "deep": ({"SKILL.md": entry("a", "x: " + "[" * 20_000)}, "nested too deeply"),
    "encoding": ({**FILES, "references/b.md": "é".encode("cp1252")}, "references/b.md: It is not UTF-8"),
    "no header": ({**FILES, "scripts/b.js": "1"}, "b.js: Line 1: the script has no header"),
    "no entry": ({"a/b/SKILL.md": entry("a")}, "has no SKILL.cat.md"),
    "several": ({"a/SKILL.md": entry("a"), "b/SKILL.md": entry("b")}, "several skills"),
    "parent": ({**FILES, "references/../../x": ""}, "outside its folder"),
    "parent on windows": ({**FILES, "..\\x": ""}, "outside its folder"),
    "absolute": ({**FILES, "C:\\x": ""}, "outside its folder"),
    "many": ({f"references/{i}": "" for i in range(2001)} | FILES, "2,000 files"),
}


@pytest.mark.parametrize(("files", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_package_is_refused_with_the_cause(files, cause):
    with pytest.raises(HostError) as refusal:
        read(files)
    assert cause in refusal.value.message


def test_a_zip_that_is_too_large_unpacked_or_damaged_is_refused():
    with pytest.raises(HostError, match="over the limit of 64 MiB"):
        read({**FILES, "references/zeros": b"0" * limits.PACKAGE_BYTES})
    data = zipped(FILES)
    for damaged in (data[:-30], data[:60] + bytes(20) + data[80:]):
        with pytest.raises(HostError, match="damaged"):
            sources.from_zip(damaged)


def test_a_skill_script_header_is_parsed():
    tags = [
        "@param a string[x, y] [required] A [b]",
        "@PARAM b Number [1,2] B",
        "@param c boolean [required]",
    ]
    code = skill_script(
        "s", "", *tags, "@param d object", "@timeout 180000", "@grant GM.xmlHttpRequest", "@other"
    )
    script = header.parse("s.js", code.replace("==/Skill", "==Skill"))
    assert script.params == (
        Param("a", "string", True, "A [b]", ("x", "y")),
        Param("b", "number", False, "B", ("1", "2")),
        Param("c", "boolean", True),
    )
    assert (script.seconds, script.grants) == (180_000, ("GM_xmlhttpRequest",))


def test_a_syntax_error_is_named_with_its_line():
    package = assemble(entry("a"), [("a.js", skill_script("a", "await 1;\nconst = ;\nreturn 2"))], [])
    assert package.warnings == ["a.js seems to have a syntax error in line 5."]


def test_versions_are_ordered():
    ordered = [
        "",
        "0.9",
        "1.0.0-alpha",
        "1.0.0-beta.2",
        "1.0.0-beta.11",
        "v1",
        "1.2",
        "1.10.0",
        "1.10.0.1",
        "2027-01-02",
        "2027-01-10",
    ]
    for i, version in enumerate(ordered):
        assert [is_newer(version, installed) for installed in ordered] == [j < i for j in range(len(ordered))]
    assert not is_newer("1.0.0+build", "1.0")
