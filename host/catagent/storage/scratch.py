"""Where files are put together. A killed process leaves its own behind, and a later one removes them."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FOLDER_NAME = "catagent-scratch"
KEPT_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """On the data folder's disk, so that a file can be moved into place in one step."""
    (data / FOLDER_NAME).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data / FOLDER_NAME) as folder:
        yield Path(folder)


def sweep(data: Path) -> None:
    for folder in (data / FOLDER_NAME).glob("*"):
        with suppress(OSError):  # Its owner has just removed it.
            if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(folder)
