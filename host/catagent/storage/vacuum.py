"""Rebuilds the database file after conversations were erased, so that none of their text remains in it.

SQLite overwrites a deleted row, but not the old copies that it left in unused space when it moved the row.
"""

from contextlib import closing
from pathlib import Path

from catagent.storage.database import Database
from catagent.util.aio import in_thread

MARK_DUE = "INSERT OR REPLACE INTO preferences VALUES ('scrubbing due', random())"
MAX_DATABASE_BYTES = 2**29
"""Larger databases are skipped.

A rebuild blocks writers for about 1 s per 100 MB, and they wait only 10 s.
"""
_DUE = "FROM preferences WHERE name = 'scrubbing due'"


async def vacuum(folder: Path) -> None:
    await in_thread(lambda: _vacuum(folder))


def _vacuum(folder: Path) -> None:
    with closing(Database(folder)) as database:
        due = database.read(f"SELECT body {_DUE}")
        if due and database.used_bytes() <= MAX_DATABASE_BYTES:
            database.read("VACUUM")
            with database.write() as connection:
                connection.execute(f"DELETE {_DUE} AND body = ?", due[0])
            database.truncate_wal()
