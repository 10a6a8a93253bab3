"""Plants secrets, uses every feature, and looks for them everywhere."""

import base64
import io
import json
import stat
import zipfile

from catagent.messaging.frames import Frames
from support import mcp_server
from support.browser import add_driver
from support.home import ALL_GRANTS, eventually
from support.host import inflated
from support.provider import Answer, calls, failure, json_page, text, use
from support.skills import entry, skill_script, write_folder

KEY, HEADER, SETTING, TOKEN, VARIABLE, SEARCH = SECRETS = [f"planted{i}x4f9c2b7e" for i in range(6)]
SECTIONS = [
    "setup",
    "models",
    "conversations",
    "scripts",
    "skills",
    "servers",
    "tasks",
    "permissions",
    "usage",
]


def plant(home, provider, server):
    skill = {
        "SKILL.cat.md": entry("s", "config:\n  TOKEN: {secret: true}"),
        "scripts/a.js": skill_script("a", "return CAT_CONFIG.TOKEN.length"),
    }
    return [
        home.add_model("m", provider.url, "--key-stdin", "--header", f"X-Team: {HEADER}", stdin=KEY),
        home.run("skill", "add", write_folder(home.folder / "skill", skill)),
        home.run("skill", "config", "s", "--secret", "TOKEN", stdin=SETTING),
        home.run("mcp", "add", "far", "--url", server.url, "--key-stdin", stdin=TOKEN),
        home.run("mcp", "add", "near", "--env", f"API_KEY={VARIABLE}", "--", *mcp_server.COMMAND),
        home.run(
            "search",
            "brave",
            "--url",
            f"{provider.origin}/find",
            "--key-stdin",
            stdin=SEARCH,
        ),
    ]


def packets_in(file):
    """With what is compressed or in base64 laid open."""
    for frame in map(json.loads, iter(Frames(io.BytesIO(file.read_bytes()), None).read, None)):
        yield from map(inflated, frame.get("packets", [frame]))


def test_secrets_reach_only_their_servers_and_their_skill(home, keyring, launch, provider):
    provider.pages["/find?*"] = json_page({"error": f"Bad key {SEARCH}"}, 400)
    with mcp_server.running(TOKEN) as server:
        commands = plant(home, provider, server)
        add_driver(home, "main", "--trust", grants=[*ALL_GRANTS, "GM_xmlhttpRequest", "GM_setValue"])
        browser, frames = launch(), home.folder / "frames"
        launcher, hosts = home.data / "catagent-host", len(home.host_pids())
        launcher.write_text(
            launcher.read_text().replace("catagent.native", f"catagent.native | tee '{frames}'")
        )
        browser.kill_host()
        eventually(lambda: len(home.host_pids()) > hosts)

        tools = [
            use("load_skill", skill_name="s"),
            use("execute_skill_script", skill="s", script="a"),
            use("mcp_far_add", a=1, b=2),
            use("mcp_near_refuse"),
            use("web_search", query="q"),
            use("web_fetch", url=provider.origin),
            use("agent", prompt="Help"),
        ]
        echo = f"Bad key {KEY} and header {HEADER}"
        broken = [
            failure(401, echo),
            Answer([f'data: {{"error": {{"message": "{echo}"}}}}\n\n'.encode()]),
            Answer([echo.encode()]),
        ]
        provider.will(calls(*tools), text("Helped"), calls(use("mcp_near_crash")), text("Done"), *broken)
        seen = browser.first.run("""
            const conv = await create({ id: "c", skills: "auto" });
            const seen = [await conv.chat("Use everything")];
            for (const _ of [1, 2, 3]) seen.push(await failure(conv.chat("Fail")));
            const { id } = await task.create({ name: "t", crontab: "0 0 1 1 *", mode: "internal", enabled: false });
            await task.runNow(id);
            await GM.setValue("a", 1);
            return [...seen, await conv.getMessages(), await CAT.agent.model.list(), await skills.get("s"), await skills.call("s", "a"),
              await task.list(), await CAT.agent.opfs.list(), await GM.xmlHttpRequest({ url: "/" }), await dom.listTabs(), GM_info]""")
        results = [call["result"] for call in seen[0]["toolCalls"]]
        assert (results[1:3], seen[7]) == ([str(len(SETTING)), "3"], len(SETTING))
        assert ["[key]" in error["message"] for error in seen[1:4]] == [True] * 3

        page, shown = browser.open_page("options.html"), []
        for section in SECTIONS:
            page.goto(f"{page.url.partition('#')[0]}#{section}")
            page.wait_for_selector(f"a[href='#{section}'][aria-current]")
            page.wait_for_timeout(150)
            shown.append(page.content())
        owner = home.json("script", "list")[0]["id"]
        exports = page.evaluate(
            """async (owner) => {
            const { call } = await import("./host.js");
            const texts = ["md", "json"].map((format) => call("conversations.export", { owner, id: "c", format }));
            return Promise.all([call("setup.export", {}), call("setup.report", {}), ...texts]);
        }""",
            owner,
        )
        browser.close()
        lines = [
            "model list",
            "skill list",
            "skill config s",
            "mcp list",
            "task list",
            "permission list",
            "usage",
        ]
        commands += [home.run(*line.split(), *form) for line in lines for form in ([], ["--json"])]
        commands += [
            home.run(*line.split()) for line in ("mcp log near", "search", f"export {home.folder}/b.zip")
        ]

    assert sorted(secret for secret in SECRETS if secret in str(keyring.secrets())) == SECRETS
    packets = list(packets_in(frames))
    to_the_skill = [packet for packet in packets if packet.get("method") == "skill.run"]
    assert [SETTING in packet["body"] for packet in to_the_skill] == [True, True]
    frames.unlink()
    archives = map(zipfile.ZipFile, (home.folder / "b.zip", io.BytesIO(base64.b64decode(exports[0]))))
    places = {
        "the script": seen,
        "the options page": [shown, exports],
        "the command line": [(done.stdout, done.stderr) for done in commands],
        "frames": [packet for packet in packets if packet not in to_the_skill],
        "backups": [archive.read(name) for archive in archives for name in archive.namelist()],
        "the model": [request.raw for request in provider.requests],
        "sites": [
            visit
            for visit in provider.visits
            if not visit.path.startswith(("/find", "/v1", "/api", "/props"))
        ],
    }
    for secret in SECRETS:
        assert [name for name, content in places.items() if secret in str(content)] == []
        assert home.files_holding(secret) == []
    assert [
        path for path in (home.data, *home.data.rglob("*")) if stat.S_IMODE(path.stat().st_mode) & 0o077
    ] == []
