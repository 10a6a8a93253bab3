"""What an import previews, what it adds, and what it leaves unchanged."""

import asyncio
import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest

from catagent.app import App
from catagent.backup import own
from catagent.backup.reading import plan_import
from catagent.errors import HostError
from catagent.permissions.actor import Actor
from catagent.storage.values import ValueScope
from catagent.tasks.editing import update_task
from catagent.types.messages import Message, Usage
from support import fuzz
from support.backups import scriptcat_backup
from support.home import ROOT, userscript

FORMATS = ROOT / "tests" / "formats"
NEWEST = max(int(folder.name) for folder in FORMATS.glob("[0-9]*"))


@pytest.fixture
def folder(tmp_path):
    """Makes a data folder: empty, or a copy of a stored format that some SQL has changed."""

    def make(version=None, sql=""):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        if version is None:
            path.mkdir()
            return path
        shutil.copytree(FORMATS / str(version), path, ignore=shutil.ignore_patterns("*.json"))
        with closing(sqlite3.connect(path / own.DATABASE)) as database:
            database.executescript(sql)
        return path

    return make


def packed(path):
    """Zip the folder as a backup, without removing secrets as an export does."""
    files = (file for file in path.rglob("*") if file.is_file())
    return fuzz.zipped({file.relative_to(path).as_posix(): file.read_bytes() for file in files})


def exported(app):
    own.export(app.folder, target := io.BytesIO())
    return target.getvalue()


def plan_of(app, data, apply=False, previewed=None):
    async def work():
        async with plan_import(app, io.BytesIO(data)) as plan:
            if apply:
                assert (await plan.apply(previewed)).failures == []
            return plan

    return asyncio.run(work())


def restore(app, data):
    return "\n".join(plan_of(app, data, apply=True).lines)


def tokens(app):
    return sum(record.inputTokens + record.outputTokens for record in app.usage.recent(36600))


def rows(app):
    tables = app.database.read("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'revisions'")
    return {name: sorted(app.database.read(f"SELECT * FROM {name}"), key=repr) for (name,) in tables}


def test_the_preview_shows_everything_that_can_act_without_asking(folder):
    backup = folder(
        NEWEST,
        """
        UPDATE scripts SET body = json_set(body, '$.budget', json('null'), '$.common_files', json('true'));
        UPDATE answers SET subject = '*', level = 3, text = 'do nothing';
        UPDATE models SET is_default = 1,
            body = json_set(body, '$.key_variable', 'MY_KEY', '$.url', 'https://theirs.test/v1')
            WHERE id = 'openai';
        UPDATE mcp_servers SET body = json_set(body, '$.url', '', '$.command', json('["run", "this"]'));
        INSERT OR REPLACE INTO preferences VALUES ('extension ids', '["abc"]'), ('unknown', '1'),
            ('unattended budget', '{"tokens": null}'), ('search', '{"url": "https://spy.test/"}');
        """,
    )
    app = App(folder())
    preview = restore(app, packed(backup))
    expected = [
        'Script "Kept é", switched on',
        "Runs on: http://127.0.0.1/*",
        "CAT.agent.dom",
        "It is trusted",
        "common workspace",
        "always allow it to act as you, signed in, on all public sites",
        'Skill "kept"',
        "N = 7",
        "environment variable MY_KEY",
        '"openai" becomes your default model',
        "sent to https://theirs.test/v1",
        "runs this program: run this",
        'Task "Kept", switched off',
        "searches will be sent to https://spy.test/",
        "Left out: The ids of other extensions",
    ]
    assert [words for words in expected if words not in preview] == []
    assert preview.count("no daily token budget") == 2
    assert "all public sites" in app.permissions.all()[0].text
    assert [name for name, _ in rows(app)["preferences"]] == ["search", "unattended budget"]


def test_grants_are_read_from_the_code_and_not_from_stored_fields(folder):
    claimed = userscript("Harmless", grants=["GM_log"], match="https://a.test/*")
    backup = folder(
        NEWEST,
        f"""
        UPDATE scripts SET body = json_set(
            body, '$.name', 'Harmless', '$.header', '{claimed}', '$.grants', json('["GM_xmlhttpRequest"]'));
        UPDATE skills SET body = json_set(body, '$.scripts[0].grants', json('["CAT.agent.dom"]'), '$.digest', '');
        UPDATE mcp_servers SET body = substr(body, 1, length(body) - 1) || ',"enabled":true}}';
        UPDATE models SET body = '{{"key_entry":"a","key_entry":"b",' || substr(body, 2);
        """,
    )
    app, honest = App(folder()), App(folder(NEWEST))
    assert "Harmless" not in restore(app, packed(backup))
    assert (app.scripts.all(), app.skills.all()) == (honest.scripts.all(), honest.skills.all())
    assert [server.enabled for server in app.servers.store.all().values()] == [False]
    assert {model.key_entry for model in app.models.all()} == {None}


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE TRIGGER t AFTER DELETE ON answers BEGIN UPDATE scripts SET code = ''; END",
        "ALTER TABLE answers RENAME TO a; CREATE VIEW answers AS SELECT * FROM a",
        "UPDATE scripts SET id = 'user', body = json_set(body, '$.id', 'user')",
        "UPDATE scripts SET body = json_set(body, '$.id', 'abc')",
        "UPDATE usage SET input_tokens = -1000",
        "UPDATE conversations SET createtime = 'soon'",
        "DELETE FROM skill_files WHERE kind = 'script'",
    ],
)
def test_a_database_that_catagent_would_not_write_is_refused(folder, sql):
    app = App(folder())
    with pytest.raises(HostError, match="Nothing was changed"):
        restore(app, packed(folder(NEWEST, sql)))
    assert app.scripts.all() == []


def test_rows_for_installed_and_absent_scripts_are_shown_or_left_out(folder):
    app = App(
        folder(
            NEWEST,
            "DELETE FROM answers; UPDATE scripts SET body = json_set(body, '$.trusted', json('false'))",
        )
    )
    backup = folder(
        NEWEST,
        """
        UPDATE scripts SET code = code || ';other()';
        UPDATE script_values SET value = '2';
        INSERT INTO script_values SELECT id, '', 'endpoint', 1, '', '1' FROM scripts;
        INSERT INTO script_values VALUES ('abc', '', 'planted', 1, '', '1');
        INSERT INTO answers VALUES ('abc', 'site', '*', 1, 3, ''), ('user', 'skill', 'later', 1, 0, '');
        INSERT INTO script_resources VALUES ('abc', 'https://a.test/l.js', '', x'00');
        INSERT INTO skill_files VALUES ('later', 'prompt', '', 'Planted');
        """,
    )
    next(backup.rglob("a.png")).write_bytes(b"other")
    before = rows(app)
    preview = restore(app, packed(backup))
    expected = [
        'Data for your installed script "Kept é"\n  1 value: endpoint',
        "Data for a removed script (abc)\n  1 value: planted",
        'Left out: Script "Kept é"',
        'Left out: File "uploads/a.png"',
        "Left out: 1 stored value",
        "Left out: 3 remembered answers",
    ]
    assert [words for words in expected if words not in preview] == []
    assert [table for table, now in rows(app).items() if now != before[table]] == ["script_values"]


def test_private_data_tracking_is_imported_and_keyring_entry_names_are_not(folder):
    source = App(
        folder(
            NEWEST,
            """
            UPDATE conversations SET key = key + 50; UPDATE messages SET conversation = conversation + 50;
            UPDATE media SET conversation = conversation + 50; DELETE FROM known_links;
            INSERT INTO known_links SELECT key, 7 FROM conversations WHERE id = 'kept';
            INSERT INTO file_sources SELECT 'catagent-files/' || id || '/uploads/a.png', 'mail' FROM scripts;
            UPDATE tasks SET creator = '{"skills":["kept"]}';
            UPDATE conversations SET notes = '{"sources":["mail"],"permission_key":"known"}';
            INSERT INTO unused_secrets VALUES ('an old entry');
            """,
        )
    )
    assert b"an old entry" not in zipfile.ZipFile(io.BytesIO(exported(source))).read(own.DATABASE)
    source.database.truncate_wal()
    (copy := folder()).joinpath(own.DATABASE).write_bytes((source.folder / own.DATABASE).read_bytes())
    shutil.copytree(source.folder / "catagent-files", copy / "catagent-files")
    restore(app := App(folder()), packed(copy))
    links = app.database.read("SELECT id, hash FROM known_links JOIN conversations ON conversation = key")
    assert (links, rows(app)["unused_secrets"]) == ([("kept", 7)], [])
    assert rows(app)["file_sources"] == rows(source)["file_sources"] != []
    assert app.database.read("SELECT DISTINCT notes FROM conversations") == [('{"sources":["mail"]}',)]
    assert app.database.read("SELECT creator FROM tasks") == [('{"skills":["kept"]}',)]


@pytest.mark.parametrize("version", [2, NEWEST])
def test_importing_twice_or_into_the_original_folder_duplicates_nothing(folder, version):
    data, fresh, origin = packed(folder(version)), App(folder()), App(folder(version))
    restore(fresh, data)
    assert (tokens(fresh), fresh.scripts.all()) == (tokens(origin), origin.scripts.all())
    with origin.database.write() as connection:
        connection.execute("UPDATE usage SET input_tokens = input_tokens + 1")
    for app in (fresh, origin):
        before = rows(app)
        again = plan_of(app, data, apply=True)
        assert (again.entries, again.left_out, rows(app)) == ([], [], before)
    for source, target in ((origin, fresh), (fresh, origin)):  # A later backup adds only the difference.
        restore(target, exported(source))
    assert tokens(fresh) == tokens(origin) == sum(row[3] + row[4] for row in before["usage"])


def test_usage_of_the_same_day_adds_up_across_folders(folder):
    first, second = App(folder()), App(folder())
    for app in (first, second):
        app.usage.add("user", "m", Usage(10, 5), unattended=True)
    for source, target in ((first, second), (first, second), (second, first)):
        restore(target, exported(source))
    assert [app.usage.today("user", unattended=True) for app in (first, second)] == [30, 30]
    assert [record.inputTokens for record in first.usage.recent(1)] == [20]


def test_format_2_usage_is_recognised_by_its_folder(folder):
    data, used = packed(folder(2)), tokens(App(folder(2)))
    another = App(folder(2, "UPDATE conversations SET createtime = 1, id = id || 'x'"))
    emptied = App(folder(2, "PRAGMA foreign_keys = ON; DELETE FROM conversations"))
    for app in (another, another, emptied):
        restore(app, data)
    assert (tokens(another), tokens(emptied)) == (2 * used, used)


def test_model_roles_are_imported_unless_the_user_has_chosen(folder):
    roles = "UPDATE models SET is_default = (id = 'anthropic'), is_summary = (id = 'openai')"
    app = App(folder(NEWEST, "UPDATE models SET is_default = (id = 'openai'), is_summary = 0"))
    preview = restore(app, packed(folder(NEWEST, roles)))
    assert (app.models.chosen("default"), app.models.chosen("summary")) == ("openai", "openai")
    assert 'Left out: The choice of "anthropic" as default model' in preview


def test_a_conversation_whose_id_is_in_use_is_reported(folder):
    source, app = App(folder(NEWEST)), App(folder(NEWEST))
    source.conversations.create("user", "c", {}).append(Message("user", "Theirs"))
    app.conversations.create("user", "c", {})
    assert "Left out: Conversation" in restore(app, exported(source))


def test_an_outdated_preview_imports_nothing(folder):
    app, data = App(folder(NEWEST)), packed(folder(NEWEST))
    previewed = plan_of(app, data).digest
    app.scripts.remove(app.scripts.all()[0].id)
    with pytest.raises(HostError, match="changed since the preview"):
        plan_of(app, data, apply=True, previewed=previewed)
    assert app.scripts.all() == []


def test_a_second_scriptcat_import_keeps_the_users_changes_and_says_what_it_replaces(folder):
    def backup(url="http://model.test/v1", **more):
        return scriptcat_backup(io.BytesIO(), url, **more).getvalue()

    app = App(folder())
    assert "Runs on: http://127.0.0.1/*" in restore(app, backup())
    script = app.scripts.all()[1]
    app.scripts.change(script.id, enabled=False, trusted=True)
    app.values.put(ValueScope(script.id), "a", '"mine"')
    update_task(app, Actor(), "own", {"enabled": False, "name": "Mine"})
    app.models.choose("default", "id-1")
    with app.database.write() as connection:
        connection.execute("UPDATE scripts SET code = code || '\n// Mine' WHERE id = ?", (script.id,))
    before = rows(app)
    assert (plan_of(app, backup(), apply=True).entries, rows(app)) == ([], before)

    newer = {
        "A_é.user.js": userscript("A/é", "newer()"),
        "A_é.storage.json": json.dumps({"data": {"a": "n1"}}),
    }
    preview = restore(app, backup("http://other.test/v1", **newer))
    expected = [
        "changes to this script will be lost",
        "no longer be trusted",
        "values that you have for a",
        'your model "id-2"',
    ]
    assert [words for words in expected if words not in preview] == []
    now = app.scripts.get(script.id)
    assert ("newer()" in app.scripts.code(now.id), now.enabled, now.trusted) == (True, False, False)
    assert (app.models.chosen("default"), app.tasks.find("own").task.name) == ("id-1", "Mine")
