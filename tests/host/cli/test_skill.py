import sqlite3

from support.skills import entry, serve, skill_script, write_folder

CONFIG = (
    "config:\n  KEY: {secret: true}\n  N: {type: number, default: 1}\n  U: {type: select, values: [m, ft]}"
)


def publish(provider, version, *tags):
    serve(provider, "/s/scripts/a%20b.js", skill_script("a", "", *tags))
    serve(provider, "/s/references/r.md", "R")
    return serve(
        provider, "/s/SKILL.cat.md", entry("s", f"version: {version}\nscripts: [a b.js]\nreferences: r.md")
    )


def test_a_skill_from_a_url_is_updated_by_version(home, provider):
    def installed():
        return [(s["version"], s["scripts"], s["references"]) for s in home.json("skill", "list")]

    home.run("skill", "add", publish(provider, "1.9"))
    assert "up to date" in home.run("skill", "update").stdout
    publish(provider, "1.10")
    assert "1.10 is available" in home.run("skill", "update", "--check").stdout
    del provider.pages["/s/scripts/a%20b.js"]
    assert "a b.js" in home.run("skill", "update", ok=False).stderr
    assert installed() == [("1.9", ["a"], ["r.md"])]
    publish(provider, "1.10")
    home.run("skill", "update", "s")
    publish(provider, "2", "@grant GM_xmlhttpRequest")
    assert "was not updated" in home.run("skill", "update").stdout
    assert installed() == [("1.10", ["a"], ["r.md"])]
    home.run("skill", "remove", "s")
    assert "not found" in home.run("skill", "remove", "s", ok=False).stderr


def test_listed_files_cannot_point_outside_the_skill_folder(home, provider):
    for name in ("../a.js", "/a.js", f"{provider.origin}/a.js"):
        url = serve(provider, "/s/SKILL.cat.md", entry("s", f"scripts: ['{name}']"))
        assert "must list a plain file name" in home.run("skill", "add", url, ok=False).stderr
    assert {visit.path for visit in provider.visits} == {"/s/SKILL.cat.md"}


def test_secret_settings_live_only_in_the_keyring(home, keyring, tmp_path):
    folder = write_folder(tmp_path / "s", {"SKILL.md": entry("s", CONFIG)})
    home.run("skill", "add", folder)
    assert "--secret KEY" in home.run("skill", "config", "s", "KEY=x", ok=False).stderr
    for secret in ("first-secret", "second-secret"):
        home.run("skill", "config", "s", "--secret", "KEY", stdin=f"{secret}\r\n")
    assert "one of: m, ft" in home.run("skill", "config", "s", "N=2", "U=km", ok=False).stderr
    assert home.json("skill", "config", "s", "U= FT") == {"KEY": "(secret)", "N": 1, "U": "ft"}
    assert (keyring.secrets(), home.files_holding("second-secret")) == (["second-secret"], [])

    write_folder(folder, {"SKILL.md": entry("s", "config: {KEY: {}, U: {secret: true}}")})
    home.run("skill", "add", folder)
    assert home.json("skill", "config", "s") == {"KEY": "(secret)", "U": "(secret)"}
    home.run("skill", "remove", "s")
    assert keyring.secrets() == []


def test_without_a_keyring_a_secret_is_not_saved(home, tmp_path):
    home.run("skill", "add", write_folder(tmp_path / "s", {"SKILL.md": entry("s", CONFIG)}))
    assert "keyring" in home.run("skill", "config", "s", "N=2", "--secret", "KEY", stdin="x", ok=False).stderr
    assert home.json("skill", "config", "s") == {"KEY": None, "N": 1, "U": None}


def test_listing_skills_to_the_user_or_a_model_reads_none_of_their_files(home, provider, tmp_path):
    home.add_model("m", provider.url)
    home.run("skill", "add", write_folder(tmp_path / "s", {"SKILL.md": entry("s")}))
    with sqlite3.connect(home.data / "catagent.db") as database:
        database.execute("DROP TABLE skill_files")
    assert len(home.json("skill", "list")) == 1
    home.run("chat", "--skill", "auto", "Hello")
    assert b"About s" in provider.requests[0].raw
