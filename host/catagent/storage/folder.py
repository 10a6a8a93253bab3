"""Where the data lives."""

import os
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
