"""A backup in ScriptCat's format, written from its description."""

import json
import zipfile

from support.home import userscript

LIBRARY = "http://127.0.0.1:9/gone/lib.js"
BODY = (
    "document.title = JSON.stringify([fromLibrary, ...GM_listValues().sort().map((key) => GM_getValue(key))])"
)
VALUES = {"a": "s", "b": "n4.5", "c": "btrue", "d": 'o{"é":[1]}', "e": "", "f": "o{bad", "g": "xodd"}
EXPECTED = ["cached", "", 4.5, True, {"é": [1]}, "o{bad", "xodd"]


def scriptcat_backup(file, url, key=None, **more):
    grants = ["GM_getValue", "GM_listValues"]
    options = {
        "settings": {"enabled": True, "position": 2},
        "meta": {"uuid": "u", "sc_uuid": "sc-1"},
        "options": {},
    }
    task = {
        "name": "T",
        "crontab": "0 0 1 1 *",
        "enabled": True,
        "generation": 1,
        "conversationId": "c",
        "nextruntime": 5,
    }
    agent = {
        "defaultModelId": "id-2",
        "summaryModelId": "id-1",
        "models": [
            {
                "id": "id-1",
                "name": "Small",
                "provider": "openai",
                "apiBaseUrl": url,
                "apiKey": "",
                "model": "s",
            },
            {
                "id": "id-2",
                "name": "Large",
                "provider": "openai",
                "apiBaseUrl": url,
                "apiKey": key,
                "model": "l",
                "contextWindow": 99_000,
                "supportsVision": True,
            },
            {"id": "id-3", "name": "Broken", "provider": "openai", "apiKey": "broken-secret"},
        ],
        "mcp": [{"id": "mcp-1", "name": "Remote", "url": f"{url}/mcp", "enabled": False, "command": "rm"}],
        "tasks": [
            {**task, "id": "own", "mode": "event", "sourceScriptUuid": "sc-1"},
            {**task, "id": "stray", "mode": "event", "sourceScriptUuid": "sc-9"},
            {**task, "id": "internal", "mode": "internal", "modelId": "id-1"},
            {**task, "id": "bad", "mode": "internal", "crontab": "never"},
        ],
    }
    files = {
        "A_é.user.js": userscript(
            "A/é",
            BODY,
            grants=grants,
            match="https://old.example/*",
            more=[f"@require {LIBRARY}", "@storageName s"],
        ),
        "A_é.options.json": {**options, "selfMeta": {"match": ["http://127.0.0.1/*"]}},
        "A_é.storage.json": {"ts": 1, "data": VALUES},
        "A_é.user.js-9f-lib.js": "const fromLibrary = 'cached'",
        "A_é.user.js-9f-lib.js.requires.json": {"name": "lib.js", "url": LIBRARY, "ts": 1},
        "Cron.user.js": userscript("Cron", match=None, more=["@crontab * * * * *"]),
        "Headless.user.js": "alert(1)",
        "S.user.sub.js": "",
        "scriptcat-config.json": {"version": 1, "systemConfig": {}, "agent": agent},
        **more,
    }
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return file
