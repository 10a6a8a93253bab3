"""A model learns about skills step by step, through three tools."""

import json

import pytest

from support.home import SHARED
from support.provider import calls, text, use
from support.script import error_of
from support.skills import write_folder

SKILL_TOOLS = ["execute_skill_script", "load_skill", "read_reference"]
LOAD = use("load_skill", skill_name="tides")
RUN = use("execute_skill_script", skill="tides", script="next", params={"code": "X"})


@pytest.fixture
def tides(script):
    tags = "@description Next tide", "@param code string[X,Y] [required] Harbour"
    references = {"codes.md": "REFERENCE"}
    script.install_skill(
        "tides", *tags, prompt="PROMPT", references=references, next=lambda _, args: {"at": args["code"]}
    )
    script.install_skill("plain")


def results(script, **options):
    return [call["result"] for call in script.create(**{"skills": "auto", **options}).chat("Go")["toolCalls"]]


@pytest.mark.usefixtures("tides")
def test_the_model_is_told_the_names_first_and_the_rest_when_it_asks(script, provider):
    read = use("read_reference", skill_name="tides", reference_name="references/codes.md")
    provider.will(calls(RUN, use("next")), calls(LOAD, RUN, use("next", code="Y"), read))
    early, unknown, loaded, *rest = results(script)
    first = provider.requests[0]
    assert "- tides: About tides Scripts: next. Has references." in first.body["messages"][0]["content"]
    assert not any(word in first.raw for word in (b"PROMPT", b"REFERENCE", b"Harbour"))
    assert set(SKILL_TOOLS) <= set(first.tools)
    assert "not loaded" in early
    assert "not found" in unknown
    assert loaded.startswith("PROMPT")
    assert all(word in loaded for word in ("Next tide", "Harbour", '["X","Y"]', "codes.md"))
    assert [*map(json.loads, rest[:2]), rest[2]] == [{"at": "X"}, {"at": "Y"}, "REFERENCE"]


@pytest.mark.usefixtures("tides")
def test_only_named_and_enabled_skills_are_offered_or_reached(script, extension, provider):
    provider.will(calls(LOAD))
    assert "not found" in results(script, skills=["plain", "unknown"], ephemeral=True)[0]
    assert provider.requests[0].tools == SKILL_TOOLS[:2]
    assert b"tides" not in provider.requests[0].raw
    extension.home.run("skill", "disable", "tides")
    for skills in (["tides"], None):
        script.create(skills=skills, ephemeral=True).chat("Go")
        assert (provider.requests[-1].tools, len(provider.requests[-1].body["messages"])) == ([], 1)


@pytest.mark.usefixtures("tides")
def test_a_skill_stays_loaded_across_turns_and_summaries_until_the_conversation_is_cleared(script, provider):
    options = {"id": "loaded", "model": "small", "builtinTools": False}
    provider.will(calls(LOAD), text("Loaded.", tokens=(900, 5)), text("The summary."), calls(RUN))
    results(script, **options)
    assert [*map(json.loads, results(script.in_new_page(), **options))] == [{"at": "X"}]
    _, summary = provider.requests[-1].said[0]
    assert "The summary." in summary
    assert "PROMPT" in summary
    script.get("loaded").clear()
    provider.will(calls(RUN))
    assert "not loaded" in results(script, **options)[0]


@pytest.mark.usefixtures("tides")
def test_a_file_that_the_model_cannot_read_is_sent_as_a_note_only_if_skills_are_offered(script, provider):
    script.write("uploads/sheet.xlsx", b"PK\3\4\0\0")
    content = [
        {"type": "file", "attachmentId": "sheet.xlsx", "name": "sheet.xlsx", "mimeType": "application/zip"}
    ]
    assert error_of(script.create().chat, content)["errorCode"] == "unsupported_content"
    assert "sheet.xlsx" in script.create(skills="auto").chat(content)["warning"]
    assert b"uploads/sheet.xlsx" in provider.requests[0].raw


def check_model_reads_every_file(script, provider, folder):
    script.extension.home.run("skill", "add", folder)
    files = [file for file in folder.rglob("*.*") if file.name != "SKILL.md"]
    names = [file.relative_to(folder).as_posix() for file in files]
    reads = [use("read_reference", skill_name=folder.name, reference_name=name) for name in names]
    provider.will(calls(use("load_skill", skill_name=folder.name), *reads))
    prompt, *references = results(script)
    assert prompt.startswith((folder / "SKILL.md").read_text("utf-8").split("---", 2)[2].strip())
    assert references == [file.read_text("utf-8") for file in files]


def test_a_skill_in_the_agent_skills_format_may_keep_its_references_in_any_folder(script, provider, tmp_path):
    files = {
        "SKILL.md": "---\nname: knots\ndescription: Ties knots (hitches, bends, etc.)\nlicense: See LICENSE.txt\n---\n\n"
        "# Knots\n\nRead `guides/bowline.md` — or the missing `chart.pdf`.\n\n---\n\nThat is all.\n",
        "LICENSE.txt": "Free to use.\n",
        "guides/bowline.md": "Make a loop.\n",
    }
    check_model_reads_every_file(script, provider, write_folder(tmp_path / "knots", files))


def test_published_skills_install_and_the_model_reads_their_references(script, provider):
    folders = sorted((SHARED / "data" / "skills").glob("*/"))
    if not folders:
        pytest.skip("The published skills are not beside this checkout")
    for folder in folders:
        check_model_reads_every_file(script, provider, folder)
