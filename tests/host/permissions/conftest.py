import json

import pytest

from support.provider import calls, text
from support.script import Script
from support.skills import entry, skill_script


class Setup:
    """A running host with the script "test". The script and the user each have the conversation "c"."""

    def __init__(self, extension, provider):
        self.home, self.provider = extension.home, provider
        self.browser = extension
        self.page = extension.page
        script = Script(extension, "test")
        self.script, self.header, self.port = script.id, script.header, script.port
        self.port.call("conversation.create", id="c", skills="auto")
        self.page.call("conversation.create", id="c", skills="auto")
        self.page.call("conversation.clear", id="c")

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
def setup(extension, provider):
    return Setup(extension, provider)


@pytest.fixture
def own_setup(home, provider, start_extension):
    """For tests that restart the host, need a keyring, or change what is not cleaned up between tests."""
    home.add_model("m", provider.url)
    provider.visits.clear()
    return Setup(start_extension(), provider)
