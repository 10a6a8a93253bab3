"""The data folder, and the temporary folders inside it."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from catagent.errors import HostError


def data_folder() -> Path:
    """The data folder, made if it is missing. From here on, new files are the user's alone."""
    os.umask(0o077)
    chosen = os.environ.get("CATAGENT_HOME") or platformdirs.user_data_dir("catagent", appauthor=False)
    folder = Path(chosen).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HostError(
            "storage_error",
            f"Cannot make the data folder: {error.strerror}. Set CATAGENT_HOME to a folder you can write to.",
        ) from error
    return folder


SCRATCH_NAME = "catagent-scratch"
SCRATCH_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """On the data folder's disk, so that a file can be moved into place in one step."""
    (data / SCRATCH_NAME).mkdir(exist_ok=True)
    # Windows cannot delete an open file. That must not hide the real outcome; `sweep_scratch` gets it later.
    with tempfile.TemporaryDirectory(dir=data / SCRATCH_NAME, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def sweep_scratch(data: Path) -> None:
    for folder in (data / SCRATCH_NAME).glob("*"):
        with suppress(OSError):  # Its owner has just removed it.
            if folder.stat().st_mtime < time.time() - SCRATCH_SECONDS:
                shutil.rmtree(folder)
