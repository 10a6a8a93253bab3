"""General helpers that know nothing about conversations, scripts or providers."""

import secrets
import time


def new_id() -> str:
    return secrets.token_hex(12)


def now() -> int:
    """The current time in Unix milliseconds."""
    return time.time_ns() // 1_000_000
