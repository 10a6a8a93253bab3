import os
import signal
import subprocess
from base64 import b64encode
from pathlib import Path

from support.home import CATAGENT, posix_only
from support.provider import HANG, Answer, ending, event, failure, text
from support.wires import PNG


def test_chat_prints_the_answer_and_continues_by_id(home, provider):
    assert "catagent model add" in home.run("chat", "hi", ok=False).stderr
    home.add_model("a", provider.url)
    home.add_model("b", provider.url)
    provider.will(text("Hel", "lo\x1b]0;title\x07"))
    assert home.run("chat", "--id", "c", "--model", "b", "two", "words").stdout == "Hello]0;title\n"
    reply = home.json("chat", "--id", "c", "-", stdin="piped é")
    assert (reply["content"], reply["conversationId"], reply["modelId"]) == ("ok", "c", "b")
    assert [content for role, content in provider.requests[1].said if role == "user"] == [
        "two words",
        "piped é",
    ]


def test_output_that_nobody_reads_ends_the_command_quietly(home, provider):
    home.add_model("m", provider.url)
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as unread:
        done = subprocess.run(
            [*CATAGENT, "model", "list"], env=home.env, stdout=unread, stderr=subprocess.PIPE, check=False
        )
    assert (done.returncode, done.stderr) == (1, b"")


def test_a_redirected_answer_is_utf8_whatever_the_systems_encoding(home, provider):
    home.add_model("m", provider.url)
    provider.will(text("Sun 天"))
    home.env["PYTHONIOENCODING"] = "cp1252"
    assert home.run("chat", "hi").stdout == "Sun 天\n"


def test_a_failure_has_its_code_and_a_failing_status(home, provider):
    home.add_model("m", provider.url)
    provider.will(failure(401))
    assert home.json("chat", "hi", ok=False)["errorCode"] == "auth"
    assert home.json("chat", "\udcff", ok=False)["errorCode"] == "invalid_argument"


def test_a_file_is_sent_as_the_same_text_however_it_was_saved(home, provider):
    home.add_model("m", provider.url)
    file = home.folder / "notes.txt"
    for data in ("é\nb\n".encode(), "\ufeffé\r\nb\r\n".encode(), "é\r\nb\r\n".encode("utf-16")):
        file.write_bytes(data)
        home.run("chat", "--file", file, "Read")
        assert provider.requests[-1].said[0][1].endswith("]\né\nb\n")


def test_a_generated_image_is_named_by_its_path(home, provider):
    home.add_model("m", provider.url)
    provider.will(
        Answer(
            [
                event(
                    {"images": [{"image_url": {"url": f"data:image/png;base64,{b64encode(PNG).decode()}"}}]}
                ),
                ending(),
            ]
        )
    )
    assert Path(home.run("chat", "Draw").stdout.removeprefix("Image: ").strip()).read_bytes() == PNG


@posix_only
def test_interrupting_cancels_the_turn(home, provider):
    home.add_model("m", provider.url)
    provider.will(Answer([HANG]))
    with subprocess.Popen([*CATAGENT, "chat", "hi"], env=home.env, stderr=subprocess.PIPE, text=True) as chat:
        assert provider.hanging.wait(20)
        chat.send_signal(signal.SIGTERM)
        assert "cancelled" in chat.communicate()[1]
    assert chat.returncode == 130
