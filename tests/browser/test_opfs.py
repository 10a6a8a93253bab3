"""CAT.agent.opfs."""

import pytest

pytestmark = pytest.mark.firefox

OPFS = "const { opfs } = CAT.agent;"


def test_files_are_written_read_listed_and_deleted(tab):
    written, text, listed, deleted, gone = tab.run(f"""{OPFS}
        await opfs.write("tour/sub/b.txt", "");
        await opfs.write("tour/a.txt", "old");
        return [await opfs.write("/tour//a.txt/", "é\\r\\n"), await opfs.read("tour/a.txt", "anything"), await opfs.list("tour"),
          await opfs.delete("tour"), await failure(opfs.list("tour"))]""")
    assert written == {"path": "tour/a.txt", "size": 4}
    assert text == {**written, "content": "é\r\n"}
    assert listed == [{"name": "a.txt", "type": "file", "size": 4}, {"name": "sub", "type": "directory"}]
    assert (deleted, gone["errorCode"]) == ({"success": True}, "not_found")


@pytest.mark.parametrize(
    "content",
    ['new Blob([bytes], { type: "a/b; c=d,e" })', "bytes", "bytes.buffer", '"data:image/png;base64,AP+A"'],
)
def test_binary_data_comes_back_as_a_real_blob(tab, content):
    assert (
        tab.run(f"""{OPFS}
        const bytes = new Uint8Array([0, 255, 128]);
        opfs.write("uploads/pic.PNG", {content});
        const show = async ({{ data, ...rest }}) => [rest, data instanceof Blob, data.type, [...await data.bytes()]];
        return [await show(await opfs.read("uploads/pic.PNG", "blob")), await show(await opfs.readAttachment("pic.PNG"))]""")
        == [
            [{name: value, "size": 3, "mimeType": "image/png"}, True, "image/png", [0, 255, 128]]
            for name, value in (("path", "uploads/pic.PNG"), ("id", "pic.PNG"))
        ]
    )


def test_a_large_file_crosses_whole(tab):
    assert tab.run(f"""{OPFS}
        const bytes = Uint8Array.from({{ length: 5e6 }}, (_, i) => i % 251);
        await opfs.write("large.bin", new Blob([bytes]));
        const {{ data, mimeType }} = await opfs.read("large.bin", "blob");
        return [(await data.bytes()).toHex() === bytes.toHex(), mimeType]""") == [
        True,
        "application/octet-stream",
    ]


def test_content_that_is_neither_text_nor_bytes_is_refused(tab):
    error = tab.run(OPFS + 'return failure(opfs.write("a", { not: "text" }))')
    assert error["errorCode"] == "invalid_argument"
