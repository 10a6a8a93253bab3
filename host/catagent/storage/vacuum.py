"""Rebuilds the database after conversations were erased.

SQLite overwrites a deleted row, but not the pieces that it left in a page's unused space when it last moved.
"""

from contextlib import closing
from pathlib import Path

from catagent.storage.database import Database
from catagent.util.aio import in_thread

MARK_DUE = "INSERT OR REPLACE INTO preferences VALUES ('scrubbing due', random())"
LARGEST_BYTES = 2**29
"""Other writers wait meanwhile, for about a second per 100 MB, and give up after ten."""
_DUE = "FROM preferences WHERE name = 'scrubbing due'"


async def vacuum(folder: Path) -> None:
    await in_thread(lambda: _vacuum(folder))


def _vacuum(folder: Path) -> None:
    with closing(Database(folder)) as database:
        due = database.read(f"SELECT body {_DUE}")
        if due and database.used_bytes() <= LARGEST_BYTES:
            database.read("VACUUM")
            with database.write() as connection:
                connection.execute(f"DELETE {_DUE} AND body = ?", due[0])
            database.truncate_wal()
