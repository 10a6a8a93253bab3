"""SkillScripts that a model runs in a real sandbox."""

import base64

import pytest

from support.provider import calls, text
from support.skills import install_code
from support.wires import PNG

pytestmark = [pytest.mark.firefox, pytest.mark.usefixtures("no_skills")]

LOAD = ("load_skill", '{"skill_name": "tides"}')
RUN = ("execute_skill_script", '{"skill": "tides", "script": "next", "params": {"code": "X"}}')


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
