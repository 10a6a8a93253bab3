"""Redirected input and output are UTF-8, whatever encoding the system would choose."""

import pytest

from support.provider import text


@pytest.fixture(params=["cp1252", "ascii"])
def home(home, request):
    home.env["PYTHONIOENCODING"] = request.param
    return home


def test_a_chat_keeps_every_character_in_both_directions(home, provider):
    home.add_model("m", provider.url)
    provider.will(text("你好 🐝"))
    assert home.run("chat", "-", stdin="\ufeffÇa va? 再见").stdout == "你好 🐝\n"
    assert provider.requests[0].said[-1][1] == "Ça va? 再见"


def test_errors_keep_every_character(home):
    assert "你好" in home.run("你好", ok=False).stderr
    assert "你好" in home.run("model", "remove", "你好", ok=False).stderr
