"""Skills reach a model gradually, through three tools."""

import base64
import json

import pytest

from support.home import SHARED
from support.provider import calls, text
from support.skills import install_code
from support.wires import PNG

pytestmark = [pytest.mark.firefox, pytest.mark.usefixtures("no_skills")]

META = ["execute_skill_script", "load_skill", "read_reference"]
LOAD = ("load_skill", '{"skill_name": "tides"}')
RUN = ("execute_skill_script", '{"skill": "tides", "script": "next", "params": {"code": "X"}}')
NEXT = ["return { at: args.code }", "@description Next tide", "@param code string[X,Y] [required] Harbour"]


@pytest.fixture
def tides(tab):
    tab.run(
        f"await {install_code('tides', '', {'codes.md': 'REFERENCE'}, 'PROMPT', next=NEXT)}; await {install_code('plain')}"
    )


def results(tab, options='{ skills: "auto" }'):
    reply = tab.run(f'return (await create({options})).chat("Go")')
    return [call["result"] for call in reply["toolCalls"]]


def test_the_model_is_told_names_and_then_what_it_asks_for(tab, provider, tides):
    read = ("read_reference", '{"skill_name": "tides", "reference_name": "references/codes.md"}')
    provider.will(calls(RUN, ("next", "{}")), calls(LOAD, RUN, ("next", '{"code": "Y"}'), read))
    early, unknown, loaded, *rest = results(tab)
    first = provider.requests[0]
    assert "- tides: About tides Scripts: next. Has references." in first.body["messages"][0]["content"]
    assert not any(word in first.raw for word in (b"PROMPT", b"REFERENCE", b"Harbour"))
    assert set(META) <= set(first.tools)
    assert "not loaded" in early
    assert "not found" in unknown
    assert loaded.startswith("PROMPT")
    assert all(word in loaded for word in ("Next tide", "Harbour", '["X","Y"]', "codes.md"))
    assert rest == ['{"at":"X"}', '{"at":"Y"}', "REFERENCE"]


def test_only_named_and_enabled_skills_are_offered_or_reached(tab, shared_browser, provider, tides):
    provider.will(calls(LOAD))
    assert "not found" in results(tab, '{ skills: ["plain", "unknown"], ephemeral: true }')[0]
    assert provider.requests[0].tools == META[:2]
    assert b"tides" not in provider.requests[0].raw
    shared_browser.home.run("skill", "disable", "tides")
    for options in ('{ skills: ["tides"], ephemeral: true }', "{ ephemeral: true }"):
        tab.run(f'await (await create({options})).chat("Go")')
        assert (provider.requests[-1].tools, len(provider.requests[-1].body["messages"])) == ([], 1)


def test_a_skill_stays_loaded_across_turns_and_compaction_until_cleared(tab, open_tab, provider, tides):
    options = '{ id: "loaded", model: "small", skills: "auto", builtinTools: false }'
    provider.will(calls(LOAD), text("Loaded.", tokens=(900, 5)), text("The summary."), calls(RUN))
    results(tab, options)
    assert results(open_tab(), options) == ['{"at":"X"}']
    summary = json.dumps(provider.requests[-1].said[0])
    assert "The summary." in summary
    assert "PROMPT" in summary
    tab.run('await (await get("loaded")).clear()')
    provider.will(calls(RUN))
    assert "not loaded" in results(tab, options)[0]


def test_a_scripts_failure_is_a_result_and_its_timeout_ends_the_turn(tab, provider):
    tab.run(
        f"""await {install_code("tides", next="throw new Error('Dry')", spin=["for (;;);", "@timeout 0.3"])}"""
    )
    provider.will(calls(LOAD, RUN, ("spin", "{}")))
    outcome, messages = tab.run("""const conv = await create({ skills: "auto" });
        return [await failure(conv.chat("Go")), await conv.getMessages()]""")
    assert outcome["errorCode"] == "tool_timeout"
    assert messages[3]["content"] == '{"error":"Dry"}'
    assert "timeout" in messages[4]["content"]


def test_an_image_made_inside_a_skill_becomes_the_callers_attachment(tab, provider):
    body = """const reply = await (await CAT.agent.conversation.create({ ephemeral: true })).chat("Draw");
        return { content: "Drawn", attachments: reply.content.filter((block) => block.type === "image") }"""
    tab.run(f"await {install_code('tides', next=[body, '@grant CAT.agent.conversation'])}")
    provider.will(calls(LOAD, RUN), text(f"![a](data:image/png;base64,{base64.b64encode(PNG).decode()})"))
    result, size = (
        tab.run("""const { toolCalls: [, call] } = await (await create({ skills: "auto" })).chat("Go");
        return [call.result, (await CAT.agent.opfs.readAttachment(call.attachments[0].id)).size]""")
    )
    assert (result, size) == ("Drawn", len(PNG))


def test_a_file_that_the_model_cannot_take_goes_as_a_note_only_if_skills_are_offered(tab, provider, tides):
    refused, reply = tab.run("""await upload("sheet.xlsx", "UEsDBAAA");
        const content = [{ type: "file", attachmentId: "sheet.xlsx", name: "sheet.xlsx", mimeType: "application/zip" }];
        return [await failure((await create()).chat(content)), await (await create({ skills: "auto" })).chat(content)]""")
    assert refused["errorCode"] == "unsupported_content"
    assert "sheet.xlsx" in reply["warning"]
    assert b"uploads/sheet.xlsx" in provider.requests[0].raw


def test_published_skills_install_and_the_model_reads_their_references(tab, shared_browser, provider):
    folders = sorted((SHARED / "data" / "skills").glob("*/"))
    if not folders:
        pytest.skip("The published skills are not beside this checkout")
    for folder in folders:
        shared_browser.home.run("skill", "add", folder)
        files = [file for file in folder.rglob("*.*") if file.name != "SKILL.md"]
        named = [
            {"skill_name": folder.name, "reference_name": f.relative_to(folder).as_posix()} for f in files
        ]
        provider.will(
            calls(("load_skill", json.dumps(named[0])), *(("read_reference", json.dumps(n)) for n in named))
        )
        prompt, *references = results(tab)
        assert prompt.startswith((folder / "SKILL.md").read_text().split("---", 2)[2].strip())
        assert references == [file.read_text() for file in files]
