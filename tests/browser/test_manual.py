"""Every example in the README and in docs/ runs."""

import re
import shlex

import click
import pytest

from catagent.cli.main import main
from support.browser import add_driver
from support.home import ALL_GRANTS, ROOT
from support.provider import json_page, text
from support.skills import write_folder

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language, pages=PAGES):
    found = (
        re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S) for page in pages
    )
    return [block for each in found for block in each]


def test_the_scripts_run_as_they_stand(home, launch, provider):
    (whole,) = [code for code in blocks("js") if "==UserScript==" in code]
    ((skill,), (skill_script,)) = (
        blocks(kind, [ROOT / "docs/writing-skills.md"]) for kind in ("markdown", "js")
    )
    home.add_model("m", provider.url, "--can", "vision")
    home.add_script("first", whole.replace("https://example.com/", "http://127.0.0.1/"))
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
    for code in blocks("js"):
        if code not in (whole, skill_script):
            assert tab.run(f"{code}\nreturn 'ran'") == "ran"


@pytest.mark.parametrize(
    "line", [line for block in blocks("sh") for line in block.splitlines() if line.startswith("catagent ")]
)
def test_a_command_has_the_options_that_its_example_gives_it(line, tmp_path, monkeypatch):
    """Most name a provider or a site, so they are only parsed. The commands' own tests run them."""
    monkeypatch.chdir(tmp_path)
    words = shlex.split(line.partition(" > ")[0], comments=True)[1:]
    for name in words:
        if name.endswith((".zip", ".jpg")):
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
