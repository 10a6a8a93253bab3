"""Replays recorded responses of real providers. These tests skip if the recordings are absent."""

import json
import random
import re

import httpx
import pytest

from catagent.providers.errors import http_error
from support.home import SHARED
from support.provider import Answer

DATA = SHARED / "data"
STREAMS = sorted(DATA.glob("streams/*/*.sse"))
CODES = {"auth": "auth", "rate-limit": "rate_limit", "context-overflow": "context_too_large"}

pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the recordings are not beside this checkout")


def pieces(data, longest):
    chance, start = random.Random(longest), 0
    while start < len(data):
        yield data[start : (start := start + chance.randint(1, longest))]


@pytest.fixture
def deliver(monkeypatch):
    """A socket would join small writes again, so these pieces are handed to httpx directly."""

    def deliver(chunks):
        async def body():
            for chunk in chunks:
                yield chunk

        transport = httpx.MockTransport(lambda request: httpx.Response(200, content=body()))
        monkeypatch.setattr(
            "catagent.providers.http.new_client", lambda: httpx.AsyncClient(transport=transport)
        )

    return deliver


@pytest.mark.parametrize("longest", [None, 1, 37, 900])
@pytest.mark.parametrize("file", STREAMS, ids=lambda file: file.stem)
def test_a_recorded_stream_gives_its_expected_result_however_it_is_split(ask, deliver, file, longest):
    expected = json.loads(file.with_suffix(".json").read_bytes())["expected"]
    if longest:
        deliver(list(pieces(file.read_bytes(), longest)))
    response, error = ask(Answer([file.read_bytes()]), vendor=file.parent.name)
    usage = response.usage
    assert (response.text, response.thinking) == (expected["text"], expected["thinking"])
    assert [(call.id, call.name, call.parse_arguments()) for call in response.calls] == [
        (wanted["id"] or call.id, wanted["name"], wanted["arguments"])
        for call, wanted in zip(response.calls, expected["toolCalls"], strict=True)
    ]
    assert (usage and usage.inputTokens, usage and usage.outputTokens) == (
        expected["inputTokens"],
        expected["outputTokens"],
    )
    assert len(response.images) == expected.get("images", 0)
    assert expected["error"] in error.message if "error" in expected else error is None


@pytest.mark.parametrize("file", STREAMS, ids=lambda file: file.stem)
def test_a_truncated_recording_is_never_accepted_as_complete(ask, deliver, monkeypatch, file):
    monkeypatch.setattr("catagent.providers.retry.RETRIES", 0)
    data = file.read_bytes()
    end = re.search(rb'"(finish_?reason|stop_reason)": ?"|response.completed|"error": ?{|DONE', data, re.I)
    deliver([data[: end.start()]])
    assert ask(vendor=file.parent.name)[1].code == "api_error"


@pytest.mark.parametrize("file", sorted(DATA.glob("errors/*.json")), ids=lambda file: file.stem)
def test_a_recorded_error_gets_its_code(file):
    recorded = json.loads(file.read_bytes())
    error = http_error(recorded["status"], recorded["headers"], recorded["body"])
    assert error.code == CODES.get(recorded["kind"], "api_error")
    assert error.retry == (recorded["kind"] == "rate-limit")
    assert "{" not in error.message
