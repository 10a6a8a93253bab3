"""Turns a provider's failure into an error with a code, and says whether a retry could help."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import aiohttp
import httpx

from catagent import limits
from catagent.errors import ErrorCode, HostError
from catagent.net.addresses import is_loopback
from catagent.net.transport import PROXY_ERRORS

QUOTED_CHARACTERS = 600
RETRIED_STATUSES = {408, 425, 429, *range(500, 600)}
REJECTING_STATUSES = {400, 413, 415, 422}

# These have no code or status that every provider shares, so the body's text counts.
_SPENT_QUOTA = re.compile(r'insufficient[_ ](quota|balance|credits)|credit balance|PerDay|"1113"', re.I)
_BAD_KEY = re.compile(r"invalid[_ ]api[_ ]key|API_KEY_INVALID|api key not valid|incorrect api key", re.I)
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceeds the context window|prompt (is )?too long|input token count.*exceeds"
    r"|maximum context length|reduce the length of the messages|exceeds the available context size"
    r"|greater than the context length",
    re.I,
)
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_STATUS_BY_NAME = {
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "overloaded_error": 529,
    "tool_use_failed": 500,  # Groq checks a call's arguments itself, and the model may do better next time.
}


class ProviderError(HostError):
    def __init__(
        self, code: ErrorCode, message: str, *, retry: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(code, message)
        self.retry = retry
        self.wait = wait
        """Seconds that the provider asked for."""
        self.status: int | None = None


class RejectionError(ProviderError):
    """The provider objects to something in the request, and would again."""


class HangUpError(ProviderError):
    """The server closed the connection before it began to answer."""


def stream_failure(event: bytes) -> ProviderError:
    """The error for one that is reported inside a stream which began with HTTP 200."""
    body = event.decode(errors="replace")
    fields = json.loads(body)
    fields = fields["error"] if isinstance(fields.get("error"), dict) else fields
    given = (str(fields.get(name)) for name in ("status_code", "code", "type"))
    statuses = (int(text) if re.fullmatch(r"[45]\d\d", text) else _STATUS_BY_NAME.get(text) for text in given)
    return _classify(next(filter(None, statuses), 200), {}, body, f"The provider failed: {quote(body)}")


def refusal(status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    error = _classify(status, headers, body, f"The provider answered HTTP {status}: {quote(body)}")
    error.status = status
    return error


def _classify(status: int, headers: Mapping[str, str], body: str, said: str) -> ProviderError:
    if status == 402 or _SPENT_QUOTA.search(body):
        return ProviderError(
            "rate_limit", f"The account's quota or credit is spent; check its billing. {said}"
        )
    if status in (401, 403) or _BAD_KEY.search(body):
        return ProviderError("auth", f"Check the API key in the model's settings. {said}")
    if status != 429 and _OVERFLOW.search(body):
        return overflow(said)

    retry = status in RETRIED_STATUSES and headers.get("x-should-retry") != "false"
    wait = _wait(headers, body)
    if status == 429:
        return ProviderError("rate_limit", f"Too many requests. {said}", retry=retry, wait=wait)
    if status in REJECTING_STATUSES:
        return RejectionError("api_error", said)
    if status == 404:
        said = f"Check the model's name and URL with `catagent model list`. {said}"
    elif 300 <= status < 400:
        said = f"The model's URL redirects elsewhere; set it to the final address. {said}"
    return ProviderError("api_error", said, retry=retry, wait=wait)


def overflow(said: str) -> ProviderError:
    advice = "The conversation is too long for the model. Send less at once, or clear it."
    return ProviderError("context_too_large", f"{advice} {said}")


def quote(body: str) -> str:
    """The provider's own words from an error body."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = body
    if isinstance(value, list) and value:
        value = value[0]
    # OpenRouter's own message says only that a provider failed; `metadata.raw` has that provider's.
    match value:
        case {"error": {"metadata": {"raw": str(raw)}, "message": str(own)}}:
            return f"{own}: {quote(raw)}"[:QUOTED_CHARACTERS]
    for name in ("error", "detail", "message"):
        if isinstance(value, dict) and value.get(name):
            value = value[name]
    text = value if isinstance(value, str) else body
    if text.lstrip().startswith("<"):
        return "a web page, not an API response. Check the model's URL with `catagent model list`."
    return " ".join(text[:QUOTED_CHARACTERS].encode(errors="replace").decode().split()) or "no message."


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return float(delay[1]) if (delay := _RETRY_DELAY.search(body)) else None


def unreadable(text: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider's answer is not in the expected format. It sent: {quote(text)}"
    )


def broken_off() -> ProviderError:
    return ProviderError(
        "api_error", "The provider stopped in the middle of its answer. Try again.", retry=True
    )


def too_slow(how: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider hit a timeout: it {how}. Try again, or use another model."
    )


def unreachable(url: httpx.URL, error: Exception) -> ProviderError:
    place = url.netloc.decode()
    cause = error.__cause__
    if isinstance(error, httpx.ReadTimeout):
        return too_slow(f"sent nothing for {limits.PROVIDER_SILENCE_SECONDS:g} s")
    if isinstance(error, httpx.ReadError):
        return broken_off()
    if isinstance(error, PROXY_ERRORS) or isinstance(cause, PROXY_ERRORS):
        message = f"The system's proxy gave no connection to {place}. Check its address and password."
        return ProviderError("api_error", message, retry=True)
    if isinstance(cause, aiohttp.ClientSSLError):
        # The error's own text includes the repr of the SSL context.
        detail = getattr(cause.__cause__, "verify_message", "") or "the TLS handshake failed"
        message = f"No secure connection to {place} ({detail.rstrip('.')}). Check the model's URL."
        return ProviderError("api_error", message)
    # Only this error's text is quoted: that of others may hold the whole URL, with its query.
    if isinstance(cause, aiohttp.ClientConnectorError):
        if is_loopback(url.host):
            message = f"The local server at {place} is not running. Start it, then try again."
            return ProviderError("api_error", message)
        reason = cause.strerror
    elif isinstance(cause, aiohttp.ServerDisconnectedError | aiohttp.ClientOSError | ConnectionError):
        return HangUpError("api_error", f"{place} closed the connection without an answer.", retry=True)
    else:
        timed_out = isinstance(error, TimeoutError | httpx.TimeoutException)
        reason = "timeout" if timed_out else "no valid HTTP response"
    message = f"Cannot reach {place} ({reason}). Check the network and the model's URL."
    return ProviderError("api_error", message, retry=True)
