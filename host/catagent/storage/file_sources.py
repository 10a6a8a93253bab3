"""Records which sites a model had read when it wrote a workspace file, as the file may contain their data."""

from collections.abc import Collection
from pathlib import Path

from catagent.storage.database import Database


class FileSources:
    def __init__(self, database: Database, data: Path) -> None:
        self._database = database
        self._data = data

    def of(self, file: Path) -> set[str]:
        # Windows and macOS open the same file under any letter case.
        rows = self._database.read(
            "SELECT source FROM file_sources WHERE file = ? COLLATE NOCASE", self._key(file)
        )
        return {source for (source,) in rows}

    def add(self, file: Path, sources: Collection[str]) -> None:
        if sources:
            with self._database.write() as connection:
                rows = [(self._key(file), source) for source in sources]
                connection.executemany("INSERT OR IGNORE INTO file_sources VALUES (?, ?)", rows)

    def forget(self, file: Path) -> None:
        if self._database.read("SELECT 1 FROM file_sources WHERE file = ?", self._key(file)):
            with self._database.write() as connection:
                connection.execute("DELETE FROM file_sources WHERE file = ?", (self._key(file),))

    def sweep(self) -> None:
        """Delete the records of files that no longer exist."""
        for (key,) in self._database.read("SELECT DISTINCT file FROM file_sources"):
            if not (self._data / key).exists():
                self.forget(self._data / key)

    def _key(self, file: Path) -> str:
        return file.relative_to(self._data).as_posix()
