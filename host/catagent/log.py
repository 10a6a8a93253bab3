"""The host's rotating log file. Log names, codes and timings, but never keys or message text."""

import asyncio
import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from catagent.errors import DISK_ERRORS, HostError, disk_failure, invalid

FILE_NAME = "host.log"
MAX_BYTES = 1_000_000
BACKUPS = 2

# Only this logger writes to the file, because libraries log URLs and payloads.
logger = logging.getLogger("catagent")


def start_logging(folder: Path) -> None:
    handler = RotatingFileHandler(folder / FILE_NAME, "a", MAX_BYTES, BACKUPS, "utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logging.root.addHandler(logging.NullHandler())  # Keep library warnings off standard error.
    logger.setLevel(logging.INFO)


def explain(error: BaseException) -> HostError:
    """Convert any exception to a `HostError` for the caller. Unexpected exceptions are logged."""
    if isinstance(error, HostError):
        return error
    if isinstance(error, asyncio.CancelledError):
        return HostError("cancelled", str(error) or "The call was cancelled.")
    if isinstance(error, RecursionError):
        return invalid("A value is nested too deeply.")
    if isinstance(error, MemoryError):
        return HostError("quota_exceeded", "The host ran out of memory. Send less data in one call.")
    if isinstance(error, OSError) and error.errno in DISK_ERRORS:
        return disk_failure("catagent's data folder", error)
    # The exception's message may quote a conversation, so log only its type and traceback.
    kind = type(error).__name__
    logger.error("unexpected %s\n%s", kind, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return HostError(
        "internal_error",
        f"The host hit a bug ({kind}). Please report it with {FILE_NAME} from the data folder.",
    )
