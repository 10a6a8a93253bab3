import sqlite3

import pytest

from catagent.errors import HostError
from catagent.storage import database
from catagent.storage.database import FILE_NAME, Database
from catagent.storage.migrations import MIGRATIONS


def test_a_new_migration_runs_once_and_keeps_the_data(tmp_path, monkeypatch):
    with Database(tmp_path).write() as connection:
        connection.execute("INSERT INTO models (id, body) VALUES ('kept', '')")
    monkeypatch.setattr(database, "MIGRATIONS", [*MIGRATIONS, ("ALTER TABLE models ADD extra DEFAULT 7",)])
    for _ in range(2):
        assert Database(tmp_path).read("SELECT id, extra FROM models") == [("kept", 7)]


def test_a_failed_migration_changes_nothing(tmp_path, monkeypatch):
    Database(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(database, "MIGRATIONS", [*MIGRATIONS, ("DROP TABLE models", "nonsense")])
        with pytest.raises(HostError):
            Database(tmp_path)
    assert Database(tmp_path).read("SELECT count(*) FROM models") == [(0,)]


def test_a_newer_or_damaged_database_is_refused_and_left_alone(tmp_path):
    file = tmp_path / FILE_NAME
    sqlite3.connect(file).execute("PRAGMA user_version = 9999").connection.close()
    for content, message in [(file.read_bytes(), "newer catagent"), (b"damaged" * 100, "not a database")]:
        file.write_bytes(content)
        with pytest.raises(HostError, match=message):
            Database(tmp_path)
        assert file.read_bytes() == content
