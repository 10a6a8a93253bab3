"""Editors, forms and install screens that were opened before something else changed."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from catagent.api.options import scripts, skills
from catagent.app import App
from catagent.errors import HostError
from catagent.storage.values import ValueScope
from support import fuzz
from support.home import userscript
from support.skills import entry, serve, skill_script


class User:
    """Stands in for the options page, and for the person who answers install screens."""

    def __init__(self, folder, runner):
        self.app = App(folder)
        self.app.browser.peer = self
        self.run = runner.run
        self.screens = []
        self.choice = "install"
        self.meanwhile = None
        """Runs while the next screen is open."""

    async def ask(self, method, params, *, scope=None):
        self.screens.append(repr(params["dialog"]))
        work, self.meanwhile = self.meanwhile, None
        if work:
            await work()
        return json.dumps(self.choice)

    def start(self, method, params):
        return method(SimpleNamespace(app=self.app), params)

    def call(self, method, params):
        return self.run(self.start(method, params))

    def write(self, name, body=""):
        return self.call(scripts.save, scripts.SaveScriptParams("", userscript(name, body)))


@pytest.fixture
def user(tmp_path):
    with asyncio.Runner() as runner:
        yield (user := User(tmp_path, runner))
        runner.run(user.app.close())


def test_each_written_script_has_its_own_identity(user):
    first = user.write("My script", "one()").id
    user.app.scripts.change(first, trusted=True)
    user.call(scripts.save, scripts.SaveScriptParams(first, userscript("Renamed", "one()")))
    second, third = (user.write("My script").id for _ in range(2))
    user.app.scripts.remove(third)
    assert len({first, second, third, user.write("My script").id}) == 4
    assert ("one()" in user.app.scripts.code(first), user.app.scripts.get(second).trusted) == (True, False)


def test_a_stale_editor_or_value_form_overwrites_nothing(user):
    opened = user.write("a")
    script, space = opened.id, ValueScope(opened.id)
    stale = scripts.SaveScriptParams(script, userscript("a", "stale()"), opened.revision)
    user.call(scripts.save, scripts.SaveScriptParams(script, userscript("a", "newer()"), opened.revision))
    with pytest.raises(HostError, match="changed somewhere else"):
        user.call(scripts.save, stale)
    assert "newer()" in user.app.scripts.code(script)

    user.app.values.put(space, "k", "2")
    for value, was in (("3", "1"), ("3", None), (None, "1")):
        with pytest.raises(HostError, match="changed in the meantime"):
            user.call(scripts.put_value, scripts.PutValueParams(script, "k", value, was))
    user.app.scripts.remove(script)
    for method, params in (
        (scripts.save, stale),
        (scripts.put_value, scripts.PutValueParams(script, "n", "1")),
    ):
        with pytest.raises(HostError, match="not found"):
            user.call(method, params)
    assert (user.app.scripts.all(), user.app.values.all(space)) == ([], {"k": "2"})


@pytest.mark.parametrize("screen", ["update", "link"])
@pytest.mark.parametrize("change", ["edit", "remove"])
def test_a_script_that_changed_while_the_install_screen_was_open_is_not_overwritten(
    user, provider, screen, change
):
    link = scripts.AddScriptParams(url=serve(provider, "/a.user.js", userscript("a", more=["@version 1"])))
    user.call(scripts.add, link)
    script = user.app.scripts.all()[0].id
    serve(provider, "/a.user.js", userscript("a", more=["@version 2", "@grant GM_log"]))
    mine = userscript("a", "mine()") if change == "edit" else ""
    user.meanwhile = lambda: user.start(
        scripts.save if mine else scripts.remove, scripts.SaveScriptParams(script, mine)
    )
    with pytest.raises(HostError, match=r"changed somewhere else|not found"):
        user.call(*((scripts.add, link) if screen == "link" else (scripts.update, scripts.IdParams(script))))
    assert user.app.scripts.code(script) == mine


def package(version, *, whole=True):
    more = f"version: {version}\n" + ("config:\n  N: {type: number}" if whole else "")
    files = {"scripts/a.js": skill_script("a", "return 1"), "references/r.md": "Text"} if whole else {}
    return fuzz.zipped({"SKILL.cat.md": entry("s", more), **files})


def test_replacing_a_skill_first_shows_what_would_be_lost(user, provider):
    url = serve(provider, "/s.zip", package(1))
    user.call(skills.add, skills.AddSkillParams(url))
    user.call(skills.configure, skills.ConfigureSkillParams("s", {"N": 1}))
    for listing in ("scripts: [a.js]", "references: r.md"):
        with pytest.raises(HostError, match="lists other files"):
            user.call(skills.add, skills.AddSkillParams(data=entry("s", listing).encode()))

    user.choice = "no"
    serve(provider, "/s.zip", package(2, whole=False))
    user.call(skills.update, skills.UpdateSkillParams("s", install=True))
    user.call(skills.add, skills.AddSkillParams(data=entry("s").encode()))
    for screen in user.screens[-2:]:
        assert all(loss in screen for loss in ("The script a", "The reference r.md", "Your setting N"))
    assert (f"Updates from {url}" in user.screens[-1], user.app.skills.get("s").version) == (True, "1")

    serve(provider, "/s.zip", package(3))
    user.call(skills.update, skills.UpdateSkillParams("s", install=True))
    assert (len(user.screens), user.app.skills.get("s").version) == (3, "3")


def test_a_skill_that_changed_while_the_install_screen_was_open_is_not_overwritten(user):
    user.meanwhile = lambda: user.start(skills.add, skills.AddSkillParams(data=package(2)))
    with pytest.raises(HostError, match="changed in the meantime"):
        user.call(skills.add, skills.AddSkillParams(data=package(1)))
    assert user.app.skills.get("s").version == "2"
    user.meanwhile = lambda: user.start(skills.remove, skills.NameParams("s"))
    with pytest.raises(HostError, match="removed in the meantime"):
        user.call(skills.add, skills.AddSkillParams(data=package(3)))
    assert user.app.skills.all() == {}
