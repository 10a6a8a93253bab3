import pytest

from catagent import limits
from catagent.errors import HostError
from catagent.storage import attachments
from catagent.storage.attachments import AttachmentStore
from catagent.storage.database import Database
from catagent.storage.workspace import Workspace
from support.home import posix_only


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path, "owner")


@pytest.mark.parametrize("name", ["12:30?.txt", "CON", "nul.txt", "end.", "end ", "100%41", "é\n😀", "..."])
def test_any_name_is_listed_as_written_and_is_portable_on_disk(workspace, name):
    workspace.write(f"a/{name}", b"x")
    assert ([entry.name for entry in workspace.list("a")], workspace.read(f"a/{name}")) == ([name], b"x")
    on_disk = workspace.locate(f"a/{name}").name
    assert not set(on_disk) & set(":?\n")
    assert on_disk.split(".")[0].lower() not in ("con", "nul")
    assert on_disk[-1] not in ". "


@posix_only
def test_links_are_neither_followed_nor_listed(workspace, tmp_path):
    workspace.write("a", b"")
    (tmp_path / "outside").write_text("secret")
    workspace.locate("a").with_name("link").symlink_to(tmp_path)
    for use in (workspace.read, workspace.delete, lambda path: workspace.write(path, b"")):
        with pytest.raises(HostError, match="through a link"):
            use("link/outside")
    assert [entry.name for entry in workspace.list("")] == ["a"]


def test_a_refused_write_leaves_the_old_file_and_no_draft(workspace, tmp_path, monkeypatch):
    workspace.write("dir/a", b"old")
    monkeypatch.setattr(limits, "FILE_BYTES", 3)
    for path, data in [("dir/a", b"long"), ("dir", b""), ("dir/a/b", b"")]:
        with pytest.raises(HostError) as caught:
            workspace.write(path, data)
        assert caught.value.code == "invalid_argument"
    assert [file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()] == [b"old"]


def test_confusing_a_file_with_a_folder_names_which_one_it_is(workspace):
    workspace.write("dir/a.txt", b"")
    with pytest.raises(HostError, match='"dir" is a folder, not a file'):
        workspace.read("dir")
    for use in (lambda: workspace.list("dir/a.txt"), lambda: workspace.write("dir/a.txt/b/c", b"")):
        with pytest.raises(HostError, match=r'"a\.txt" is a file, not a folder'):
            use()


def test_the_sweep_deletes_only_generated_files_that_are_a_day_old(workspace, tmp_path, monkeypatch):
    store = AttachmentStore(Database(tmp_path), tmp_path)
    workspace.write("uploads/mine", b"")
    store.generate("owner", b"", ".png")
    store.sweep()
    assert len(workspace.list("uploads")) == 2
    monkeypatch.setattr(attachments, "TEMPORARY_MILLISECONDS", -1000)
    store.sweep()
    assert [entry.name for entry in workspace.list("uploads")] == ["mine"]
