"""The options page, used as a person would."""

import base64
import json
import re
import threading
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support import mcp_server
from support.backups import EXPECTED, scriptcat_backup
from support.browser import asked
from support.home import TINY_MODEL, closed_port_url, eventually, userscript
from support.provider import HANG, Answer, calls, ending, event, failure, json_page, text, use
from support.skills import entry, serve
from support.wires import PNG

expect.set_options(timeout=30_000)


def options(browser, section=""):
    page = browser.open_page(f"options.html#{section}")
    page.on("dialog", lambda dialog: dialog.accept("Renamed"))
    return page


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title, exact=True))


def fill_in(place, **values):
    for name, value in values.items():
        place.locator(f"[name={name}]").fill(value)


def saved_file(page, button):
    with page.expect_download() as download:
        press(page, button)
    return Path(download.value.path())


def test_from_nothing_to_a_streamed_answer(keyring, home, launch, provider):
    home.env["OLLAMA_HOST"] = provider.origin
    browser = launch(None)
    page = browser.first.page
    provider.pages["/v1/models"] = json_page({"data": [{"id": "nomic-embed"}]})
    press(page, "Ollama")
    expect(page.get_by_text("has no chat model")).to_be_visible()
    provider.pages["/v1/models"] = json_page({"data": [{"id": "nomic-embed"}, {"id": "qwen3:8b"}]})
    provider.pages["/api/show"] = failure(404)
    press(page, "Ollama")
    expect(page.get_by_text("ollama/qwen3:8b, has answered")).to_be_visible()
    expect(page.locator(".check[data-ok=true]")).to_have_count(5)

    rest = threading.Event()
    provider.will(
        Answer(
            [
                event({"reasoning_content": "Hm"}),
                event({"content": "**So** far"}),
                rest,
                event({"content": ", so good"}),
                ending(),
            ]
        )
    )
    page.get_by_role("link", name="Chat").click()
    page.get_by_label("Message").fill("Hello")
    page.keyboard.press("Enter")
    expect(page.locator(".message strong")).to_have_text("So")
    rest.set()
    expect(page.locator(".message.assistant p").first).to_have_text("So far, so good")
    expect(page.locator(".message strong")).to_have_count(1)

    provider.will(Answer([HANG]))
    page.get_by_label("Message").fill("More")
    press(page, "Send")
    assert provider.hanging.wait(20)
    press(page, "Stop")
    expect(page.locator(".message .problem")).to_have_text("The call was cancelled.")


@pytest.mark.timeout(600)
def test_one_click_adds_the_embedded_model(home, launch):
    page = launch(None).first.page
    expect(page.get_by_text("No OS keyring is available")).to_be_visible()
    page.get_by_role("button", name="SmolLM2").click()
    expect(page.get_by_text(f"{TINY_MODEL}, has answered")).to_be_visible(timeout=500_000)


def test_models(keyring, start, home, provider):
    browser = start()
    page = options(browser, "models")
    adding = card(page, "Add a model")
    fill_in(adding, url="nonsense", key="typed-secret")
    press(adding, "List its models")
    expect(adding.locator(".field", has=page.locator("[name=url]"))).to_contain_text("must be an http")
    expect(adding.locator("[name=key]")).to_have_value("typed-secret")
    provider.pages["/v1/models"] = json_page({"data": [{"id": "big"}]})
    fill_in(adding, url=provider.url)
    press(adding, "List its models")
    expect(adding.locator("datalist option")).to_have_attribute("value", "big")
    fill_in(adding, model="big", id="m")
    press(adding, "Save")
    expect(adding).to_contain_text("this id already")
    fill_in(adding, id="")
    page.keyboard.press("Enter")

    press(card(page, "big"), "Make default")
    expect(card(page, "big").locator(".badge")).to_be_visible()
    page.get_by_label("Summary model").select_option("m")
    big = card(page, "big")
    big.get_by_text("Edit").click()
    big.get_by_text("More").click()
    big.get_by_label("Ability: vision").select_option("can")
    fill_in(big, price="1/2")
    assert "typed-secret" not in page.content() + big.locator("[name=key]").input_value()
    press(big, "Save")
    expect(big).to_contain_text("tokens · vision")
    press(big, "Test")
    expect(big).to_contain_text("It answered")
    assert provider.requests[-1].headers["authorization"] == "Bearer typed-secret"
    assert [(model["id"], model["summary"]) for model in home.json("model", "list")] == [
        ("big", False),
        ("m", True),
    ]

    # A form that was opened before another change does not undo it.
    big.get_by_text("Edit").click()
    home.run("model", "edit", "big", "--price", "3/4")
    big.get_by_label("Provider").select_option("groq")
    expect(big.locator("[name=url]")).to_have_value("")
    fill_in(big, url=closed_port_url())
    with page.expect_event("dialog") as question:
        press(big, "Save")
    assert "will lose its saved API key" in question.value.message
    expect(big).to_contain_text("key: none")
    assert home.json("model", "list")[0]["prices"] == [{"input": 3, "output": 4}]
    press(big, "Remove")
    expect(big).to_have_count(0)
    assert keyring.secrets() == []


def test_conversations(start, home, provider):
    browser = start()
    hostile = f"<img src={provider.origin}/raw> ![pixel]({provider.origin}/pixel) [run](javascript:alert(1))\n\n|a|\n|-|\n|Привет zebra|"
    provider.will(calls(use("draw"), thinking="Pondering"), text(hostile))
    drawing = f'{{ content: "<b>Drawn</b>", attachments: [{{ data: "{base64.b64encode(PNG).decode()}" }}] }}'
    browser.first.run(f"""await (await create({{ id: "a/b", tools: [tool("draw", () => ({drawing}))] }})).chat("<i>First</i>");
        for (let i = 0; i < 55; i++) await (await create()).chat(`Filler ${{i}}`)""")
    page = options(browser, "conversations")
    listed = page.locator(".listed a")
    expect(listed).to_have_count(50)
    press(page, "More")
    expect(listed).to_have_count(56)
    for query, count in (("role", 0), ("filler 54", 1), ("%", 0), ("ПРИВЕТ first", 1)):
        page.get_by_label("Search conversations").fill(query)
        expect(listed).to_have_count(count)
    listed.get_by_text("Привет").click()

    messages = page.locator(".messages")
    expect(messages.locator("td")).to_have_text("Привет zebra")
    for summary in ("Thinking", "draw (completed)"):
        messages.get_by_text(summary).click()
    for literal in ("<i>First</i>", "Pondering", "<b>Drawn</b>", "<img src="):
        expect(messages).to_contain_text(literal)
    expect(messages.locator("img")).to_have_js_property("naturalWidth", 1)
    assert messages.locator("a").all_inner_texts() == ["Image: pixel"]
    assert not {"/raw", "/pixel"} & {visit.path for visit in provider.visits}

    page.get_by_label("Message").fill("From the user")
    press(page, "Send")
    expect(messages.locator("article")).to_have_count(5)
    press(page, "Rename")
    expect(page.get_by_role("heading", name="Renamed")).to_be_visible()
    assert saved_file(page, "Export Markdown").read_text().startswith("# Renamed\n\n## User\n\n<i>First</i>")
    assert json.loads(saved_file(page, "Export JSON").read_text())["messages"] == browser.first.run(
        'return (await get("a/b")).getMessages()'
    )
    press(page, "Delete")
    expect(page.get_by_role("heading", name="New conversation")).to_be_visible()
    assert browser.first.run('return [await get("a/b"), await CAT.agent.opfs.list("uploads")]') == [None, []]
    assert [file.name for file in home.data.glob("*.*") if b"zebra" in file.read_bytes()] == []


def test_scripts_with_their_values_files_permissions_and_usage(start, home, provider):
    browser = start(more=["@grant GM_getValue", "@description Drives tests"])
    tab = browser.first
    tab.run('await CAT.agent.opfs.write("notes/a.txt", "Mine"); await (await create()).chat("hi")')
    elsewhere = provider.origin.replace("127.0.0.1", "localhost")
    asked(browser, f'GM.xmlHttpRequest({{ url: "{elsewhere}" }})', "Always allow")
    page = options(browser, "permissions")
    expect(page.locator("table")).to_contain_text("mainmay send requests, with your cookies, to localhost")
    page.get_by_role("link", name="Usage").click()
    expect(page.locator("tr").last).to_have_text("main105price unknown")
    page.get_by_label("Grouping").select_option("model")
    expect(page.locator("tr").last).to_have_text("m105price unknown")
    assert page.locator(".chart > div > div").last.bounding_box()["height"] > 100

    page.get_by_role("link", name="Scripts").click()
    card(page, "other").get_by_role("switch").click()
    card(page, "main").get_by_role("link", name="Details").click()
    fill_in(page, budget="lots", key="k", value="{bad")
    for button, complaint in (("Save the settings", "whole number"), ("Set the value", "not JSON")):
        press(page, button)
        expect(page.locator(".field").get_by_text(complaint)).to_be_visible()
    fill_in(page, budget="1,000")
    page.get_by_label("Use the common workspace").check()
    assert saved_file(page, "Save").read_text() == "Mine"
    press(page, "Save the settings")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert [(s["budget"], s["enabled"]) for s in home.json("script", "list")] == [
        (1000, True),
        (5_000_000, False),
    ]
    assert tab.run(
        'await CAT.agent.opfs.write("shared.txt", ""); await upload("own.txt", ""); return (await CAT.agent.opfs.list()).map((e) => e.name)'
    ) == ["shared.txt", "uploads"]
    assert [file.name for file in (home.data / "catagent-files" / "common").iterdir()] == ["shared.txt"]
    fill_in(page, value='["é"]')
    press(page, "Set the value")
    eventually(lambda: tab.run('return GM_getValue("k")') == ["é"])
    expect(page.locator("td code")).to_be_visible()
    press(page, "Revoke")
    expect(page.get_by_text("No answers are remembered")).to_be_visible()

    fill_in(page, code="no header")
    press(page, "Save the source")
    expect(page.get_by_text("has no header")).to_be_visible()
    fill_in(page, code=userscript("main", "document.title = 'Edited'"))
    press(page, "Save the source")
    tab.reload_until("document.title === 'Edited'")

    page.get_by_role("link", name="Scripts").click()
    fill_in(page, url=serve(provider, "/n.user.js", userscript("New", more=["@version 1"])))
    press(page, "Install")
    browser.answer("Install")
    serve(provider, "/n.user.js", userscript("New", more=["@version 2"]))
    press(card(page, "New"), "Update")
    expect(card(page, "New")).to_contain_text("Version 2")
    press(card(page, "New"), "Remove")
    expect(card(page, "New")).to_have_count(0)


def test_skills_and_tasks(keyring, start, home, provider, tmp_path):
    browser = start()
    page = options(browser, "skills")
    config = "config: {KEY: {secret: true}, N: {type: number}, U: {type: select, values: [m, ft]}, B: {type: switch}}"
    fill_in(page, url=serve(provider, "/SKILL.cat.md", entry("web", f"version: 1\n{config}")))
    press(page, "Install from the address")
    browser.answer("Install")
    skill = card(page, "web")
    skill.get_by_text("Settings").click()
    fill_in(skill, KEY="form-secret", N="many")
    skill.locator("[name=U]").select_option("ft")
    skill.locator("[name=B]").check()
    press(skill, "Save the settings")
    expect(skill.locator("[name=N]")).to_have_attribute("aria-invalid", "true")
    fill_in(skill, N="2")
    press(skill, "Save the settings")
    expect(skill.locator("[name=KEY]")).to_have_value("")
    assert (home.json("skill", "config", "web"), keyring.secrets()) == (
        {"KEY": "(secret)", "N": 2, "U": "ft", "B": True},
        ["form-secret"],
    )
    skill.get_by_role("switch").click()
    serve(provider, "/SKILL.cat.md", entry("web", f"version: 2\n{config}"))
    press(skill, "Check for an update")
    press(skill, "Update to 2")
    expect(skill).to_contain_text("Version 2")
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("s/SKILL.md", entry("zipped"))
    page.get_by_label("Or a file").set_input_files(tmp_path / "s.zip")
    press(page, "Install the file")
    browser.answer("Install")
    expect(card(page, "zipped")).to_be_visible()
    assert [(each["name"], each["enabled"]) for each in home.json("skill", "list")] == [
        ("web", False),
        ("zipped", True),
    ]

    page.get_by_role("link", name="Tasks").click()
    fill_in(page, crontab="0 25 * * *", prompt="Report", name="Daily")
    press(page, "Save the task")
    expect(page.locator(".field").get_by_text("Bad hour")).to_be_visible()
    fill_in(page, crontab="0 0 1 1 *")
    press(page, "Save the task")
    press(card(page, "Daily"), "Run now")
    eventually(lambda: home.json("task", "list")[0].get("lastRunStatus"))
    page.get_by_text("History").click()
    page.get_by_role("link", name="Conversation", exact=True).click()
    expect(page.locator(".messages")).to_contain_text("Reportok")


def test_mcp_servers_and_signing_in(keyring, start, home, provider):
    browser = start("--trust")
    page = options(browser, "servers")
    program, *arguments = mcp_server.COMMAND
    fill_in(
        page,
        text=json.dumps(
            {
                "mcpServers": {
                    "local": {"command": program, "args": arguments},
                    "dead": {"url": closed_port_url()},
                }
            }
        ),
    )
    press(page, "Add them")
    expect(card(page, "dead").locator(".problem")).to_contain_text("The server failed")
    local = card(page, "local")
    local.get_by_text("Tools: 6").click()
    local.get_by_label("hang").select_option("off")
    press(local, "Test")
    expect(local).to_contain_text("Resources: note. Prompts: greeting.")

    with mcp_server.running("access-secret") as server:
        fill_in(card(page, "Add a server"), name="web", where=server.url)
        press(page, "Save the server")
        expect(card(page, "web")).to_contain_text("wants a sign-in")
        press(card(page, "web"), "Sign in")
        expect(card(page, "web")).to_contain_text("Tools: 6")
        server.token = "renewed-secret"
        provider.will(calls(use("mcp_web_add", a=2, b=3), use("mcp_local_crash")))
        assert browser.first.run('return (await create()).chat("Go")')["toolCalls"][0]["result"] == "5"
    assert (server.grants, "mcp_local_hang" in provider.requests[0].tools) == (
        ["authorization_code", "refresh_token"],
        False,
    )
    assert ("renewed-secret" in "".join(keyring.secrets()), home.files_holding("renewed-secret")) == (
        True,
        [],
    )
    local.get_by_text("Its error output").click()
    expect(local).to_contain_text("Dying with")
    press(card(page, "web"), "Remove")
    expect(card(page, "web")).to_have_count(0)
    assert keyring.secrets() == []
    page.get_by_label("Engine", exact=True).select_option("baidu")
    press(page, "Save the engine")
    eventually(lambda: home.run("search").stdout == "baidu\n")


def test_backups_and_a_host_that_is_down(home, launch, provider, tmp_path):
    browser = launch()
    page = options(browser, "backup")
    (tmp_path / "bad.zip").write_text("No")
    for file in (tmp_path / "bad.zip", scriptcat_backup(tmp_path / "b.zip", provider.url)):
        page.get_by_label("A backup of").set_input_files(file)
        press(page, "Preview the import")
        expect(page.get_by_text("damaged" if file.stem == "bad" else 'Script "A/é"')).to_be_visible()
    assert home.json("script", "list") == []
    press(page, "Import these")
    expect(page.get_by_text("Imported 8 of 8")).to_be_visible()
    browser.first.reload_until("document.title !== 'Test'")
    assert json.loads(browser.first.page.title()) == EXPECTED
    assert zipfile.ZipFile(saved_file(page, "Save a backup")).namelist() == ["catagent.db"]

    launcher = home.data / "catagent-host"
    hidden = launcher.rename(tmp_path / "hidden")
    browser.kill_host()
    expect(page.get_by_role("alert").first).to_contain_text("not installed")
    page.get_by_role("link", name="Scripts").click()
    expect(page.locator("main")).to_contain_text("not installed")
    hidden.rename(launcher)
    expect(card(page, "A/é")).to_be_visible()
    expect(page.get_by_text("not installed")).to_have_count(0)


def test_every_section_fits_a_narrow_window_and_names_its_controls(shared_browser):
    page = options(shared_browser)
    page.set_viewport_size({"width": 360, "height": 700})
    unnamed = """[...document.querySelectorAll("input, select, textarea")].filter((c) => !c.labels.length && !c.ariaLabel).length"""
    for link in page.locator("nav a").all():
        link.focus()
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text(link.inner_text())
        assert page.evaluate(f"[document.querySelector('main').scrollWidth <= innerWidth, {unnamed}]") == [
            True,
            0,
        ]
    page.close()


def test_every_form_explains_empty_and_wrong_values_in_plain_words(keyring, start, home):
    page = options(start())
    script = home.json("script", "list")[0]["id"]
    jargon = re.compile(
        r"`|\s--[a-z]|Expected |Invalid argument| - at |Input should|Expecting |0x[0-9a-f]{6}"
    )
    sections = (
        "models",
        "scripts",
        "scripts/new",
        f"scripts/{script}",
        "skills",
        "servers",
        "tasks",
        "usage",
        "backup",
    )
    for section in sections:
        page.goto(f"{page.url.partition('#')[0]}#{section}")
        page.reload()
        expect(page.locator("form").first).to_be_visible()
        # The wrong values come first, because an empty form may be valid, and saving can redraw it.
        for wrong in ('{ é"' + "9" * 600, ""):
            for form in page.locator("form").all():
                form.evaluate("(form) => form.querySelector('details')?.setAttribute('open', '')")
                for field in form.locator("input[type=text], input[type=password], textarea").all():
                    field.fill(wrong)
                form.locator("[type=submit]").click()
                expect(page.locator("[aria-busy]")).to_have_count(0)
                assert not jargon.search(page.locator("main").inner_text()), section
