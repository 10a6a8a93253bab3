"""CAT.agent.opfs."""

import pytest

from support.script import error_of


def test_files_are_written_read_listed_and_deleted(script):
    script.write("tour/sub/b.txt", "")
    script.write("tour/a.txt", "old")
    assert script.write("/tour//a.txt/", "é\r\n") == {"path": "tour/a.txt", "size": 4}
    assert script.read("tour/a.txt") == "é\r\n".encode()
    assert script.call("opfs.list", path="tour") == [
        {"name": "a.txt", "type": "file", "size": 4},
        {"name": "sub", "type": "directory"},
    ]
    assert script.call("opfs.delete", path="tour") == {"success": True}
    assert error_of(script.call, "opfs.list", path="tour")["errorCode"] == "not_found"


@pytest.mark.parametrize(
    "path", ["", "/", "../x", "a/../../x", "a\\b", "C:/x", pytest.param("x" * 300, id="long"), 7]
)
def test_a_bad_path_is_refused(script, path):
    assert error_of(script.write, path, "x")["errorCode"] == "invalid_argument"


@pytest.mark.parametrize(
    ("method", "params", "code"),
    [
        ("write", {"path": "a", "payload": "data:a/b;base64,!!"}, "invalid_argument"),
        ("delete", {"path": ""}, "invalid_argument"),
        ("list", {"path": ".."}, "invalid_argument"),
        ("readAttachment", {"id": "../a"}, "invalid_argument"),
        ("read", {"path": "missing"}, "not_found"),
        ("delete", {"path": "missing"}, "not_found"),
        ("readAttachment", {"id": "missing"}, "not_found"),
    ],
)
def test_a_bad_call_has_its_error_code(script, method, params, code):
    assert error_of(script.call, f"opfs.{method}", **params)["errorCode"] == code


def test_each_script_has_its_own_workspace(script, untrusted):
    script.write("uploads/private.txt", "secret")
    assert untrusted.call("opfs.list", path="") == []
    assert error_of(untrusted.read, "uploads/private.txt")["errorCode"] == "not_found"
    content = [{"type": "file", "attachmentId": "private.txt"}]
    assert error_of(untrusted.create().chat, content)["errorCode"] == "not_found"
