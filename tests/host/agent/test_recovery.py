"""A refused request is changed and sent again, and later turns do not pay for the same refusal."""

import hashlib
import json
from base64 import b64encode
from copy import deepcopy

import pytest

from catagent.agent.tokens import text_tokens
from catagent.providers.price_list import published_facts
from catagent.providers.profile import Profile
from catagent.storage.models import Model
from catagent.types.messages import Usage
from support import wires
from support.provider import calls, failure, text, use
from support.script import error_of, joined, tool
from support.wires import ANSWERS, SIGNATURE, check_request, events, wire_of

PNG = b64encode(wires.PNG).decode()
NUMBERS = "".join(f"{n * 7919 % 1000}.{n % 97},{n}\n" for n in range(650))


def refuse(provider, why, answer=lambda request: ANSWERS[wire_of(request)]("ok")):
    """The provider refuses every request for which `why` gives a message. Returns the list of refusals."""
    refusals = []

    def respond(request):
        if message := why(request):
            refusals.append(message)
            return failure(400, message)
        return answer(request)

    provider.otherwise = respond
    return refusals


def test_a_refused_field_is_remembered_across_restarts_until_the_model_is_edited(home, provider):
    def why(request):
        if "stream_options" in request.body:
            return "stream_options: Extra inputs are not permitted"
        return "max_tokens" in request.body and "Unknown field max_tokens. Use max_completion_tokens."

    home.add_model("m", provider.url, "--max-tokens", "500")
    refusals = refuse(provider, why)
    for _ in range(2):
        assert home.json("chat", "hi")["content"] == "ok"
    assert (len(refusals), provider.requests[-1].body["max_completion_tokens"]) == (2, 500)
    home.run("model", "edit", "m", "--price", "1/2")
    home.run("chat", "hi")
    assert len(refusals) == 4


def test_a_change_that_did_not_help_is_not_remembered(script, provider):
    refusals = refuse(provider, lambda _: "tools.0: invalid schema")
    assert "invalid schema" in error_of(script.create().chat, "hi")["message"]
    assert len(refusals) == 9
    provider.otherwise = text("ok")
    assert "warning" not in script.create().chat("hi")
    assert provider.requests[-1].body["tools"] == provider.requests[0].body["tools"]


def test_a_temperature_that_is_out_of_range_does_not_rule_out_others(script, provider):
    refusals = refuse(provider, lambda r: r.body.get("temperature", 0) > 1 and "temperature: range: 0..1")
    replies = [script.create().chat("hi", temperature=value) for value in (1.5, 1.5, 0.5)]
    assert (["warning" in reply for reply in replies], len(refusals)) == ([True, True, False], 1)
    assert provider.requests[-1].body["temperature"] == 0.5


@pytest.mark.parametrize(
    ("wire", "refused", "sent", "warns"),
    [
        ("openai", ['"none"'], '"reasoning_effort":"minimal"', True),
        ("openai-responses", ['"none"', '"minimal"'], '"effort":"low"', True),
        ("anthropic", ['"disabled"'], '"type":"between_tools"', False),
        ("anthropic", ['"disabled"', '"between_tools"', '"enabled"'], '"effort":"low"', True),
        ("gemini", ['"MINIMAL"'], '"thinkingLevel":"LOW"', True),
    ],
)
def test_reasoning_that_cannot_be_off_steps_down_to_the_least(script, provider, wire, refused, sent, warns):
    def why(request):
        value = next((value for value in refused if value.encode() in request.raw), None)
        return value and f"Thinking {value} is not supported" + (
            ". Use adaptive" if value == '"enabled"' else ""
        )

    refusals = refuse(provider, why)
    for _ in range(2):
        assert ("warning" in script.create(model=wire).chat("hi", reasoning="off")) == warns
    assert len(refusals) == len(refused)
    assert sent.encode() in provider.requests[-1].raw
    check_request(wire, provider.requests[-1].body)


def test_gemini_gets_a_small_budget_when_it_refuses_none_without_a_reason(script, provider):
    script.extension.home.add_model(
        "flash", provider.origin, "--provider", "gemini", "--model", "gemini-2.5-flash"
    )
    try:
        refuse(provider, lambda r: b'"thinkingBudget":0' in r.raw and "Request contains an invalid argument.")
        script.create(model="flash").chat("hi", reasoning="off")
        assert b'"thinkingBudget":128' in provider.requests[-1].raw
    finally:
        script.extension.home.run("model", "remove", "flash")


def test_a_refused_tool_is_simplified_then_left_out_until_it_is_corrected(script, provider):
    def why(request):
        for index, spec in enumerate(request.body["tools"]):
            if (
                "format" in json.dumps(spec)
                or spec["description"] == "bad"
                or "oneOf" in spec["input_schema"]
            ):
                return f"tools.{index}.custom: invalid definition"
        return None

    link = {"type": "object", "properties": {"url": {"type": "string", "format": "uri"}}}
    tools = [tool("either", parameters={"oneOf": [link | {"properties": {}}]}), tool("link", parameters=link)]
    refusals = refuse(provider, why)
    for _ in range(2):
        reply = script.create([*tools, tool("bad")], model="anthropic", builtinTools=False).chat("hi")
        assert reply["warning"].endswith('left out: "bad".')
    assert ([spec["name"] for spec in provider.requests[-1].body["tools"]], len(refusals)) == (
        ["either", "link"],
        2,
    )
    check_request("anthropic", provider.requests[-1].body)
    corrected = script.create([tool("bad", description="good")], model="anthropic", builtinTools=False)
    assert "warning" not in corrected.chat("hi")


def test_past_the_limit_on_tools_those_of_mcp_servers_go_first(script, provider):
    refuse(provider, lambda r: len(r.tools) > 2 and "Too many tools: the maximum is 2")
    reply = script.create([tool(name) for name in ("a", "mcp_x", "z")], builtinTools=False).chat("hi")
    assert (provider.requests[-1].tools, '"mcp_x"' in reply["warning"]) == (["a", "z"], True)


def shoot(_):
    return {"content": "Shot", "attachments": [{"type": "image", "name": "shot.png", "data": PNG}]}


@pytest.mark.parametrize("wire", ANSWERS)
def test_a_stored_image_that_is_refused_becomes_a_note(script, provider, wire):
    refusals = refuse(provider, lambda r: PNG.encode() in r.raw and "image dimensions exceed 8000 pixels")
    provider.will(ANSWERS[wire]("Look.", ("shoot", {})))
    conversation = script.create([tool("shoot", shoot)], model=wire)
    assert '"shot.png"' in conversation.chat("Go")["warning"]
    assert "warning" not in conversation.chat("And?")
    assert (len(refusals), b"Not shown" in provider.requests[-1].raw) == (1, True)


def test_old_images_are_replaced_in_batches_once_the_limit_is_known(script, provider):
    def count(request):
        return request.raw.count(PNG.encode())

    refusals = refuse(
        provider,
        lambda r: count(r) > 4 and "Too many images: the limit is 4",
        lambda r: calls(use("shoot")) if r.raw.count(b'"Shot') < 9 else text("Done."),
    )
    script.create([tool("shoot", shoot)], model="openai").chat("Go")
    assert ([count(r) for r in provider.requests], len(refusals)) == ([0, 1, 2, 3, 4, 5, 2, 3, 4, 2, 3], 1)


@pytest.mark.parametrize("takes_binding", [True, False])
def test_thinking_that_is_bound_to_a_changed_prompt_is_refused_only_once(script, provider, takes_binding):
    """The tools change between turns, and old results are replaced by stubs within the last one."""

    def signature(body, end):
        prefix = json.dumps([body["system"], body.get("tools"), body["messages"][:end]])
        return hashlib.sha256(prefix.encode()).hexdigest()

    def why(request):
        body = request.body
        if "block_binding" in body.get("thinking", ()):
            assert request.headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01"
            return not takes_binding and "thinking.block_binding: Extra inputs are not permitted"
        stale = (
            block["signature"] != signature(body, index)
            for index, message in enumerate(body["messages"])
            for block in message["content"]
            if "signature" in block
        )
        return (
            any(stale) and "Invalid `signature` in `thinking` block. It is bound to a different conversation."
        )

    def answer(request):
        wants_tool = b"Fetch all" in request.raw and request.raw.count(b"tool_result") < 7
        reply = deepcopy(wires.anthropic("ok", ("big", {}) if wants_tool else None))
        signed = signature(request.body, None).encode()
        reply.steps = [step.replace(SIGNATURE.encode(), signed) for step in reply.steps]
        return reply

    refusals = refuse(provider, why, answer)
    first = script.create(model="anthropic", cache=False)
    first.chat("One")
    conversation = script.create([tool("big", lambda _: "x" * 40_000)], id=first.id)
    for words in ("Two", "Three", "Fetch all", "Four"):
        assert "warning" not in conversation.chat(words)
    assert b"Shortened from" in provider.requests[-1].raw
    assert len(refusals) == (1 if takes_binding else 2)
    assert b'"signature"' in provider.requests[-1].raw


def test_a_stated_window_is_used_for_later_turns_and_output_limits(script, provider):
    def why(request):
        size = len(request.raw) // 4 + request.body.get("max_tokens", 0)
        return size > 8192 and f"Your prompt needs {size} tokens, but the deployment can only hold 8192."

    refusals = refuse(provider, why, lambda _: text("ok", tokens=None))
    conversation = script.create(builtinTools=False)
    assert "8,192 tokens" in conversation.chat("hi", maxTokens=9000)["warning"]
    for _ in range(6):
        conversation.chat("word " * 2000)
    assert len(refusals) == 1
    assert any(b"Write a summary" in request.raw for request in provider.requests)


def test_an_answer_to_a_silently_cut_prompt_is_never_returned(script, provider):
    provider.otherwise = lambda r: text("Cut", tokens=(4096, 1)) if b"919.1,1" in r.raw else text("ok")
    conversation = script.create(builtinTools=False)
    for _ in range(2):
        turn = conversation.start(NUMBERS, stream=True)
        assert error_of(turn.finish)["errorCode"] == "context_too_large"
    assert joined(turn.events) == ""  # The window is known by now, so the answer was held back.
    assert conversation.chat("hi")["content"] == "ok"


def test_estimates_count_digits_and_cjk_and_follow_reported_usage(script, provider):
    assert 0.9 < text_tokens(NUMBERS) / len(NUMBERS) <= 1
    assert text_tokens(NUMBERS * 100) == pytest.approx(100 * text_tokens(NUMBERS), rel=0.05)
    assert (text_tokens("天气" * 50), text_tokens("word" * 50)) == (100, 50)
    provider.will(text("ok", tokens=(2000, 1)), text("ok", tokens=None))
    replies = [script.create(ephemeral=True).chat("word" * 1000) for _ in range(2)]
    assert [reply["usage"]["inputTokens"] for reply in replies] == [2000, 2000]


def test_an_empty_answer_is_asked_for_again_and_then_fails(script, provider):
    provider.will(text(""), text(" ", thinking="Hm"), text("At last."), *[text("")] * 3)
    conversation = script.create()
    assert conversation.chat("hi")["content"] == "At last."
    error = error_of(conversation.chat, "hi")
    assert ("empty answer" in error["message"], error["usage"]["inputTokens"]) == (True, 30)


def test_a_message_that_moderation_blocks_is_not_sent_again(script, provider):
    provider.will(failure(403, "Your input was flagged"))
    conversation = script.create()
    assert error_of(conversation.chat, "Rude")["errorCode"] == "api_error"
    conversation.chat("Polite")
    assert provider.requests[-1].said == [("user", "Polite")]


def test_an_answer_that_failed_schema_enforcement_is_discarded_with_its_calls(script, provider):
    failed = wires.anthropic("Bad", ("t", {}))
    failed.steps[-1] = failed.steps[-1].replace(b"end_turn", b"schema_enforcement_failed")
    provider.will(failed, wires.anthropic("Good"))
    conversation = script.create([tool("t")], model="anthropic")
    assert "toolCalls" not in conversation.chat("hi")
    assert [message["content"] for message in conversation.messages()] == ["hi", "Good"]


def test_a_paused_gemini_answer_is_resumed(script, provider):
    paused = wires.gemini_parts({"text": "One "}, finish="CONTINUATION")
    paused.steps[-1] = paused.steps[-1].replace(
        b'"finishReason"', b'"continuationToken": "abc", "finishReason"'
    )
    provider.will(paused, wires.gemini_parts({"text": "two"}))
    reply = script.create(model="gemini").chat("hi")
    assert (reply["content"], reply["usage"]["outputTokens"], "warning" in reply) == ("One two", 10, False)
    first, second = provider.requests
    assert second.body == {**first.body, "continuationToken": "abc"}


def test_cache_writes_are_read_from_the_responses_api(script, provider):
    answer = wires.responses("ok")
    usage = {"input_tokens": 9, "output_tokens": 1, "input_tokens_details": {"cache_write_tokens": 7}}
    answer.steps[-1:] = events({"type": "response.completed", "response": {"usage": usage}}).steps
    provider.will(answer)
    assert script.create(model="openai-responses").chat("hi")["usage"]["cacheCreationInputTokens"] == 7


def listed(vendor, name):
    return Profile(Model("m", vendor, name, found=published_facts(Profile(Model("m", vendor, name)))))


def test_images_and_peak_hours_have_their_own_prices(monkeypatch):
    image_model = listed("gemini", "gemini-3.1-flash-image-preview")
    assert image_model.priced(Usage(0, 1120), image_tokens=1120).cost == 0.0672
    deepseek, costs = listed("deepseek", "deepseek-v4-flash"), []
    for hour in (0.5, 1, 4, 9.9, 12):
        monkeypatch.setattr("catagent.providers.profile.time.time", lambda hour=hour: hour * 3600)
        costs.append(deepseek.priced(Usage(10**6, 0)).cost)
    assert [cost / costs[0] for cost in costs] == [1, 2, 1, 2, 1]


def test_nano_banana_makes_images_and_takes_no_tools():
    profile = Profile(Model("m", "gemini", "gemini-nano-banana-2.1"))
    assert (profile.can("image-output"), profile.can("tools")) == (True, False)
