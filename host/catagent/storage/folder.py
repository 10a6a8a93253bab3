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
    """Return the data folder, creating it if needed. Also makes new files readable only by the user."""
    os.umask(0o077)
    chosen = os.environ.get("CATAGENT_HOME") or platformdirs.user_data_dir("catagent", appauthor=False)
    folder = Path(chosen).expanduser().resolve()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HostError(
            "storage_error",
            f"Cannot create the data folder: {error.strerror}. "
            "Set CATAGENT_HOME to a folder you can write to.",
        ) from error
    return folder


SCRATCH_NAME = "catagent-scratch"
SCRATCH_SECONDS = 24 * 3600


@contextmanager
def scratch_folder(data: Path) -> Iterator[Path]:
    """Create a temporary folder on the data folder's disk, so that files can be moved out atomically."""
    (data / SCRATCH_NAME).mkdir(exist_ok=True)
    # Windows cannot delete an open file. Ignore that error, so that it does not hide the real outcome;
    # `sweep_scratch` deletes the folder later.
    with tempfile.TemporaryDirectory(dir=data / SCRATCH_NAME, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def sweep_scratch(data: Path) -> None:
    """Delete the temporary folders that are over a day old, such as those of a killed process."""
    for folder in (data / SCRATCH_NAME).glob("*"):
        with suppress(OSError):  # The process that created it has just removed it.
            if folder.stat().st_mtime < time.time() - SCRATCH_SECONDS:
                shutil.rmtree(folder)
