"""What a local server writes to standard error. The end of it is kept, without the server's secrets."""

import os
import time
from collections.abc import Collection
from pathlib import Path

from catagent.util.redaction import redact

KEPT_BYTES = 32_000
SAVE_SECONDS = 0.2


def log_file(data: Path, server_id: str) -> Path:
    return data / f"mcp-{server_id.encode().hex()}.log"


def read_log(data: Path, server_id: str) -> str:
    file = log_file(data, server_id)
    return file.read_text("utf-8", errors="replace") if file.exists() else ""


def keep(pipe: int, file: Path, secrets: Collection[str]) -> None:
    """Blocks until the server has ended."""
    tail = b""
    try:
        while piece := os.read(pipe, 2**20):
            # A piece may end inside a character. surrogateescape keeps those bytes for the next round.
            text = redact((tail + piece).decode(errors="surrogateescape"), secrets)
            tail = text.encode(errors="surrogateescape")[-KEPT_BYTES:]
            file.write_bytes(tail)
            if len(piece) < KEPT_BYTES:
                time.sleep(SAVE_SECONDS)
    finally:
        os.close(pipe)
