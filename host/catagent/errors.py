"""`HostError`, the only exception type that scripts, the options page and the command line see."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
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
    "network_error",
    "not_found",
    "permission_denied",
    "quota_exceeded",
    "rate_limit",
    "setup_error",
    "storage_error",
    "tool_error",
    "tool_timeout",
    "unsupported_browser",
    "unsupported_content",
]


DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)
DISK_ADVICE = "Check that the disk has room and that the folder is writable."


class HostError(Exception):
    """A failure with a stable code and a message that says what to do next."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details: dict[str, object] = {}
        """Extra fields for the caller, such as the token usage of a failed turn."""

    def as_json(self) -> dict[str, object]:
        return {"errorCode": self.code, "message": self.message, **self.details}


class ToolTimeoutError(HostError):
    """A tool handler or SkillScript timed out. Unlike other tool failures, this ends the turn."""

    def __init__(self, message: str) -> None:
        super().__init__("tool_timeout", message)


def invalid(message: str, **details: object) -> HostError:
    error = HostError("invalid_argument", message)
    error.details.update(details)
    return error


def disk_failure(subject: str, error: OSError) -> HostError:
    return HostError("storage_error", f"Cannot use {subject}: {error.strerror}. {DISK_ADVICE}")


@contextmanager
def error_prefix(subject: str) -> Iterator[None]:
    """Prefix the message of any `HostError` in this block with `subject`, such as a file's name."""
    try:
        yield
    except HostError as error:
        raise HostError(error.code, f"{subject}: {error.message}") from error
