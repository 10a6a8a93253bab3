"""Every example in the README and in docs/ runs."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

import click
import pytest
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

from catagent.cli.main import main
from support.browser import add_driver
from support.home import ALL_GRANTS, ROOT, eventually
from support.provider import calls, json_page, text, use
from support.skills import serve, write_folder

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WAIT_MS = 30_000
SHOP = """<!doctype html><title>Honey shop</title>
<ul><li>Clover honey, 6.50<li>Heather honey, 9.00 (back in stock)</ul>
<p lang="fr">Livraison gratuite le samedi.</p>
<form>
  <label>Full name <input name="name"></label>
  <label>Email address <input name="email" type="email"></label>
  <label>Password <input name="password" type="password"></label>
</form>"""


def blocks(language, pages=PAGES):
    found = (
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S) for page in pages
    )
    return [block for each in found for block in each]


def userscripts(page):
    return [code for code in blocks("js", [ROOT / page]) if "==UserScript==" in code]


def install_at(home, name, code, path):
    """Install a script of the manual, with its @match changed to a path on the test's server."""
    home.add_script(name, re.sub(r"(@match +)\S+", rf"\1http://127.0.0.1{path}", code))


def test_the_readme_and_the_reference_pages_run_as_they_stand(home, launch, provider):
    (first,) = userscripts("README.md")
    ((skill,), (skill_script,)) = (
        blocks(kind, [ROOT / "docs/writing-skills.md"]) for kind in ("markdown", "js")
    )
    home.add_model("m", provider.url, "--can", "vision")
    install_at(home, "first", first, "/*")
    home.run(
        "skill",
        "add",
        write_folder(home.folder / "skill", {"SKILL.cat.md": skill, "scripts/greet.js": skill_script}),
    )
    add_driver(home, grants=[*ALL_GRANTS, "GM_xmlhttpRequest"])
    provider.otherwise, provider.pages["/data.json"] = text('{"stars": 5}'), json_page({})
    tab = launch().first
    tab.page.get_by_text('{"stars": 5}').wait_for()
    assert tab.run('return skills.call("greeter", "greet", { name: "Ada" })') == "Hello, Ada!"
    covered = [first, skill_script, *userscripts("docs/tutorial.md"), *userscripts("docs/recipes.md")]
    for code in blocks("js"):
        if code not in covered:
            assert "==UserScript==" not in code, "A whole script needs a test of what it does"
            assert tab.run(f"{code}\nreturn 'ran'") == "ran"


def test_the_tutorial_and_the_recipes_do_what_they_say(home, launch, provider):
    """They share one browser, because starting it takes longer than all the rest."""
    home.add_model("m", provider.url)
    for number, code in enumerate(userscripts("docs/tutorial.md")):
        install_at(home, f"step{number}", code, f"/step{number}")
        serve(provider, f"/step{number}", (ROOT / "examples/sample.html").read_bytes(), "text/html")
    for number, code in enumerate(userscripts("docs/recipes.md")):
        install_at(home, f"recipe{number}", code, "/shop")
    browser = launch()
    follow_the_tutorial(browser, provider)
    use_the_recipes(browser, provider)


def follow_the_tutorial(browser, provider):
    page = browser.first.page
    answer = page.locator("article + blockquote")

    provider.will(text("Bees dance."))
    page.goto(f"{provider.origin}/step0")
    expect(answer).to_have_text("Bees dance.", timeout=WAIT_MS)
    assert "dances on the comb" in provider.requests[-1].said[0][1]

    provider.will(calls(use("highlight", number=3), use("highlight", number=2)), text("By ", "dancing."))
    page.goto(f"{provider.origin}/step1")
    expect(answer).to_have_text("By dancing.", timeout=WAIT_MS)
    expect(page.locator("article p[style*=background]")).to_contain_text("The better the food")
    failed, highlighted = (content for role, content in provider.requests[-1].said if role == "tool")
    assert "There is no paragraph 3." in failed
    assert highlighted == "Highlighted."

    provider.will(calls(use("web_fetch", url=f"{provider.origin}/step2")), text("A title."))
    page.goto(f"{provider.origin}/step2")
    assert provider.origin in browser.answer("Always allow")
    expect(answer).to_have_text("A title.", timeout=WAIT_MS)
    assert provider.requests[-1].tools == ["web_fetch"]
    assert "dances on the comb" in provider.requests[-1].said[-1][1]


def use_the_recipes(browser, provider):
    """The provider gives the answers that the page shows."""
    shown = [block.strip() for block in blocks("text", [ROOT / "docs/recipes.md"])]
    summary, products, translation, digest, filled = shown
    page, worker = browser.first.page, browser.worker()
    page.on("dialog", lambda dialog: dialog.accept("Write to Ada Lovelace at ada@example.com"))
    page.goto(serve(provider, "/shop", SHOP, "text/html"))

    def choose(command):
        """A debugger cannot drive the real popup, so this opens it as a tab in the background."""
        page.bring_to_front()
        with browser.context.expect_page() as opened:
            worker.evaluate("chrome.tabs.create({ url: '/pages/popup.html', active: false })")
        with suppress(PlaywrightError):  # The popup may close before the click returns.
            opened.value.get_by_role("button", name=command).click()

    provider.will(text(summary))
    choose("Summarise this page")
    expect(page.locator("dialog")).to_have_text(summary, timeout=WAIT_MS)
    assert "Heather honey" in provider.requests[-1].said[0][1]
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0, timeout=WAIT_MS)

    provider.will(text(f'{{"products": {products}}}'))
    choose("Save the products")
    (file,) = eventually(lambda: worker.evaluate("chrome.downloads.search({ state: 'complete' })"))
    assert Path(file["filename"]).read_text() == products

    provider.will(text(translation))
    page.locator("p[lang=fr]").select_text()
    choose("Translate the selection")
    expect(page.locator("p[lang=fr]")).to_have_text(translation, timeout=WAIT_MS)
    assert provider.requests[-1].said == [("user", "Livraison gratuite le samedi.")]

    name, address = filled.splitlines()
    wanted = {"name": name, "email": address, "password": "guessed"}
    provider.will(
        calls(*(use("fill", field=key, value=value) for key, value in wanted.items())), text("Done")
    )
    before = len(provider.requests)
    choose("Fill in the form")
    eventually(lambda: page.wait_for_timeout(10) or len(provider.requests) == before + 2)
    assert [field.input_value() for field in page.locator("input").all()] == [name, address, ""]
    assert "email: Email address" in provider.requests[-1].said[0][1]

    provider.will(calls(use("web_fetch", url=page.url)), text(digest))
    choose("Send me a digest every day")
    browser.answer("Always allow")
    eventually(lambda: worker.evaluate("chrome.notifications.getAll()"))
    assert "Heather honey" in provider.requests[-1].said[-1][1]
    (task,) = browser.home.json("task", "list")
    assert (task["crontab"], task["enabled"], task["lastRunStatus"]) == ("0 8 * * *", True, "success")


@pytest.mark.parametrize(
    "line", [line for block in blocks("sh") for line in block.splitlines() if line.startswith("catagent ")]
)
def test_a_command_has_the_options_that_its_example_gives_it(line, tmp_path, monkeypatch):
    """Most name a provider or a site, so they are only parsed. The commands' own tests run them."""
    monkeypatch.chdir(tmp_path)
    words = shlex.split(line.partition(" > ")[0], comments=True)[1:]
    for name in words:
        if name.endswith((".zip", ".jpg", ".json")):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
    command, context = main, None
    while isinstance(command, click.Group):
        context = click.Context(command, context)
        _, command, words = command.resolve_command(context, words)
    with command.make_context(command.name, words, context) as parsed:
        assert parsed.args == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
