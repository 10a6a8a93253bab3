"""The one exception that callers see."""

from typing import Literal

ErrorCode = Literal[
    "api_error",
    "auth",
    "budget_exceeded",
    "cancelled",
    "context_too_large",
    "conversation_busy",
    "internal_error",
    "invalid_argument",
    "invalid_output",
    "keyring_unavailable",
    "max_iterations",
    "not_found",
    "permission_denied",
    "rate_limit",
    "setup_error",
    "storage_error",
    "tool_error",
    "tool_timeout",
    "unsupported_content",
]


class HostError(Exception):
    """A failure with a stable code and a message that says what to do next."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details: dict[str, object] = {}
        """Further fields for the caller, such as a failed turn's usage."""

    def as_json(self) -> dict[str, object]:
        return {"errorCode": self.code, "message": self.message, **self.details}
