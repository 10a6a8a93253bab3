"""Networks and servers that misbehave."""

import asyncio
import email.utils
import time

import pytest

from catagent import limits
from catagent.providers.errors import ProviderError, http_error
from catagent.providers.response import Response
from catagent.providers.retry import with_retries
from catagent.types.events import ignore
from support.home import closed_port_url
from support.provider import HANG, Answer, ending, event, failure, text


def test_back_off_doubles_from_one_second_with_jitter():
    waits = []

    async def attempt():
        raise ProviderError("api_error", "Down.", retry=True)

    async def sleep(seconds):
        waits.append(seconds)

    with pytest.raises(ProviderError):
        asyncio.run(with_retries(attempt, Response(ignore), sleep))
    assert all(base < wait <= base * 1.25 for wait, base in zip(waits, [1, 2, 4, 8, 16], strict=True))


def test_the_retry_delay_is_read_in_every_format():
    date = email.utils.formatdate(time.time() + 1000, usegmt=True)
    assert http_error(429, {"retry-after": date}, "").wait == pytest.approx(1000, abs=60)
    assert http_error(429, {"retry-after": "9", "retry-after-ms": "1500"}, "").wait == 1.5
    assert http_error(429, {"retry-after": "soon"}, "").wait is None
    assert http_error(429, {}, '[{"error": {"details": [{"retryDelay": "36s"}]}}]').wait == 36


def test_a_silent_provider_times_out_without_retries(ask, provider, monkeypatch):
    monkeypatch.setattr(limits, "PROVIDER_SILENCE_SECONDS", 0.2)
    _, error = ask(Answer([HANG]))
    assert (error.code, "timeout" in error.message, len(provider.requests)) == ("api_error", True, 1)


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("RESPONSE_SECONDS", 0.2, "timeout"), ("RESPONSE_BYTES", 10, "over the limit")],
)
def test_an_endless_answer_is_ended(ask, monkeypatch, limit, value, words):
    monkeypatch.setattr(limits, limit, value)
    assert words in ask(Answer([event({"content": "more"}), HANG]))[1].message


def test_a_connection_left_open_after_the_last_event_is_not_waited_for(ask, provider):
    assert ask(Answer([event({"content": "x"}), ending(), HANG]))[1] is None
    assert provider.abandoned.wait(20)


def test_an_error_in_a_stream_is_retried_before_any_output(ask):
    busy = b'data: {"error": {"code": 503, "details": [{"retryDelay": "0s"}]}}\n\n'
    response, error = ask(Answer([event({"content": " "}), busy]), text("Second."))
    assert (response.text, error) == ("Second.", None)


def test_a_key_is_not_quoted_back_or_sent_on_to_another_address(ask, provider):
    key = "sk-secret-0123456789"
    in_stream = Answer([b'data: {"error": "No %b"}\n\n' % key.encode()])
    for answer in (
        failure(400, "x" * 590 + key),
        in_stream,
        Answer([key.encode()]),
        failure(307, location="/other"),
    ):
        assert key[:8] not in ask(answer, key=key)[1].message
    assert {request.path for request in provider.requests} == {"/v1/chat/completions"}


def test_the_base_urls_query_is_kept(ask, provider):
    ask(url=f"{provider.url}?api-version=1")
    assert provider.requests[0].path == "/v1/chat/completions?api-version=1"


def test_https_to_a_plain_server_fails_at_once(ask, provider):
    assert "No secure connection" in ask(url=provider.url.replace("http:", "https:"))[1].message


def test_a_proxy_is_used_except_for_loopback(ask, provider, monkeypatch):
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.setenv("http_proxy", provider.origin)
    assert ask(url="http://model.invalid/v1")[1] is None
    assert provider.requests[0].path == "http://model.invalid/v1/chat/completions"
    monkeypatch.setenv("http_proxy", closed_port_url())
    assert ask()[1] is None
