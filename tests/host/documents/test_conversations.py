"""Documents and images in a running host: as attachments, and through `opfs_read` and `web_fetch`."""

import base64
import io
import json
import re

import pytest
from PIL import Image

from support.documents import image, paragraph, pdf, word, workbook
from support.provider import calls, use
from support.script import error_of, tool
from support.skills import serve


def attach(script, name, data):
    script.write(f"uploads/{name}", data)
    return {"type": "file", "attachmentId": name}


def images_in(request):
    found = re.findall(r"data:(image/\w+);base64,([\w+/=]+)", request.raw.decode())
    return [(mime_type, Image.open(io.BytesIO(base64.b64decode(data))).size) for mime_type, data in found]


def test_documents_are_sent_as_text(script, provider):
    files = {
        "a.docx": word(paragraph("In Word")),
        "a.pdf": pdf("In a PDF"),
        "a.csv": "姓名,城市\r\n张三,北京\r\n".encode("gbk"),
    }
    script.create().chat([attach(script, name, data) for name, data in files.items()])
    sent = provider.requests[0].said[0][1]
    for part in ('"uploads/a.docx"]\nIn Word', "In a PDF", "城市\n张三"):
        assert part in sent


def test_an_image_is_scaled_in_every_request_and_the_original_is_kept(script, provider):
    original, conversation = image((4000, 40), "BMP"), script.create(model="openai")
    conversation.chat([attach(script, "a.bmp", original)])
    conversation.chat("Again")
    assert [images_in(request) for request in provider.requests] == [[("image/png", (2000, 20))]] * 2
    assert script.read("uploads/a.bmp") == original


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [("first", pdf(""), "scan"), ("openai", image((99, 99))[:-30], "damaged")],
    ids=["scan", "damaged"],
)
def test_a_file_that_cannot_be_converted_is_refused_before_a_stream_starts(script, model, data, words):
    conversation = script.create(model=model)
    turn = conversation.start([attach(script, "bad", data)], stream=True)
    error = error_of(turn.finish)
    assert (error["errorCode"], turn.events, conversation.messages()) == ("unsupported_content", [], [])
    assert re.match(f'Cannot send "bad".*{words}', error["message"])


def test_a_message_with_a_document_is_not_overtaken_by_the_next(script):
    conversation = script.create()
    first = conversation.start([attach(script, "a.pdf", pdf("Slow"))])
    conversation.chat("Fast")
    first.finish()
    assert conversation.messages()[2]["content"] == "Fast"


def test_a_long_document_is_cut_and_the_rest_can_be_read(script, provider):
    def read_on(request):
        offset = int(re.search(r"opfs_read with offset (\d+)", request.raw.decode())[1])
        return calls(use("opfs_read", path="uploads/a.xlsx", offset=offset, limit=1))

    provider.will(read_on)
    rows = [[f"Item {number}" + " of the list" * 99] for number in range(1, 501)]
    reply = script.create().chat([attach(script, "a.xlsx", workbook(rows))])
    last_sent = int(re.findall(r"Item (\d+)", provider.requests[0].raw.decode())[-1])
    page = json.loads(reply["toolCalls"][0]["result"])
    assert (last_sent < 400, "a.xlsx" in reply["warning"]) == (True, True)
    assert page["content"].startswith(f"{last_sent + 1},Item {last_sent + 1} ")


def test_opfs_read_converts_a_file_and_still_links_to_the_original(script, provider):
    files = {
        "text": "é,你".encode("utf-16"),
        "book": workbook([["x"]] * 300),
        "scan": pdf(""),
        "picture": image((9, 9), "TIFF"),
    }
    for name, data in files.items():
        script.write(name, data)
    reads = [*(use("opfs_read", path=name) for name in files), use("opfs_read", path="book", mode="blob")]
    text, *others = script.results(provider, *reads, model="openai")
    book, scan, _, _ = others
    assert [(each["type"], "blobUrl" in each) for each in others] == [("text", True)] + [("binary", True)] * 3
    assert (text["content"], book["totalLines"], "scan" in scan["note"]) == ("é,你", 302, True)
    assert images_in(provider.requests[-1]) == [("image/png", (9, 9))]


def test_a_tools_images_are_scaled_and_a_damaged_one_becomes_a_note(script, provider):
    shots = [image((80, 16_000)), image((99, 99))[:-30]]
    result = {
        "content": "Shot.",
        "attachments": [{"data": base64.b64encode(shot).decode()} for shot in shots],
    }
    provider.will(calls(use("shoot")))
    (call,) = script.create(model="openai", tools=[tool("shoot", lambda _: result)]).chat("Go")["toolCalls"]
    assert [script.read(f"uploads/{attachment['id']}") for attachment in call["attachments"]] == shots
    assert images_in(provider.requests[-1]) == [("image/png", (10, 2000))]
    assert b"Not shown. The image is damaged" in provider.requests[-1].raw


def test_web_fetch_converts_documents_and_shows_images(script, provider):
    files = [word(paragraph("In Word")), image((9, 9), "BMP"), image((3000, 30), "JPEG")]
    urls = [
        serve(provider, f"/{index}", data, "application/octet-stream") for index, data in enumerate(files)
    ]
    results = script.results(provider, *(use("web_fetch", url=url) for url in urls), model="openai")
    assert results[0]["content"] == "In Word"
    assert images_in(provider.requests[-1]) == [("image/png", (9, 9)), ("image/jpeg", (2000, 20))]
