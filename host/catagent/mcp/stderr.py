"""Saves the most recent standard error output of a local server, with the server's secrets removed."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from catagent.util.redaction import redact

KEPT_BYTES = 32_000
SAVE_SECONDS = 0.2


def log_file(data_folder: Path, server_id: str) -> Path:
    return data_folder / f"mcp-{server_id.encode().hex()}.log"


def read_log(data_folder: Path, server_id: str) -> str:
    file = log_file(data_folder, server_id)
    return file.read_text("utf-8", errors="replace") if file.exists() else ""


def capture(pipe: int, file: Path, secrets: Collection[str]) -> None:
    """Copy the pipe's output to the log file. This blocks until the server exits."""
    tail = b""
    try:
        while chunk := os.read(pipe, 2**20):
            # A chunk may end inside a character. surrogateescape preserves those bytes until the rest arrive.
            text = redact((tail + chunk).decode(errors="surrogateescape"), secrets)
            tail = text.encode(errors="surrogateescape")[-KEPT_BYTES:]
            file.write_bytes(tail)
            if len(chunk) < KEPT_BYTES:
                time.sleep(SAVE_SECONDS)
    finally:
        os.close(pipe)
