"""The database schema, as a list of migrations numbered from 1. Append new migrations to the list.

Never edit one that has been released.
"""

MIGRATIONS: list[tuple[str, ...]] = [
    (
        """CREATE TABLE models (
            id TEXT PRIMARY KEY,
            is_default INTEGER NOT NULL DEFAULT 0,
            is_summary INTEGER NOT NULL DEFAULT 0,
            body TEXT NOT NULL
        )""",
        """CREATE TABLE scripts (
            id TEXT PRIMARY KEY,
            updatetime INTEGER NOT NULL,
            body TEXT NOT NULL,
            code TEXT NOT NULL
        )""",
        """CREATE TABLE conversations (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            owner TEXT NOT NULL,
            id TEXT NOT NULL,
            title TEXT NOT NULL,
            createtime INTEGER NOT NULL,
            updatetime INTEGER NOT NULL,
            length INTEGER NOT NULL DEFAULT 0,
            clears INTEGER NOT NULL DEFAULT 0,
            settings TEXT NOT NULL,
            UNIQUE (owner, id)
        )""",
        """CREATE TABLE messages (
            key INTEGER PRIMARY KEY,
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            position INTEGER NOT NULL,
            body TEXT NOT NULL,
            UNIQUE (conversation, position)
        )""",
        """CREATE TABLE media (
            name TEXT PRIMARY KEY,
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            data BLOB NOT NULL
        )""",
        "CREATE INDEX media_by_conversation ON media (conversation)",
        # Generated attachments that no stored message refers to yet.
        """CREATE TABLE loose_attachments (
            id TEXT PRIMARY KEY,
            owner TEXT NOT NULL,
            createtime INTEGER NOT NULL
        )""",
        """CREATE TABLE usage (
            owner TEXT NOT NULL,
            day TEXT NOT NULL,
            model TEXT NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            cost REAL NOT NULL,
            PRIMARY KEY (owner, day, model)
        ) WITHOUT ROWID""",
    ),
    (
        "CREATE TABLE revisions (topic TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID",
        "UPDATE scripts SET body = json_set(body, '$.header', code)",
        "ALTER TABLE conversations ADD notes TEXT NOT NULL DEFAULT '{}'",
        "CREATE TABLE preferences (name TEXT PRIMARY KEY, body TEXT NOT NULL)",
        "CREATE TABLE mcp_servers (id TEXT PRIMARY KEY, body TEXT NOT NULL)",
        """CREATE TABLE mcp_tokens (
            server TEXT NOT NULL,
            key TEXT NOT NULL,
            entry TEXT NOT NULL,
            expiry REAL,
            PRIMARY KEY (server, key)
        )""",
        """CREATE TABLE tasks (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            id TEXT NOT NULL UNIQUE,
            owner TEXT NOT NULL,
            next INTEGER,
            fired INTEGER NOT NULL DEFAULT 0,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX tasks_by_time ON tasks (next)",
        "CREATE INDEX tasks_by_owner ON tasks (owner)",
        """CREATE TABLE task_runs (
            key INTEGER PRIMARY KEY AUTOINCREMENT,
            task TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
            starttime INTEGER NOT NULL,
            endtime INTEGER,
            status TEXT NOT NULL DEFAULT 'running',
            error TEXT NOT NULL DEFAULT '',
            conversation TEXT NOT NULL DEFAULT '',
            tokens INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX runs_by_task ON task_runs (task)",
        "CREATE INDEX open_runs ON task_runs (endtime) WHERE endtime IS NULL",
        "CREATE TABLE skills (name TEXT PRIMARY KEY, body TEXT NOT NULL)",
        """CREATE TABLE skill_files (
            skill TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
            kind TEXT NOT NULL,
            name TEXT NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (skill, kind, name)
        )""",
        """CREATE TABLE script_resources (
            script TEXT NOT NULL REFERENCES scripts ON DELETE CASCADE,
            url TEXT NOT NULL,
            mime_type TEXT NOT NULL,
            data BLOB NOT NULL,
            PRIMARY KEY (script, url)
        )""",
        # `skill` is empty for a script's own values. A deleted value is kept as NULL, so that watchers in
        # other processes see the deletion.
        """CREATE TABLE script_values (
            owner TEXT NOT NULL,
            skill TEXT NOT NULL,
            key TEXT NOT NULL,
            revision INTEGER NOT NULL,
            writer TEXT NOT NULL,
            value TEXT,
            PRIMARY KEY (owner, skill, key)
        )""",
        "CREATE INDEX values_by_revision ON script_values (owner, skill, revision)",
        """CREATE TABLE answers (
            owner TEXT NOT NULL,
            kind TEXT NOT NULL,
            subject TEXT NOT NULL,
            allowed INTEGER NOT NULL,
            level INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (owner, kind, subject, allowed)
        ) WITHOUT ROWID""",
    ),
    (
        # Keyring entries that nothing uses any more. A row stays until the keyring has deleted its entry.
        "CREATE TABLE unused_secrets (entry TEXT PRIMARY KEY) WITHOUT ROWID",
        # Hashes of the URLs in the pages and search results that a conversation has read.
        """CREATE TABLE known_links (
            conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
            hash INTEGER NOT NULL,
            PRIMARY KEY (conversation, hash)
        ) WITHOUT ROWID""",
        # The sites whose private data a workspace file may hold. `file` is relative to the data folder.
        """CREATE TABLE file_sources (
            file TEXT NOT NULL,
            source TEXT NOT NULL,
            PRIMARY KEY (file, source)
        ) WITHOUT ROWID""",
        "ALTER TABLE tasks ADD creator TEXT NOT NULL DEFAULT '{}'",
        # The id of this data folder. See `usage_merge` for how it is used.
        "CREATE TABLE folder (id TEXT NOT NULL)",
        """INSERT INTO folder
            SELECT iif(EXISTS (SELECT 1 FROM usage), 'upgraded ', '') || lower(hex(randomblob(12)))""",
        "ALTER TABLE usage RENAME TO earlier_usage",
        # `origin` is the id of the folder that counted the tokens. Other folders' rows come from backups.
        """CREATE TABLE usage (
            owner TEXT NOT NULL,
            day TEXT NOT NULL,
            model TEXT NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            cost REAL NOT NULL,
            estimated_tokens INTEGER NOT NULL,
            unpriced_tokens INTEGER NOT NULL,
            unattended_tokens INTEGER NOT NULL,
            origin TEXT NOT NULL,
            PRIMARY KEY (owner, day, model, origin)
        )""",
        "INSERT INTO usage SELECT *, 0, 0, 0, (SELECT id FROM folder) FROM earlier_usage",
        "DROP TABLE earlier_usage",
        """UPDATE usage SET unpriced_tokens = input_tokens + output_tokens WHERE cost = 0 AND model NOT IN (
            SELECT id FROM models
            WHERE ifnull(json_type(body, '$.chosen.prices'), json_type(body, '$.found.prices')) NOT NULL
        )""",
        # Google and Bing are no longer offered. Search stays off until the user has chosen another engine.
        """INSERT OR IGNORE INTO unused_secrets
            SELECT json_extract(body, '$.key_entry') FROM preferences
            WHERE name = 'search' AND json_valid(body)
                AND json_extract(body, '$.engine') IN ('google', 'bing')
                AND json_extract(body, '$.key_entry') != ''""",
        """UPDATE preferences SET body = '{"engine":"none"}'
            WHERE name = 'search' AND json_valid(body)
                AND json_extract(body, '$.engine') IN ('google', 'bing')""",
    ),
]
