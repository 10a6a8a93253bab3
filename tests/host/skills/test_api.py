"""CAT.agent.skills."""

import pytest

from support.script import error_of
from support.skills import entry, serve, skill_script


def test_records_have_exactly_the_documented_fields(script, untrusted):
    config = "version: 1.10\nconfig:\n  KEY: {secret: true, required: true}\n  N: {title: Count, type: number, default: 3}"
    record = script.install_skill("b", more=config, references={"r.md": "R"}, prompt="  Body  ", go=None)
    times = {"installtime": record["installtime"], "updatetime": record["installtime"]}
    summary = {"name": "b", "description": "About b", "toolNames": ["go"], "referenceNames": ["r.md"]}
    summary |= {"hasConfig": True, "enabled": True, **times}
    schema = {
        "KEY": {"title": "KEY", "type": "text", "secret": True, "required": True},
        "N": {"title": "Count", "type": "number", "default": 3},
    }
    assert record == {**summary, "prompt": "Body", "config": schema}
    assert untrusted.call("skills.list") == [summary]
    assert [untrusted.call("skills.get", name=name) for name in "bB"] == [record, None]
    plain = script.call("skills.install", skillMd=entry("a"))
    assert (plain["hasConfig"], plain["toolNames"], "config" in plain) == (False, [], False)
    assert [script.call("skills.remove", name="b") for _ in range(2)] == [True, False]


def test_an_update_keeps_the_switch_and_settings_and_a_failed_one_changes_nothing(
    script, extension, provider
):
    config = "config:\n  A: {default: x}\n  B: {type: switch, default: false}"
    first = script.install_skill("s", more=config, references={"old.md": ""}, old=None)
    extension.home.run("skill", "config", "s", "B=Yes")
    extension.home.run("skill", "disable", "s")
    second = script.install_skill("s", more=config, go=lambda call, _: call.config)
    assert (second["installtime"], second["enabled"]) == (first["installtime"], False)
    assert (second["toolNames"], second["referenceNames"]) == (["go"], [])
    assert second["updatetime"] > first["updatetime"]

    def with_scripts(**files):
        return {
            "skillMd": entry("s"),
            "scripts": [{"name": f"{name}.js", "code": code} for name, code in files.items()],
        }

    gone, twin = serve(provider, "/gone.js", "", status=404), skill_script("same", "")
    for params, facts in [
        ({"skillMd": "---\nname: s\nconfig: [\n---"}, ["SKILL.cat.md", "Line 4"]),
        (with_scripts(bare="return 1"), ["bare.js", "Line 1"]),
        (with_scripts(a=twin, b=twin), ["b.js", '"same"', "a.js"]),
        (with_scripts(c=skill_script("c", "", f"@require {gone}")), ["c.js", gone]),
        ({}, ["skillMd"]),
    ]:
        message = error_of(script.call, "skills.install", **params)["message"]
        assert all(fact in message for fact in facts), message
    assert script.call("skills.get", name="s") == second
    assert script.run_skill("s", "go") == {"A": "x", "B": True}


def test_a_script_is_found_by_its_name_or_its_file(script):
    script.install_skill("s", go=lambda *_: 1)
    assert [script.run_skill("s", name) for name in ("go", "go_file", "go_file.js")] == [1, 1, 1]
    for skill, name in (("s", "nope"), ("nope", "go")):
        assert error_of(script.run_skill, skill, name)["errorCode"] == "not_found"


def test_only_declared_parameters_are_passed_and_each_has_its_declared_type(script):
    lines = ("n number", "s string [a,b] [required] S", "t boolean", "f boolean", "z string", "bad")
    script.install_skill("s", *(f"@param {line}" for line in lines), go=lambda _, args: args)
    given = {"n": "2.5", "s": 7, "t": "true", "f": "yes", "z": None, "bad": 1, "extra": 1}
    assert script.run_skill("s", "go", **given) == {"n": 2.5, "s": "7", "t": True, "f": False}
    assert '"n" must be a number' in error_of(script.run_skill, "s", "go", n="many")["message"]


def test_a_skill_that_calls_itself_is_stopped(script):
    def go(call, _):
        return call("skills.call", skillName="s", scriptName="go")

    script.install_skill("s", "@grant CAT.agent.skills", go=go)
    error = error_of(script.run_skill, "s", "go")
    assert (error["errorCode"], "8" in error["message"]) == ("invalid_argument", True)


@pytest.mark.parametrize("method", ["opfs.list", "skills.list", "models.describe"])
def test_a_skill_script_gets_only_its_own_grants(script, method):
    script.install_skill(
        "s",
        "@grant CAT.agent.model",
        allowed=lambda call, _: call("model.get", id="")["id"],
        refused=lambda call, _: call(method),
    )
    assert script.run_skill("s", "allowed") == "first"
    assert error_of(script.run_skill, "s", "refused")["errorCode"] == "permission_denied"
