"""A workspace through which the record of what a conversation has read follows its files."""

from pathlib import Path

from catagent.permissions.data_flow import DataFlow
from catagent.storage.file_sources import FileSources
from catagent.storage.workspace import Workspace


class TrackedWorkspace(Workspace):
    def __init__(
        self, data: Path, owner: str, sources: FileSources, flow: DataFlow | None, *, common: bool
    ) -> None:
        super().__init__(data, owner, common=common)
        self._sources = sources
        self._flow = flow

    def write(self, path: str, data: bytes | bytearray) -> None:
        self.mark_written(path)  # First, so that a crash cannot leave the file without its sources.
        super().write(path, data)
        if not (self._flow and self._flow.sources):
            self._sources.forget(self.locate(path))

    def read(self, path: str) -> bytes:
        data = super().read(path)
        self.mark_read(path)
        return data

    def mark_written(self, path: str) -> None:
        if self._flow:
            self._sources.add(self.locate(path), self._flow.sources)

    def mark_read(self, path: str) -> None:
        if self._flow:
            self._flow.add_sources(self._sources.of(self.locate(path)))
