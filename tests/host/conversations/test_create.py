"""Creating a conversation, and what it keeps."""

import time

import pytest

from support.provider import calls, text
from support.script import error_of, tool


def system_prompt(request):
    return request.body["messages"][0]["content"]


def contents(conversation):
    return [message["content"] for message in conversation.messages()]


def test_a_new_conversation_has_the_default_model_and_no_title(script):
    one, two, blank = script.create(), script.create(), script.create(model="", id="")
    assert (one.info["title"], one.info["modelId"], blank.info["modelId"]) == ("New Chat", "first", "first")
    assert len({one.id, two.id, blank.id, ""}) == 4


def test_chat_gives_the_answer_with_thinking_usage_and_duration(script, provider):
    provider.will(text("Hel", "lo", thinking="Hm.", tokens=(12, 3)))
    reply = script.create(model="second").chat("Hi")
    assert reply.pop("durationMs") >= 0
    assert reply == {"content": "Hello", "thinking": "Hm.", "usage": {"inputTokens": 12, "outputTokens": 3}}
    (request,) = provider.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "second-name")
    assert request.body["stream_options"] == {"include_usage": True}
    assert "authorization" not in request.headers
    assert "web_fetch" in request.tools


def test_the_system_option_follows_the_built_in_prompt_and_is_not_a_message(script, provider):
    script.create().chat("a")
    conversation = script.create(system="Be brief.")
    conversation.chat("a")
    built_in, both = (request.body["messages"][0] for request in provider.requests)
    assert both == {"role": "system", "content": built_in["content"] + "\n\nBe brief."}
    assert [message["role"] for message in conversation.messages()] == ["user", "assistant"]


def test_resuming_replaces_the_options_given_and_keeps_the_rest(script, provider):
    script.create(id="resumed", system="One.", model="second").chat("first")
    later = script.in_new_page()
    later.create(id="resumed").chat("second")
    later.create(id="resumed", system="Two.", model="").chat("third")
    _, kept, replaced = provider.requests
    assert system_prompt(kept).endswith("One.")
    assert system_prompt(replaced).endswith("Two.")
    assert replaced.body["model"] == "second-name"
    assert [content for _, content in replaced.said] == ["first", "ok", "second", "ok", "third"]


@pytest.mark.parametrize(
    ("first", "title"), [("x" * 30, "x" * 30), ("x" * 31, "x" * 30 + "..."), ("😀" * 31, "😀" * 30 + "...")]
)
def test_the_title_is_the_start_of_the_first_message(script, first, title):
    conversation = script.create()
    conversation.chat(first)
    conversation.chat("b")
    assert conversation.info["title"] == title


def test_an_unknown_model_is_refused_with_a_list_of_the_known_ones(script, provider):
    error = error_of(script.create, model="frist")
    assert (error["errorCode"], provider.requests) == ("not_found", [])
    assert "first, second, down" in error["message"]


def test_get_messages_has_every_field(script, provider):
    provider.will(calls(("add", '{"a":1}'), say="Adding.", thinking="Sum."), text("Two.", tokens=(20, 1)))
    before = time.time() * 1000 - 1
    conversation = script.create(id="fields", tools=[tool("add", lambda args: args["a"] + 1)])
    conversation.chat([{"type": "text", "text": "1+1"}, {"type": "text", "text": "please"}])
    messages = conversation.messages()
    ids = [message.pop("id") for message in messages]
    assert len(set(ids)) == 4
    assert [message.pop("parentId", None) for message in messages] == [None, *ids[:-1]]
    assert all(before <= message.pop("createtime") <= time.time() * 1000 for message in messages)
    assert {message.pop("conversationId") for message in messages} == {"fields"}
    assert messages[-1].pop("durationMs") >= 0
    call = {"id": "call_0", "name": "add", "arguments": '{"a":1}', "result": "2", "status": "completed"}
    assert messages == [
        {"role": "user", "content": [{"type": "text", "text": "1+1"}, {"type": "text", "text": "please"}]},
        {
            "role": "assistant",
            "content": "Adding.",
            "thinking": {"content": "Sum."},
            "toolCalls": [call],
            "modelId": "first",
        },
        {"role": "tool", "content": "2", "toolCallId": "call_0"},
        {
            "role": "assistant",
            "content": "Two.",
            "modelId": "first",
            "usage": {"inputTokens": 30, "outputTokens": 6},
        },
    ]
    assert provider.requests[0].said == [("user", "1+1\nplease")]


def test_clear_drops_the_history_and_keeps_the_id_and_settings(script, provider):
    conversation = script.create(id="cleared", system="Kept.", model="second")
    conversation.chat("old")
    conversation.clear()
    assert conversation.messages() == []
    assert [conversation.info[name] for name in ("id", "title", "modelId")] == [
        "cleared",
        "New Chat",
        "second",
    ]
    conversation.chat("new")
    conversation.save()
    assert provider.requests[1].said == [("user", "new")]
    assert system_prompt(provider.requests[1]).endswith("Kept.")


def test_turns_of_one_conversation_run_one_after_another(script, provider):
    provider.will(text("1"), text("2"), text("3"))
    conversation = script.create()
    turns = [conversation.start(letter) for letter in "abc"]
    assert [turn.finish()["content"] for turn in turns] == ["1", "2", "3"]
    assert [content for _, content in provider.requests[2].said] == ["a", "1", "b", "2", "c"]


def test_an_ephemeral_conversation_remembers_but_is_not_stored(script, provider, extension):
    conversation = script.create(id="fleeting", ephemeral=True, system="Only this.")
    conversation.chat("zebra-one")
    conversation.chat("zebra-two")
    script.create(id="fleeting", ephemeral=True).chat("apart")

    assert (len(conversation.messages()), conversation.info["title"]) == (4, "zebra-one")
    assert script.get("fleeting") is None
    assert provider.requests[1].body["messages"][0] == {"role": "system", "content": "Only this."}
    assert len(provider.requests[1].said) == 3
    assert provider.requests[2].body["messages"] == [{"role": "user", "content": "apart"}]
    assert not [file for file in extension.home.data.glob("catagent.db*") if b"zebra" in file.read_bytes()]
    assert "zebra" not in extension.home.log()


def test_save_makes_an_ephemeral_conversation_persistent(script, provider):
    conversation = script.create(id="saved", ephemeral=True, system="Mine.")
    conversation.chat("before")
    conversation.save()
    conversation.chat("after")
    found = script.in_new_page().get("saved")
    assert (found.info["title"], contents(found)) == ("before", ["before", "ok", "after", "ok"])
    assert system_prompt(provider.requests[1]).endswith(".\n\nMine.")


def test_save_never_overwrites_a_stored_conversation(script):
    stored, ephemeral = script.create(id="taken"), script.create(id="taken", ephemeral=True)
    stored.chat("stored")
    ephemeral.chat("ephemeral")
    assert error_of(ephemeral.save)["errorCode"] == "invalid_argument"
    assert (contents(stored)[0], contents(ephemeral)[0]) == ("stored", "ephemeral")
