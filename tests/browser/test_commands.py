"""Slash commands."""

import pytest

pytestmark = pytest.mark.firefox

ZERO = {"inputTokens": 0, "outputTokens": 0}


@pytest.mark.parametrize(
    ("message", "args"),
    [
        ("'/export pdf'", "pdf"),
        ("'  /export   a  b '", "a  b"),
        ("'/export'", ""),
        ("[{ type: 'text', text: '/export pdf' }]", "pdf"),
    ],
)
def test_a_command_answers_without_the_model_and_stores_nothing(tab, provider, message, args):
    assert tab.run(f"""
        const conv = await create({{ commands: {{ "/export": async (args, c) => `<${{args}}> ${{c === conv}}` }} }});
        return [await conv.chat({message}), await conv.getMessages()]""") == [
        {"content": f"<{args}> true", "command": True, "usage": ZERO},
        [],
    ]
    assert not provider.requests


def test_a_streamed_command_is_one_delta_and_done(tab):
    assert tab.run('return collect((await create({ commands: { "/c": () => "Hi" } })).chatStream("/c"))') == [
        {"type": "content_delta", "content": "Hi"},
        {"type": "done", "content": "Hi", "command": True, "usage": ZERO},
    ]


def test_a_handler_may_return_nothing_throw_or_chat(tab):
    assert tab.run("""
        const conv = await create({ commands: {
          "/quiet": () => {},
          "/bad": () => { throw new Error("Boom"); },
          "/ask": async (args, conv) => (await conv.chat(args)).content } });
        return [(await conv.chat("/quiet")).content, (await failure(conv.chat("/bad"))).message,
          (await failure(conv.chatStream("/bad"))).message, (await conv.chat("/ask hi")).content]""") == [
        "",
        "Boom",
        "Boom",
        "ok",
    ]


@pytest.mark.parametrize("message", ["/unknown x", "/new plan", "/exports", "say /export", "constructor"])
def test_other_text_goes_to_the_model(tab, provider, message):
    tab.run(f'await (await create({{ commands: {{ "/export": () => "no" }} }})).chat("{message}")')
    assert provider.requests[0].said == [("user", message)]


def test_new_clears_the_history_unless_the_script_has_its_own(tab):
    built_in, own = tab.run("""
        const outcome = async (options) => {
          const conv = await create(options);
          await conv.chat("hi");
          const reply = await conv.chat(" /new ");
          return [reply.command, reply.content, (await conv.getMessages()).length];
        };
        return [await outcome(), await outcome({ commands: { "/new": () => "Mine" } })]""")
    assert built_in == [True, "Conversation cleared.", 0]
    assert own == [True, "Mine", 2]
