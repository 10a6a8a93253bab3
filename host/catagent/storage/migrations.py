"""The database's schema. Migration N is entry N, counted from 1. Append; never edit a released one."""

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
        # Generated files that no stored message has claimed.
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
]
