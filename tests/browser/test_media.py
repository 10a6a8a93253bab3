"""Files that go into a conversation, and images that come out of it."""

from base64 import b64encode

import pytest

from support import wires
from support.provider import calls, text, use

pytestmark = pytest.mark.firefox

PNG = b64encode(wires.PNG).decode()


def test_an_uploaded_image_is_sent_to_the_model(tab, provider):
    tab.run(f"""await upload("p.png", "{PNG}");
        await (await create({{ model: "openai" }})).chat([{{ type: "image", attachmentId: "p.png" }}])""")
    assert PNG.encode() in provider.requests[0].raw


def test_a_tool_may_attach_blobs_and_data_urls(tab, provider):
    provider.will(calls(use("shoot")))
    streamed, stored, table = tab.run(f"""
        const attachments = [
          {{ type: "image", data: "data:image/png;base64,{PNG}" }},
          {{ type: "file", name: "t.csv", data: new Blob(["x"]) }}];
        const conv = await create({{ model: "openai", tools: [tool("shoot", () => ({{ content: "Shot.", attachments }}))] }});
        const {{ toolCall }} = (await collect(conv.chatStream("go"))).find((c) => c.type === "tool_call_complete");
        const {{ data }} = await CAT.agent.opfs.readAttachment(toolCall.attachments[1].id);
        return [toolCall, (await conv.getMessages())[1].toolCalls[0], [data.type, await data.text()]]""")
    assert (streamed, stored["result"], table) == (stored, "Shot.", ["text/csv", "x"])
    assert PNG.encode() in provider.requests[1].raw


def test_a_generated_image_is_streamed_as_a_block_and_read_as_a_blob(tab, provider):
    provider.will(text(f"Here.\n![a cat](data:image/png;base64,{PNG})"))
    last_types, block_type, data = tab.run("""
        const chunks = await collect((await create({ model: "openai", ephemeral: true })).chatStream("Draw"));
        const { block } = chunks.at(-2), { data } = await CAT.agent.opfs.readAttachment(block.attachmentId);
        return [chunks.slice(-2).map((chunk) => chunk.type), block.type, (await data.bytes()).toBase64()]""")
    assert (last_types, block_type, data) == (["content_block", "done"], "image", PNG)
