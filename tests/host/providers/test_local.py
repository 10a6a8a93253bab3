"""The embedded engine, tested with the tiny model's weights and our own chat templates."""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest

from catagent.providers.local import files
from support.home import TINY_MODEL, userscript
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
