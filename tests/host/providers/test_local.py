"""The embedded engine, tested with the tiny model's weights and our own chat templates."""

import json
import os
import signal
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from catagent.providers.local import files
from support.home import TINY_MODEL, eventually, linux_only, userscript
from support.host import CallError

pytestmark = [
    pytest.mark.timeout(600),
    pytest.mark.slow,
    pytest.mark.skipif(not find_spec("mistralrs"), reason="The engine is not available for this system"),
]

# The tiny model never learnt to call tools, but it can continue a pattern.
CALL = '<tool_call>\n{"name": "get_time", "arguments": {}}\n</tool_call>'
TOOL_CALLING_TEMPLATE = (
    "{% if messages[-1].role == 'tool' %}{{ raise_exception((messages | tojson) ~ (tools | tojson)) }}{% endif %}"
    + f"<|im_start|>user\nTime?<|im_end|>\n<|im_start|>assistant\n{CALL}<|im_end|>\n" * 5
    + "<|im_start|>user\nTime?<|im_end|>\n<|im_start|>assistant\n"
)


@pytest.fixture
def folder(home):
    """A copy of the tiny model, without its chat template."""
    folder = home.folder / "my model"
    folder.mkdir()
    for file in files.fetch(TINY_MODEL).iterdir():
        (folder / file.name).symlink_to(file.resolve())
    config = folder / "tokenizer_config.json"
    settings = {**json.loads(config.read_bytes()), "chat_template": None}
    config.unlink()
    config.write_text(json.dumps(settings))
    return folder


def add(home, name, **options):
    return home.run(
        "model", "add", "m", "--provider", "local", "--model", name, "--max-tokens", "60", **options
    )


def test_a_tool_capable_model_receives_tools_and_its_earlier_calls(home, folder, start_host):
    (folder / "chat_template.jinja").write_text(TOOL_CALLING_TEMPLATE)
    assert "cannot call tools" not in add(home, folder).stderr
    port = start_host().open(home.add_script("s", userscript("s")))
    port.call("conversation.create", id="c")
    turn = port.start_chat("c", "Time?", tools=[{"name": "get_time", "description": "Clock"}])
    assert port.next(turn) == ("call", {"name": "get_time", "arguments": {}})
    port.send(kind="result", id=1, body='{"value": "noon"}')
    # After a tool result, the template raises an error that contains its inputs.
    with pytest.raises(CallError) as caught:
        port.finish(turn)
    assert json.dumps({"role": "assistant", "content": CALL}) in caught.value.message
    assert '{"role": "tool", "content": "noon"}' in caught.value.message
    assert '"description": "Clock"' in caught.value.message


def test_a_model_whose_template_has_no_tools_is_told_of_them_in_the_prompt(home, folder, start_host):
    call = '<tool_call>[{"name": "get_time", "arguments": {}}]</tool_call>'
    (folder / "chat_template.jinja").write_text(
        "{% if messages | length > 2 %}{{ raise_exception(messages | tojson) }}{% endif %}"
        + f"<|im_start|>user\nTime?<|im_end|>\n<|im_start|>assistant\n{call}<|im_end|>\n" * 5
        + "<|im_start|>user\nTime?<|im_end|>\n<|im_start|>assistant\n"
    )
    add(home, folder)
    home.run("model", "edit", "m", "--can", "tools")
    port = start_host().open(home.add_script("s", userscript("s")))
    port.tool_result = "noon"
    port.call("conversation.create", id="c", builtinTools=False)
    with pytest.raises(CallError) as caught:
        port.chat("c", "Time?", tools=[{"name": "get_time", "description": "Clock"}])
    assert json.dumps({"role": "assistant", "content": call}) in caught.value.message
    assert "<tool_response>noon</tool_response>" in caught.value.message
    assert "Clock" in caught.value.message


def test_an_unusable_model_folder_is_rejected_with_the_cause(home, folder):
    assert "no chat template" in add(home, folder, ok=False).stderr
    assert "weights were not found" in add(home, Path(__file__).parent, ok=False).stderr
    assert "is not a folder" in add(home, "/no/such/folder", ok=False).stderr
    assert home.json("model", "list") == []


def test_damaged_weights_fail_the_turn_with_a_code(home, folder):
    (folder / "chat_template.jinja").write_text(TOOL_CALLING_TEMPLATE)
    (folder / "model.safetensors").unlink()
    (folder / "model.safetensors").write_bytes(b"damaged")
    add(home, folder)
    assert home.json("chat", "hi", ok=False)["errorCode"] == "api_error"


ENDLESS_TEMPLATE = "1 2 3 " * 10


def model_processes(host):
    """The ids of the host's running child processes."""
    lists = Path(f"/proc/{host.process.pid}/task").glob("*/children")
    return [int(pid) for file in lists for pid in file.read_text().split() if is_running(pid)]


def process_status(pid):
    """The fields of /proc/PID/stat that follow the program's name."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def is_running(pid):
    try:
        return process_status(pid)[0] != "Z"
    except OSError:
        return False


def is_resting(pid):
    """Whether the process uses no processor time for half a second."""
    before = process_status(pid)[11:13]
    time.sleep(0.5)
    return process_status(pid)[11:13] == before


@linux_only
def test_the_models_process_stops_on_cancel_is_replaced_after_a_crash_and_ends_with_the_host(
    home, folder, start_host
):
    (folder / "chat_template.jinja").write_text(ENDLESS_TEMPLATE)
    home.run("model", "add", "m", "--provider", "local", "--model", folder)
    host = start_host()
    port = host.open(home.add_script("s", userscript("s")))

    def start_endless_answer(conversation):
        port.call("conversation.create", id=conversation)
        turn = port.start_chat(conversation, "long", stream=True)
        while "content_delta" not in str(port.next(turn)):
            pass
        return turn

    port.send(kind="cancel", id=start_endless_answer("cancelled"))
    (first,) = model_processes(host)
    eventually(lambda: is_resting(first))

    turn = start_endless_answer("crashed")
    assert model_processes(host) == [first]
    os.kill(first, signal.SIGKILL)
    with pytest.raises(CallError, match="process ended unexpectedly"):
        port.finish(turn)

    start_endless_answer("orphaned")
    (second,) = model_processes(host)
    host.process.kill()
    eventually(lambda: not is_running(second))


@linux_only
def test_an_idle_model_is_unloaded_and_loaded_again_when_needed(home, start_host):
    home.run("model", "add", "m", "--provider", "local", "--model", TINY_MODEL, "--max-tokens", "2")
    home.env["CATAGENT_MODEL_IDLE_TIMEOUT"] = "0.1"
    host = start_host()
    port = host.open(home.add_script("s", userscript("s")))
    for conversation in ("first", "second"):
        port.call("conversation.create", id=conversation)
        assert port.chat(conversation, "Say hi.")["content"]
        eventually(lambda: not model_processes(host))
