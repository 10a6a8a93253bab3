"""Real providers' responses, where they lie beside the checkout."""

import json

import pytest

from catagent.providers.failures import refusal
from support.home import SHARED
from support.provider import Answer

DATA = SHARED / "data"
CODES = {"auth": "auth", "rate-limit": "rate_limit", "context-overflow": "context_too_large"}

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the recordings are not beside this checkout")


@pytest.mark.parametrize("file", sorted(DATA.glob("streams/openai-chat/*.sse")), ids=lambda file: file.stem)
def test_a_recorded_stream_gives_its_expected_result(ask, file):
    expected = json.loads(file.with_suffix(".json").read_bytes())["expected"]
    response, error = ask(Answer([file.read_bytes()]))
    message, usage = response.message("m"), response.usage
    assert message.content == expected["text"]
    assert (message.thinking.content if message.thinking else "") == expected["thinking"]
    calls = [{"id": c.id, "name": c.name, "arguments": c.parse_arguments()} for c in message.toolCalls or ()]
    assert calls == expected["toolCalls"]
    assert (usage and usage.inputTokens) == expected["inputTokens"]
    assert (usage and usage.outputTokens) == expected["outputTokens"]
    assert expected["error"] in error.message if "error" in expected else error is None


@pytest.mark.parametrize("file", sorted(DATA.glob("errors/*.json")), ids=lambda file: file.stem)
def test_a_recorded_error_gets_its_code(file):
    recorded = json.loads(file.read_bytes())
    error = refusal(recorded["status"], recorded["headers"], recorded["body"])
    assert error.code == CODES.get(recorded["kind"], "api_error")
    assert error.retry == (recorded["kind"] == "rate-limit")
    assert "{" not in error.message
