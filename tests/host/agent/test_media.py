"""Files that go into a conversation, and images that come out of it."""

from base64 import b64encode

import pytest

from support import wires
from support.provider import Answer, calls, ending, event, failure, text, use
from support.script import error_of, tool
from support.wires import ANSWERS, SIGNATURE, check_request, events, gemini_parts, without_reasoning_details

PNG, PDF, WAV = (b64encode(data).decode() for data in (wires.PNG, wires.PDF, wires.WAV))
PNG_URL = f"data:image/png;base64,{PNG}"
IMAGE = {"type": "image", "attachmentId": "p.jpg", "mimeType": "image/jpeg"}
UPLOADS = {"p.jpg": wires.PNG, "d.pdf": wires.PDF, "s.wav": wires.WAV, "z.zip": b"PK\3\4\0\0", "n.csv": "a,b"}


@pytest.fixture(autouse=True)
def _uploads(script):
    for name, content in UPLOADS.items():
        script.write(f"uploads/{name}", content)


def block(kind, name):
    return {"type": kind, "attachmentId": name, "mimeType": "any/thing", "name": f"my {name}"}


@pytest.mark.parametrize("wire", ANSWERS)
def test_images_pdfs_text_and_audio_are_sent_in_each_providers_format(script, provider, wire):
    takes_audio = wire in ("openai", "gemini")
    audio = [block("audio", "s.wav")] if takes_audio else []
    provider.will(ANSWERS[wire]("Seen."))
    conversation = script.create(model=wire)
    conversation.chat([IMAGE, block("file", "d.pdf"), block("file", "n.csv"), *audio])

    assert (conversation.info["title"], conversation.messages()[0]["content"][0]) == ("p.jpg", IMAGE)
    (request,) = provider.requests
    check_request(wire, request.body)
    sent = request.raw.decode()
    assert [data in sent for data in (PNG, PDF, "\\na,b", WAV)] == [True, True, True, takes_audio]
    assert r"[Attachment \"my d.pdf\", id \"d.pdf\", path \"uploads/d.pdf\"]" in sent
    assert "image/jpeg" not in sent  # The file is really a PNG.


@pytest.mark.parametrize(
    ("model", "file", "code", "fact"),
    [
        ("first", IMAGE, "unsupported_content", "images"),
        ("first", block("file", "d.pdf"), "unsupported_content", "PDF"),
        ("anthropic", block("audio", "s.wav"), "unsupported_content", "audio"),
        ("gemini", block("file", "z.zip"), "unsupported_content", "my z.zip"),
        ("gemini", block("image", "n.csv"), "unsupported_content", "PNG, JPEG"),
        ("gemini", block("image", "nope"), "not_found", "nope"),
    ],
)
def test_a_file_that_cannot_be_sent_is_refused_before_anything_is_stored(
    script, provider, model, file, code, fact
):
    conversation = script.create(model=model)
    error = error_of(conversation.chat, [{"type": "text", "text": "See"}, file])
    assert (error["errorCode"], conversation.messages(), provider.requests) == (code, [], [])
    assert fact in error["message"]


def test_a_message_keeps_its_file_as_it_was_and_a_model_without_vision_gets_a_note(script, provider):
    provider.will(text("ok"), text("ok"), ANSWERS["gemini"]("ok"))
    conversation = script.create(model="openai", ephemeral=True)
    conversation.chat([IMAGE])
    script.write("uploads/p.jpg", "overwritten")
    conversation.save()
    for model in ("first", "gemini"):
        script.create(id=conversation.id, model=model).chat("And?")
    assert [PNG.encode() in request.raw for request in provider.requests] == [True, False, True]
    assert "this model cannot" in provider.requests[1].said[0][1]


def test_a_file_that_the_provider_refuses_is_left_out_of_later_requests(script, provider):
    provider.will(text("ok"), failure(400, "Image is too large"))
    conversation = script.create(model="openai")
    conversation.chat("before")
    assert "Image is too large" in error_of(conversation.chat, [IMAGE])["message"]
    conversation.chat("after")
    assert len(conversation.messages()) == 6
    assert [content for _, content in provider.requests[2].said] == ["before", "ok", "after"]


@pytest.mark.parametrize("wire", ANSWERS)
def test_a_tools_attachments_are_stored_and_its_images_are_shown_to_the_model(script, provider, wire):
    attachments = [
        {"type": "image", "name": "url.png", "mimeType": "image/png", "data": PNG_URL},
        {"type": "image", "data": PNG},
        {"dataUrl": PNG_URL},
        {"type": "image", "data": {"dataUrl": PNG_URL}},
        {"type": "file", "name": "t.csv", "data": "data:;base64,eA=="},
        {"type": "image", "attachmentId": "p.jpg"},
    ]
    provider.will(ANSWERS[wire]("Look.", ("shoot", {})), ANSWERS[wire]("Seen."))
    shoot = tool("shoot", lambda _: {"content": "Shot.", "attachments": attachments})
    conversation = script.create(model=wire, tools=[shoot])
    streamed, _ = conversation.stream("go")

    (stored,) = conversation.messages()[1]["toolCalls"]
    (update,) = [event for event in streamed if "result" in event]
    assert (stored["result"], update["result"], update["attachments"]) == (
        "Shot.",
        "Shot.",
        stored["attachments"],
    )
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
    check_request(wire, without_reasoning_details(provider.requests[1].body))
    assert provider.requests[1].raw.count(PNG.encode()) == 5

    *generated, uploaded = ids = [attachment["id"] for attachment in stored["attachments"]]
    assert all(script.call("opfs.readAttachment", id=each)["size"] for each in ids)
    conversation.clear()
    codes = [error_of(script.call, "opfs.readAttachment", id=each)["errorCode"] for each in generated]
    assert codes == ["not_found"] * 5
    assert script.call("opfs.readAttachment", id=uploaded)["payload"] == wires.PNG


@pytest.mark.parametrize("entry", [{}, {"attachmentId": "nope"}, {"data": "!"}, {"data": 7}])
def test_a_broken_attachment_fails_the_tool_call_only(script, provider, entry):
    provider.will(calls(use("t")))
    reply = script.create(tools=[tool("t", lambda _: {"content": "", "attachments": [entry]})]).chat("go")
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
def test_a_generated_image_becomes_an_attachment_and_a_block(script, provider, model, answer):
    provider.will(answer, answer)
    conversation = script.create(model=model, ephemeral=True)
    content = conversation.chat("Draw")["content"]
    name = content[1]["attachmentId"]
    assert content == [
        {"type": "text", "text": "Here."},
        {"type": "image", "attachmentId": name, "mimeType": "image/png", "name": name},
    ]
    assert script.call("opfs.readAttachment", id=name)["payload"] == wires.PNG
    *_, last = conversation.stream("Again")[0]
    assert (last["type"], last["block"]["type"]) == ("content_block", "image")
    check_request(model, provider.requests[1].body)


def test_gemini_gets_its_own_image_back_with_the_signature(script, provider):
    drawn = {"inlineData": {"mimeType": "image/png", "data": PNG}, "thoughtSignature": SIGNATURE}
    provider.will(gemini_parts(drawn), gemini_parts({"text": "Done."}))
    conversation = script.create(model="gemini")
    conversation.chat("Draw")
    conversation.chat("Bluer")
    assert provider.requests[1].body["contents"][1] == {"role": "model", "parts": [drawn]}
