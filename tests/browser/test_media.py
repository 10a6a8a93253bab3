"""Files into a conversation, and images out of it."""

from base64 import b64encode

import pytest

from support import wires
from support.provider import Answer, calls, ending, event, failure, text
from support.wires import ANSWERS, SIGNATURE, check_request, events, gemini_parts, without_reasoning_details

pytestmark = pytest.mark.firefox

PNG, PDF, WAV = (b64encode(data).decode() for data in (wires.PNG, wires.PDF, wires.WAV))
PNG_URL = f"data:image/png;base64,{PNG}"
IMAGE = '{ type: "image", attachmentId: "p.jpg", mimeType: "image/jpeg" }'
UPLOAD = f"""
    await upload("p.jpg", "{PNG}");
    await upload("d.pdf", "{PDF}");
    await upload("s.wav", "{WAV}");
    await upload("z.zip", btoa("PK\\x03\\x04\\0\\0"));
    await CAT.agent.opfs.write("uploads/n.csv", "a,b");
    const block = (type, attachmentId) => ({{ type, attachmentId, mimeType: "any/thing", name: `my ${{attachmentId}}` }});
"""
EXISTS = "const exists = async (id) => !(await failure(CAT.agent.opfs.readAttachment(id))).errorCode;"


@pytest.mark.parametrize("wire", ANSWERS)
def test_images_pdfs_text_and_audio_go_as_each_provider_takes_them(tab, provider, wire):
    audio = wire in ("openai", "gemini")
    provider.will(ANSWERS[wire]("Seen."))
    stored = tab.run(f"""{UPLOAD}
        const conv = await create({{ model: "{wire}" }});
        await conv.chat([{IMAGE}, block("file", "d.pdf"), block("file", "n.csv"), {'block("audio", "s.wav")' * audio}]);
        return [conv.title, (await conv.getMessages())[0].content[0]]""")
    assert stored == ["p.jpg", {"type": "image", "attachmentId": "p.jpg", "mimeType": "image/jpeg"}]
    (request,) = provider.requests
    check_request(wire, request.body)
    sent = request.raw.decode()
    assert [data in sent for data in (PNG, PDF, "\\na,b", WAV)] == [True, True, True, audio]
    assert r"[Attachment \"my d.pdf\", id \"d.pdf\", path \"uploads/d.pdf\"]" in sent
    assert "image/jpeg" not in sent  # Its bytes are a PNG's.


@pytest.mark.parametrize(
    ("model", "block", "code", "words"),
    [
        ("first", IMAGE, "unsupported_content", "not known to take images"),
        ("first", 'block("file", "d.pdf")', "unsupported_content", "PDFs"),
        ("anthropic", 'block("audio", "s.wav")', "unsupported_content", "audio"),
        ("gemini", 'block("file", "z.zip")', "unsupported_content", "my z.zip"),
        ("gemini", 'block("image", "n.csv")', "unsupported_content", "PNG, JPEG"),
        ("gemini", 'block("image", "nope")', "not_found", "nope"),
    ],
)
def test_what_cannot_be_sent_is_refused_before_anything_is_stored(tab, provider, model, block, code, words):
    error, stored = tab.run(f"""{UPLOAD}
        const conv = await create({{ model: "{model}" }});
        return [await failure(conv.chat([{{ type: "text", text: "See" }}, {block}])), await conv.getMessages()]""")
    assert (error["errorCode"], words in error["message"], stored, provider.requests) == (code, True, [], [])


def test_a_message_keeps_the_file_as_it_was_and_a_blind_model_is_told_of_it(tab, provider):
    provider.will(text("ok"), text("ok"), ANSWERS["gemini"]("ok"))
    tab.run(f"""{UPLOAD}
        const conv = await create({{ model: "openai", ephemeral: true }});
        await conv.chat([{IMAGE}]);
        await CAT.agent.opfs.write("uploads/p.jpg", "overwritten");
        await conv.save();
        for (const model of ["first", "gemini"]) await (await create({{ id: conv.id, model }})).chat("And?");""")
    assert [PNG.encode() in request.raw for request in provider.requests] == [True, False, True]
    assert "this model cannot take it" in provider.requests[1].said[0][1]


def test_a_file_that_the_provider_refuses_does_not_spoil_the_conversation(tab, provider):
    provider.will(text("ok"), failure(400, "Image is too large"))
    error, count = tab.run(f"""{UPLOAD}
        const conv = await create({{ model: "openai" }});
        await conv.chat("before");
        const error = await failure(conv.chat([{IMAGE}]));
        await conv.chat("after");
        return [error, (await conv.getMessages()).length]""")
    assert ("Image is too large" in error["message"], count) == (True, 6)
    assert [content for _, content in provider.requests[2].said] == ["before", "ok", "after"]


@pytest.mark.parametrize("wire", ANSWERS)
def test_a_tools_attachments_are_stored_and_its_images_shown(tab, provider, wire):
    provider.will(ANSWERS[wire]("Look.", ("shoot", {})), ANSWERS[wire]("Seen."))
    streamed, stored, before, after = tab.run(f"""{UPLOAD} {EXISTS}
        const attachments = [
          {{ type: "image", name: "url.png", mimeType: "image/png", data: "{PNG_URL}" }},
          {{ type: "image", data: "{PNG}" }},
          {{ dataUrl: "{PNG_URL}" }},
          {{ type: "image", data: {{ dataUrl: "{PNG_URL}" }} }},
          {{ type: "file", name: "t.csv", data: new Blob(["x"]) }},
          {{ type: "image", attachmentId: "p.jpg" }}];
        const conv = await create({{ model: "{wire}", tools: [tool("shoot", () => ({{ content: "Shot.", attachments }}))] }});
        const {{ toolCall }} = (await collect(conv.chatStream("go"))).find((c) => c.type === "tool_call_complete");
        const stored = (await conv.getMessages())[1].toolCalls[0];
        const there = () => Promise.all(stored.attachments.map(({{ id }}) => exists(id)));
        const before = await there();
        await conv.clear();
        return [toolCall, stored, before, await there()]""")
    assert (streamed, stored["result"]) == (stored, "Shot.")
    first, *_, table, _ = stored["attachments"]
    assert first == {
        "id": first["id"],
        "attachmentId": first["id"],
        "type": "image",
        "name": "url.png",
        "mimeType": "image/png",
        "size": len(wires.PNG),
    }
    assert (first["id"][-4:], table["id"][-4:], table["mimeType"]) == (".png", ".csv", "text/csv")
    assert (before, after) == ([True] * 6, [False] * 5 + [True])
    check_request(wire, without_reasoning_details(provider.requests[1].body))
    assert provider.requests[1].raw.count(PNG.encode()) == 5


@pytest.mark.parametrize("entry", ["{}", "{ attachmentId: 'nope' }", "{ data: '!' }", "{ data: 7 }"])
def test_a_broken_attachment_is_the_tools_failure(tab, provider, entry):
    provider.will(calls(("t", "")))
    reply = tab.run(
        f'return (await create({{ tools: [tool("t", () => ({{ content: "", attachments: [{entry}] }}))] }})).chat("go")'
    )
    assert (reply["toolCalls"][0]["status"], reply["content"]) == ("error", "ok")


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        (
            "openai",
            Answer([event({"content": "Here.", "images": [{"image_url": {"url": PNG_URL}}]}), ending()]),
        ),
        (
            "openai",
            Answer([event({"content": [{"text": "Here."}, {"image_url": {"url": PNG_URL}}]}), ending()]),
        ),
        ("openai", text("Here.\n![a cat](", PNG_URL[:40], PNG_URL[40:], ")")),
        ("gemini", gemini_parts({"text": "Here."}, {"inlineData": {"mimeType": "image/png", "data": PNG}})),
        (
            "openai-responses",
            events(
                {
                    "type": "response.output_item.done",
                    "item": {"type": "image_generation_call", "result": PNG},
                },
                {"type": "response.output_text.delta", "output_index": 1, "delta": "Here."},
                {"type": "response.completed"},
            ),
        ),
    ],
)
def test_a_generated_image_becomes_an_attachment_and_a_block(tab, provider, model, answer):
    provider.will(answer, answer)
    content, data, chunks = tab.run(f"""
        const conv = await create({{ model: "{model}", ephemeral: true }});
        const {{ content }} = await conv.chat("Draw");
        const {{ data }} = await CAT.agent.opfs.readAttachment(content[1].attachmentId);
        return [content, (await data.bytes()).toBase64(), await collect(conv.chatStream("Again"))]""")
    name = content[1]["attachmentId"]
    assert content == [
        {"type": "text", "text": "Here."},
        {"type": "image", "attachmentId": name, "mimeType": "image/png", "name": name},
    ]
    assert data == PNG
    assert [(chunk["type"], chunk.get("block", {}).get("type")) for chunk in chunks[-2:]] == [
        ("content_block", "image"),
        ("done", None),
    ]
    check_request(model, provider.requests[1].body)


def test_gemini_gets_its_own_image_back_with_the_signature(tab, provider):
    drawn = {"inlineData": {"mimeType": "image/png", "data": PNG}, "thoughtSignature": SIGNATURE}
    provider.will(gemini_parts(drawn), gemini_parts({"text": "Done."}))
    tab.run(
        'const conv = await create({ model: "gemini" }); await conv.chat("Draw"); await conv.chat("Bluer")'
    )
    assert provider.requests[1].body["contents"][1] == {"role": "model", "parts": [drawn]}
