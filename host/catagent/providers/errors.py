"""Converts provider failures to errors with a stable code, and decides whether a retry could help."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

from catagent.errors import ErrorCode, HostError
from catagent.providers.refusals import Cause

QUOTED_CHARACTERS = 600
RETRIED_STATUSES = {408, 425, 429, *range(500, 600)}
REJECTING_STATUSES = {200, 400, 413, 415, 422}
"""200 stands for an error inside a stream that has no status of its own."""

_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')
_STATUS_BY_NAME = {
    "authentication_error": 401,
    "permission_error": 403,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "api_error": 500,
    "server_error": 500,
    "overloaded_error": 529,
    # Groq validates tool arguments itself. The model may write valid ones on a retry.
    "tool_use_failed": 500,
}


class ProviderError(HostError):
    def __init__(
        self, code: ErrorCode, message: str, *, retry: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(code, message)
        self.retry = retry
        self.wait = wait
        """How many seconds the provider asked us to wait before retrying."""
        self.status: int | None = None


class RejectionError(ProviderError):
    """The provider rejected something in the request, so retrying it unchanged would fail too."""

    def __init__(self, code: ErrorCode, message: str, cause: Cause | None = None) -> None:
        super().__init__(code, message)
        self.cause = cause or Cause(message)

    @property
    def is_bad_request(self) -> bool:
        """Whether the request is certainly at fault. An error inside a stream may be a passing failure."""
        return self.status in (400, 415, 422) and not self.cause.is_rate_limit


class ContextOverflowError(RejectionError):
    window: int | None = None
    """The model's real context window, if the failure revealed it."""


class DisconnectedError(ProviderError):
    """The server closed the connection before it began to answer."""


def stream_error(event: bytes) -> ProviderError:
    """Build the error for a failure that is reported inside a stream, after an HTTP 200 status."""
    body = event.decode(errors="replace")
    fields = json.loads(body)
    fields = fields["error"] if isinstance(fields.get("error"), dict) else fields
    values = (str(fields.get(name)) for name in ("status_code", "code", "type"))
    statuses = (
        int(text) if re.fullmatch(r"[45]\d\d", text) else _STATUS_BY_NAME.get(text) for text in values
    )
    return _classify(next(filter(None, statuses), 200), {}, body, f"The provider failed: {quote(body)}")


def http_error(status: int, headers: Mapping[str, str], body: str) -> ProviderError:
    """Build the error for a response with an unsuccessful HTTP status."""
    error = _classify(status, headers, body, f"The provider answered HTTP {status}: {quote(body)}")
    error.status = status
    return error


def _classify(status: int, headers: Mapping[str, str], body: str, detail: str) -> ProviderError:
    cause = Cause(body)
    if status == 402 or cause.is_spent_quota or "PerDay" in body:  # Gemini names its daily quotas so.
        return ProviderError(
            "rate_limit", f"The account's quota or credit is spent. Check its billing settings. {detail}"
        )
    if status in (200, 400, 403) and cause.is_moderation:
        return content_refused(detail)
    if status in (401, 403) or cause.is_bad_key:
        return ProviderError("auth", f"Check the API key in the model's settings. {detail}")
    if status != 429 and cause.is_overflow:
        return context_overflow(detail, cause.window)
    if status == 413 and cause.is_rate_limit:
        return ProviderError("rate_limit", f"The request is larger than the account's rate limit. {detail}")

    retry = status in RETRIED_STATUSES and headers.get("x-should-retry") != "false"
    wait = _requested_wait(headers, body)
    if status == 429:
        return ProviderError("rate_limit", f"Too many requests. {detail}", retry=retry, wait=wait)
    # llama.cpp answers 500, and OpenRouter 404, to a request with something that the model cannot take.
    lacks_ability = status in (404, 500, 501) and (cause.refuses_all_tools or cause.refuses_all_images)
    if status in REJECTING_STATUSES or lacks_ability:
        return RejectionError("api_error", detail, cause)
    if status == 404:
        detail = f"Check the model's name and URL in its settings. {detail}"
    elif 300 <= status < 400:
        detail = f"The model's URL redirects to another address. Change the URL to that address. {detail}"
    return ProviderError("api_error", detail, retry=retry, wait=wait)


def content_refused(detail: str) -> RejectionError:
    return RejectionError(
        "api_error",
        f"The provider's content filter blocked the request. Reword the message. {detail}".strip(),
    )


def context_overflow(detail: str = "", window: int | None = None) -> ContextOverflowError:
    advice = "The conversation is too long for the model. Send a shorter message, or clear the conversation."
    error = ContextOverflowError("context_too_large", f"{advice} {detail}".strip())
    error.window = window
    return error


def quote(body: str) -> str:
    """Extract the provider's message from an error body, shortened and on one line."""
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        value = body
    if isinstance(value, list) and value:
        value = value[0]
    # OpenRouter's message only says that an upstream provider failed. The cause is in `metadata.raw`.
    match value:
        case {"error": {"metadata": {"raw": str(raw)}, "message": str(message)}}:
            return f"{message}: {quote(raw)}"[:QUOTED_CHARACTERS]
    for name in ("error", "detail", "message"):
        if isinstance(value, dict) and value.get(name):
            value = value[name]
    text = value if isinstance(value, str) else body
    if text.lstrip().startswith("<"):
        return "a web page, not an API response. The model's URL may be wrong."
    return " ".join(text[:QUOTED_CHARACTERS].encode(errors="replace").decode().split()) or "no message."


def _requested_wait(headers: Mapping[str, str], body: str) -> float | None:
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with contextlib.suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return float(delay[1]) if (delay := _RETRY_DELAY.search(body)) else None


def invalid_response(text: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider's answer is not in the expected format. It sent: {quote(text)}"
    )


def stream_interrupted() -> ProviderError:
    return ProviderError(
        "api_error", "The provider stopped in the middle of its answer. Try again.", retry=True
    )


def timeout_error(reason: str) -> ProviderError:
    return ProviderError(
        "api_error", f"The provider hit a timeout: it {reason}. Try again, or use another model."
    )
