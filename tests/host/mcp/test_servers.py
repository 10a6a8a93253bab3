import asyncio
import re

import pytest
from msgspec import Raw

from catagent.errors import HostError
from catagent.mcp import commands
from catagent.mcp.importing import read_settings
from catagent.storage import secrets
from catagent.storage.database import Database
from catagent.storage.servers import Server, ServerTool
from catagent.tools.mcp import tool_names
from support.home import posix_only

ENTRY = '"files": {"command": "npx", "args": ["-y", 1], "env": {"PORT": 80}}'


@pytest.mark.parametrize(
    "text",
    [
        f'{{"mcpServers": {{{ENTRY}}}}}',
        f'\ufeff{{"servers": {{{ENTRY}}}}}\r\n',
        f'"mcpServers": {{{ENTRY}}}',
        f"{ENTRY},",
    ],
)
def test_pasted_json_as_people_copy_it(text):
    (form,) = read_settings(text).configs
    assert (form.name, form.command, form.args, form.env) == ("files", "npx", ["-y", "1"], {"PORT": "80"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": }', "line 1 column 7"),
        ("[]", "lists no servers"),
        ('{"a": {}}', "lists no servers"),
        (" ", "is empty"),
    ],
)
def test_bad_json_is_refused_with_the_cause(text, cause):
    with pytest.raises(HostError, match=cause):
        read_settings(text)


def test_a_bad_entry_is_skipped_without_quoting_it():
    assert read_settings('{"a": {"command": "x", "args": "my-key"}}').skipped == ['a: "args" must be a list.']


def test_tool_names_fit_and_never_clash():
    tools = tuple(
        ServerTool(name, "", Raw(b"{}"), False) for name in ("get", "a.b", "a/b", "x" * 70, "x" * 71)
    )
    servers = {name: Server(name, name, 0, 0, tools=tools) for name in ("My Db", "my-db")}
    names = list(tool_names(servers))
    assert (len(names), names[0]) == (10, "mcp_my_db_get")
    assert all(re.fullmatch(r"[\w-]{1,64}", name, re.A) for name in names)
    assert list(tool_names({"My Db": servers["My Db"]})) == names[:5]


@posix_only
def test_a_command_is_found_on_the_path_of_the_users_shell(tmp_path, monkeypatch):
    program = tmp_path / "nvm" / "their-npx"
    program.parent.mkdir()
    program.touch(0o700)
    (tmp_path / ".profile").write_text(f'echo Welcome; export PATH="{program.parent}:$PATH"')
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/bin/sh")
    command, path = asyncio.run(commands.locate(("their-npx", "x"), "", tmp_path))
    assert (command[-2:], path.startswith(str(program.parent))) == ([str(program), "x"], True)
    with pytest.raises(HostError, match='"nothing" not found'):
        asyncio.run(commands.locate(("nothing",), "", tmp_path))


def test_a_long_secret_is_kept_in_pieces_where_the_keyring_is_small(tmp_path, monkeypatch):
    class Small(dict):
        def set_password(self, service, name, value):
            assert len(value) <= 4
            self[name] = value

        def get_password(self, service, name):
            return self.get(name)

        def delete_password(self, service, name):
            del self[name]

    async def use():
        entry = await secrets.Secrets(database).add("label+", "0123456789")
        assert (await secrets.Secrets(database).get(entry), len(small)) == ("0123456789", 3)
        await secrets.Secrets(database).discard([entry])

    small, database = Small(), Database(tmp_path)
    monkeypatch.setattr(secrets, "PIECE_CHARACTERS", 4)
    monkeypatch.setattr("keyring.get_keyring", lambda: small)
    asyncio.run(use())
    database.close()
    assert not small
