"""Summarising a long conversation. The model "small" has a context window of 1,000 tokens."""

from support.provider import text


def test_a_full_conversation_is_summarised_and_the_summary_is_not_streamed(tab, provider):
    provider.will(text("Full.", tokens=(800, 5)), text("The gist."), text("Second."))
    chunks = tab.run("""
        const conv = await create({ model: "small" });
        await conv.chat("one");
        return collect(conv.chatStream("two"))""")
    assert provider.requests[-1].said == [("user", "[Conversation Summary]\nThe gist."), ("user", "two")]
    assert [chunk.get("content") for chunk in chunks] == ["Second.", None]
