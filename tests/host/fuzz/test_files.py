"""Fuzzes the readers of script headers, workspace paths, skill packages and backups."""

import asyncio
import io
import json
import shutil
import zipfile

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from catagent.app import App
from catagent.backup import own
from catagent.backup.reading import plan_import
from catagent.errors import HostError
from catagent.mcp.importing import read_settings
from catagent.skills import sources
from catagent.skills.package import assemble
from catagent.storage.workspace import Workspace, clean_path
from catagent.tasks.schedule import next_time
from catagent.types.messages import Message
from catagent.userscripts import install
from catagent.userscripts.describe import added_access, describe
from catagent.userscripts.header import parse
from support import fuzz
from support.backups import scriptcat_backup
from support.home import userscript
from support.skills import entry, skill_script

SCRIPT = userscript(
    "a",
    "go()",
    match="*://*.a.test:80/*",
    more=[
        r"@include /^https?:\/\/(b|c){1,2}\.test\//i",
        "@exclude *d*",
        "@connect https://[::1]:8/",
        "@resource r http://a.test/r",
        "@run-at document-end",
        "@version 1.2",
    ],
)
ENTRY = entry(
    "s", "version: 1\nreferences: [&a r, *a]\nconfig:\n  K: {type: number, default: 2, values: [a]}"
)
SKILL_SCRIPT = skill_script(
    "a", "return 1", "@param n number[1,2] [required] N", "@timeout 5", "@require http://a.test/l"
)


@given(fuzz.damaged_text(SCRIPT, "//", "@", ":", "/", "{99999}", "?"))
def test_a_damaged_script_is_refused_or_can_be_described_and_matched(code):
    try:
        header = install.read("source", code.encode()).header
    except HostError:
        return
    assert parse(header.text) == header  # Only the header is stored for later use.
    assert describe(header)
    assert added_access(header, header) == []
    assert header.url_rules.for_browser()
    assert header.url_rules.matches_url("http://b.test/") in (True, False)


@given(
    fuzz.damaged_text(
        ENTRY, ": ", "- ", "&a ", "*a", "<<: ", "!!", '"', '"\\ud83d"', '"\\U99999999"', "---", "? "
    ),
    fuzz.damaged_text(SKILL_SCRIPT, "9" * 400),
)
@example(entry("s", r'a: "\U99999999"'), SKILL_SCRIPT)
def test_a_damaged_skill_is_refused_or_can_be_shown(text, code):
    for parts in ((text, [("a.js", SKILL_SCRIPT)]), (ENTRY, [("a.js", code)])):
        with fuzz.refusable():
            assert assemble(*parts, []).describe(None)


@pytest.mark.parametrize(
    "filler", [" ", "\n", "/", "// ", "@", "[", "- ", "a: ", "// ==UserScript==\n", "description: a\n "]
)
def test_a_file_made_to_be_slow_is_read_or_refused(filler):
    """At these sizes, quadratic work would exceed the test's time limit."""
    long, short = filler * (4_000_000 // len(filler)), filler * (60_000 // len(filler))
    for code in (
        long,
        f"{long}\n{SCRIPT}",
        SCRIPT.replace("@version", f"@include {long}x\n//"),
        SCRIPT.replace(":80", long),
    ):
        with fuzz.refusable():
            assert describe(parse(code))
    for text, code in (
        (long, ""),
        (entry("s", f"{short}:"), ""),
        (ENTRY, SKILL_SCRIPT.replace("[1,2]", long)),
    ):
        with fuzz.refusable():
            assert assemble(text, [("a.js", code or SKILL_SCRIPT)], [])


@given(
    fuzz.damaged_bytes(
        fuzz.zipped({"s/SKILL.cat.md": ENTRY, "s/scripts/a.js": SKILL_SCRIPT, "s/references/é": "r"})
    )
)
def test_a_damaged_skill_zip_is_refused_or_read_correctly(data):
    with fuzz.refusable():
        files = sources.from_upload(data).files
        assert files.get(("script", "a"), SKILL_SCRIPT) == SKILL_SCRIPT


def test_any_path_is_refused_or_stays_in_the_workspace_and_can_be_read_back(tmp_path):
    workspace, root = Workspace(tmp_path, "owner"), tmp_path / "catagent-files" / "owner"

    @given(
        st.lists(
            st.sampled_from([*fuzz.ODD_TEXTS, "/", "/", ".", "C:", "%2F", "nul", "~", "a"])
            | st.text(max_size=2),
            max_size=8,
        )
    )
    def check(pieces):
        path = "".join(pieces)
        shutil.rmtree(root, ignore_errors=True)
        try:
            workspace.write(path, b"x")
        except HostError as error:
            code = error.code
        else:
            code = None
            assert workspace.locate(path).resolve().is_relative_to(root)
            assert workspace.files_under("") == [clean_path(path)]
            assert workspace.read(clean_path(path)) == b"x"
        assert code in (None, "invalid_argument")

    check()


@given(
    fuzz.damaged_text("*/5 9-17 once jan,2 1-5", "L", "#2", "/0", "W", "once"),
    fuzz.damaged_json({"mcpServers": {"a": {"command": "c", "args": ["a"], "env": {"A": "b"}}}}),
)
def test_damaged_schedules_and_server_lists_are_refused_or_usable(crontab, servers):
    with fuzz.refusable():
        assert next_time(crontab, 10**12, 10**12 - 1) > 10**12
    with fuzz.refusable():
        assert all(form.name for form in read_settings(json.dumps(servers)).configs)


def plan_of(app, data, apply=False):
    async def work():
        async with plan_import(app, io.BytesIO(data)) as plan:
            return await plan.apply() if apply else plan.lines

    return asyncio.run(work())


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_damaged_scriptcat_backup_is_refused_or_planned_and_changes_nothing(tmp_path):
    """The plan is not applied, because damage could turn a library's URL into any other URL."""
    app, intact = App(tmp_path), scriptcat_backup(io.BytesIO(), "http://model.test/v1").getvalue()
    files = members(intact)
    inner = st.one_of(
        fuzz.damaged_json(json.loads(content)).map(
            lambda value, name=name: fuzz.zipped(files | {name: json.dumps(value)})
        )
        for name, content in files.items()
        if name.endswith(".json")
    )

    @given(fuzz.damaged_bytes(intact) | inner)
    def check(data):
        with fuzz.refusable():
            assert all(line.encode() for line in plan_of(app, data))

    check()
    assert app.scripts.all() == app.models.all() == []


def test_a_damaged_catagent_backup_is_refused_or_restored_and_keeps_existing_data(home, provider, tmp_path):
    home.add_model("m", provider.url)
    home.add_script("s", userscript("s"))
    source = App(home.data)
    source.conversations.create("user", "theirs", {}).append(Message("user", "Theirs"))
    Workspace(home.data, "user").write("a", b"a")
    own.export(home.data, intact := io.BytesIO())
    files = members(intact.getvalue())
    used = [at for at, byte in enumerate(files[own.DATABASE]) if byte]

    def with_byte(at, byte):
        database = files[own.DATABASE]
        return fuzz.zipped(files | {own.DATABASE: database[:at] + bytes([byte]) + database[at + 1 :]})

    @given(
        fuzz.damaged_bytes(intact.getvalue())
        | st.builds(with_byte, st.sampled_from(used), st.integers(0, 255))
    )
    @example(with_byte(files[own.DATABASE].index(b"@name"), ord(" ")))
    @example(with_byte(files[own.DATABASE].index(b'openai"'), ord("x")))
    @example(fuzz.zipped(files | {"": b""}))
    def check(data):
        shutil.rmtree(folder := tmp_path / "target", ignore_errors=True)
        folder.mkdir()
        app = App(folder)
        app.models.put(source.models.default())
        app.conversations.create("user", "ours", {}).append(Message("user", "Ours"))
        with fuzz.refusable():
            plan_of(app, data, apply=True)
        assert app.database.read("PRAGMA integrity_check") == [("ok",)]
        assert app.conversations.get("user", "ours").messages()[0].content == "Ours"
        assert all(parse(script.header) for script in app.scripts.all())
        assert all(app.gateway.profile(model.id) for model in app.models.all())
        asyncio.run(app.close())

    check()
