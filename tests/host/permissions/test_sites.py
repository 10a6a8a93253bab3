"""The questions before a request goes to a site."""

import time

import pytest

from support.extension import LEAVE_OPEN
from support.home import linux_only
from support.host import CallError
from support.provider import calls, use
from support.script import Script, error_of
from support.skills import serve

DENIED = "permission_denied"


def fetch_twice(call, args):
    call("web.fetch", url=args["url"])
    return call("web.fetch", url=args["url"])["status"]


@pytest.fixture(autouse=True)
def _skill(script):
    tags = "@param url string", "@grant GM_xmlhttpRequest"
    script.install_skill(
        "s", *tags, fetch=fetch_twice, request=lambda call, args: call("web.request", **args)["status"]
    )


def visit(script, url, *choices, how="fetch"):
    """Press these buttons in turn. Returns the HTTP status or the error code, and the windows' titles."""
    with script.extension.pressing(*choices) as dialogs:
        try:
            outcome = script.run_skill("s", how, url=url)
        except CallError as error:
            outcome = error.code
    return outcome, "\n".join(dialog["title"] for dialog in dialogs)


def test_site_consent_is_for_one_owner_origin_and_level_and_can_be_revoked(untrusted, extension, provider):
    url, elsewhere = f"{provider.origin}/a", provider.origin.replace("127.0.0.1", "localhost")
    extension.cookies[provider.origin] = "session=1"
    outcome, said = visit(untrusted, url, "no")
    assert (outcome, provider.visits) == (DENIED, [])
    assert f"send requests, without your cookies, to {provider.origin}" in said
    assert visit(untrusted, url, "once")[0] == 200
    assert visit(untrusted, url, "always")[0] == 200
    assert visit(untrusted, url)[0] == 200

    third = Script(extension, "third")
    assert (visit(third, url, "never")[0], visit(third, url)[0]) == (DENIED, DENIED)
    assert "act as you" in visit(untrusted, url, "never", how="request")[1]
    assert visit(untrusted, url)[0] == 200

    outcome, said = visit(
        untrusted, serve(provider, "/away", "", status=302, location=f"{elsewhere}/there"), "no"
    )
    assert (outcome, elsewhere in said) == (DENIED, True)
    assert len(extension.home.json("permission", "list")) == 3
    extension.home.run("permission", "revoke", "other", provider.origin, "--denied")
    assert visit(untrusted, url, "once", how="request")[0] == 200


def test_always_allow_also_answers_the_same_question_of_another_call(untrusted, extension, provider):
    provider.will(*[calls(use("web_fetch", url=provider.origin))] * 2)
    with extension.pressing(LEAVE_OPEN):
        turns = [untrusted.create().start("Go") for _ in range(2)]
        extension.wait_until(lambda: len(provider.requests) == 2)
        extension.press("always")
        assert [turn.finish()["toolCalls"][0]["status"] for turn in turns] == ["completed"] * 2


@linux_only
def test_a_name_that_leads_to_a_private_address_is_asked_about_even_if_all_sites_are_allowed(
    untrusted, provider
):
    # The system reads each of these names as 127.0.0.1 without asking a name server.
    names = [provider.origin.replace("127.0.0.1", host) for host in ("0x7f.1", "0x7f000001")]
    first, second = (
        serve(provider, f"/{i}", "", status=302, location=f"{name}/inside") for i, name in enumerate(names)
    )
    outcome, said = visit(untrusted, first, "always", "wider", "no")
    assert (outcome, "0x7f.1, which leads to your computer" in said) == (DENIED, True)
    assert visit(untrusted, second, "no")[0] == DENIED
    assert "/inside" not in [request.path for request in provider.visits]
    assert visit(untrusted, first, "once")[0] == 200


def test_a_skill_that_a_model_runs_asks_too_and_its_timeout_pauses_meanwhile(
    script, untrusted, extension, provider
):
    script.install_skill(
        "t", "@timeout 1", go=lambda call, _: call("web.fetch", url=provider.origin)["status"]
    )
    provider.will(calls(use("load_skill", skill_name="t"), use("go")))
    extension.choices.append(lambda: time.sleep(1.2) or "once")
    assert untrusted.create(skills="auto").chat("Go")["toolCalls"][1]["result"] == "200"


def test_a_question_that_is_not_answered_in_time_denies_the_request(provider, start_extension):
    extension = start_extension(CATAGENT_PROMPT_TIMEOUT="0.1")
    script = Script(extension, "main", grants=["GM_xmlhttpRequest"], more=["@connect *"])
    with extension.pressing(LEAVE_OPEN):
        assert error_of(script.call, "web.request", url=provider.origin)["errorCode"] == DENIED
    extension.wait_until(lambda: not extension.open_dialogs)
    assert provider.visits == []
