"""Models and their wire formats, from a userscript."""

import pytest

from support.wires import ANSWERS


@pytest.mark.parametrize("wire", ANSWERS)
def test_a_turn_with_tools_and_reasoning_is_streamed(tab, provider, wire):
    provider.will(ANSWERS[wire]("Adding.", ("add", {"a": 1})), ANSWERS[wire]("Two."))
    chunks = tab.run(f"""
        const conv = await create({{ model: "{wire}", tools: [tool("add", ({{ a }}) => a + 1)] }});
        return collect(conv.chatStream("1+1"))""")
    assert "".join(c["content"] for c in chunks if c["type"] == "content_delta") == "Adding.Two."
    assert "".join(c["thinking"] for c in chunks if c["type"] == "thinking_delta") == "HmHm"
    assert [c["toolCall"]["result"] for c in chunks if c["type"] == "tool_call_complete"] == ["2"]
    assert chunks[-1]["usage"]["cost"] == 0.04


def test_a_script_lists_and_gets_models(tab):
    listed, *found = tab.run("""const { model } = CAT.agent;
        return Promise.all([model.list(), model.get(), model.get("no"), model.getDefault(), model.getSummary()])""")
    assert [model["id"] for model in listed[:2]] == ["first", "second"]
    assert found == [listed[0], None, "", ""]
