"""A disk that is full or read-only, and a database that is damaged or newer."""

import os
import sqlite3
import time
from contextlib import closing

import pytest

from catagent.errors import HostError
from catagent.storage.database import Database
from catagent.storage.folder import SCRATCH_NAME, SCRATCH_SECONDS, sweep_scratch
from support.home import ALL_GRANTS, linux_only, posix_only, userscript
from support.host import CallError
from support.skills import entry


@pytest.fixture
def script_id(home, provider):
    home.add_model("m", provider.url)
    return home.add_script("s", userscript("s", grants=[*ALL_GRANTS, "GM_setValue"]), "--trust")


def writes(port, text):
    """Return one function for each kind of write."""
    return [
        lambda: port.chat("c", text),
        lambda: port.call("conversation.create", id=text[:9], system=text),
        lambda: port.call("opfs.write", text, path="a.txt"),
        lambda: port.call("values.set", key="a", value=f'"{text}"', writer=""),
        lambda: port.call("skills.install", skillMd=entry("s", prompt=text)),
        lambda: port.call(
            "task.create", options={"name": "t", "crontab": "0 0 1 1 *", "mode": "event", "prompt": text}
        ),
    ]


def stored(port):
    page = port.host.open("", "page")
    return [
        port.messages("c"),
        port.call("opfs.read", path="a.txt"),
        port.call("skills.get", name="s"),
        port.call("task.list"),
        page.call("scripts.read", id=page.call("scripts.list")[0]["id"]),
        page.call("conversations.search", query="old"),
    ]


def refusal(work):
    with pytest.raises(CallError) as caught:
        work()
    assert caught.value.code == "storage_error"
    return caught.value.message


def contents(folder):
    files = (
        file for file in folder.rglob("*") if file.is_file() and not file.name.endswith(("-shm", ".log"))
    )
    return {file: data for file in files if (data := file.read_bytes())}


@linux_only
def test_on_a_full_disk_each_write_fails_alone_and_works_again_once_there_is_room(home, port):
    import resource

    for write in writes(port, "old"):
        write()
    before = stored(port)
    resource.prlimit(port.host.process.pid, resource.RLIMIT_FSIZE, (1000, -1))
    for write in writes(port, "new" * 1000):
        assert "disk has room" in refusal(write)
    assert stored(port) == before
    assert [*(home.data / SCRATCH_NAME).iterdir()] == []
    resource.prlimit(port.host.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    for write in writes(port, "new"):
        write()
    assert [message["content"] for message in port.messages("c")] == ["old", "ok", "new", "ok"]


@linux_only
def test_an_export_that_does_not_fit_leaves_no_file(home, port):
    port.call("opfs.write", os.urandom(500_000).hex(), path="a.txt")
    port.host.close()
    for room in (40_000, 400_000):  # Too little for the database's copy, and for the ZIP.
        home.prefix = ["prlimit", f"--fsize={room}"]
        assert "disk has room" in home.run("export", home.folder / "b.zip", ok=False).stderr
        assert not (home.folder / "b.zip").exists()


@posix_only
@pytest.mark.parametrize("files_too", [False, True])
def test_a_read_only_folder_is_named_and_left_alone(home, port, script_id, start_host, files_too):
    port.chat("c", "old")
    port.host.close()
    before = contents(home.data)
    for path in [home.data, *(home.data.rglob("*") if files_too else ())]:
        path.chmod(0o500)
    if os.geteuid() == 0:  # Root could otherwise write anyway.
        home.prefix = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    try:
        assert "writable" in refusal(lambda: start_host().open(script_id).chat("c", "new"))
        assert "writable" in home.run("chat", "new", ok=False).stderr
        assert contents(home.data) == before
    finally:
        home.data.chmod(0o700)


def test_a_host_stops_writing_once_a_newer_one_has_migrated(home, port):
    port.chat("c", "old")
    with closing(sqlite3.connect(home.data / "catagent.db")) as database:
        database.execute("PRAGMA user_version = 9999")
        assert "newer catagent" in refusal(lambda: port.chat("c", "new"))
        assert database.execute("SELECT count(*) FROM messages").fetchall() == [(2,)]


def test_damage_anywhere_in_the_database_is_a_storage_error_and_never_a_new_database(
    home, port, script_id, start_host, chance, times
):
    for write in writes(port, "old " * 300):
        write()
    port.host.close()
    file = home.data / "catagent.db"
    intact, codes = file.read_bytes(), []
    used = [at for at, byte in enumerate(intact) if byte]
    for _ in range(times(10, 300)):
        for leftover in home.data.glob("catagent.db-*"):
            leftover.unlink()
        at, length = chance.choice(used), chance.choice([1, 20, 4096])
        damaged = (
            intact[:at]
            + chance.choice([chance.randbytes(length), bytes(length), b""])
            + intact[at + length :]
        )
        file.write_bytes(damaged)
        port = start_host().open(script_id)
        try:
            stored(port)
            codes.append("unnoticed")
        except CallError as error:
            codes.append(error.code)
        port.host.close()
        assert file.read_bytes().count(b"old ") >= damaged.count(b"old ")
    # Damage to a key makes a row look absent, and damage inside a text changes only that text.
    assert {"storage_error"} <= set(codes) <= {"storage_error", "not_found", "permission_denied", "unnoticed"}


@pytest.mark.parametrize("table", ["messages", "scripts", "skills", "models", "tasks"])
def test_a_damaged_row_is_named_without_its_content(home, port, script_id, start_host, table):
    for write in writes(port, "old"):
        write()
    port.host.close()
    for damage in ("'private}'", "CAST(x'ff' || 'private' AS TEXT)"):
        with closing(sqlite3.connect(home.data / "catagent.db")) as database, database:
            database.execute(f"UPDATE {table} SET body = {damage}")
        port = start_host().open(script_id)
        assert "private" not in refusal(lambda port=port: (stored(port), port.call("model.list")))


def test_a_damaged_schema_is_a_storage_error(tmp_path):
    Database(tmp_path).close()
    file = tmp_path / "catagent.db"
    file.write_bytes(file.read_bytes().replace(b"CREATE TABLE models", b"CREATE \xffABLE models"))
    with pytest.raises(HostError, match="import a backup"):
        Database(tmp_path)


def test_temporary_folders_of_a_killed_process_are_deleted_after_a_day(tmp_path):
    old, young = (tmp_path / SCRATCH_NAME / name for name in ("old", "young"))
    for folder in (old, young):
        folder.mkdir(parents=True)
        (folder / "draft").touch()
    os.utime(old, (0, time.time() - SCRATCH_SECONDS - 1))
    sweep_scratch(tmp_path)
    assert (old.exists(), young.exists()) == (False, True)
