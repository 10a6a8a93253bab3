import json

import pytest

from support.extension import Extension
from support.furnished import furnish
from support.provider import calls, text
from support.skills import entry, skill_script


class Setup:
    """A running host with one model and one script, which has the conversation "c"."""

    def __init__(self, home, provider):
        self.home, self.provider = home, provider
        self.script = furnish(home, provider)
        provider.visits.clear()
        self.browser = Extension(home)
        self.page = self.browser.page
        self.port = self.browser.open(self.script)
        self.port.call("conversation.create", id="c", skills="auto")
        self.page.call("conversation.create", id="c", skills="auto")

    def change_script(self, **fields):
        self.page.call("scripts.change", id=self.script, **fields)

    def use(self, *tool_calls, choices=(), say="Go", port=None, conversation="c"):
        """Run a turn with one round for each tool call, and return whether each call succeeded."""
        self.browser.choices.extend(choices)
        self.provider.will(*map(calls, tool_calls), text("Done."))
        self.reply = (port or self.port).chat(conversation, say)
        assert not self.browser.choices
        return [call["status"] == "completed" for call in self.reply["toolCalls"]]

    def install_skill(self, name, *tags, config="", **scripts):
        """Each script is a Python function that stands in for its JavaScript."""
        self.browser.skill_scripts.update(scripts)
        self.browser.choices.append("once")
        files = [{"name": f"{key}.js", "code": skill_script(key, "", *tags)} for key in scripts]
        self.page.call("skills.install", skillMd=entry(name, config), scripts=files)
        self.browser.titles()

    def saved_answers(self):
        return sorted((a["kind"], a["subject"], a["allowed"]) for a in self.page.call("answers.list"))

    def last_result(self):
        return json.loads(self.reply["toolCalls"][-1]["result"])


@pytest.fixture
def setup(home, provider):
    home.env["CATAGENT_PROMPT_TIMEOUT"] = "20"
    running = Setup(home, provider)
    yield running
    running.browser.process.kill()
    running.browser.process.wait()
