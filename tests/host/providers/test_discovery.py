"""Parsing pasted provider URLs, and detecting context windows, abilities and prices."""

import pytest

from catagent.providers.config import read_config
from catagent.providers.price_list import published_facts
from catagent.providers.profile import Profile
from catagent.providers.vendors import VENDORS, base_url, identify
from catagent.storage.models import Facts, Model, Rates
from catagent.types.messages import Usage
from support.home import closed_port_url
from support.provider import json_page


@pytest.mark.parametrize(
    ("name", "typed", "vendor", "url"),
    [
        *(
            (" OpenAI", typed, "openai", "http://h:1/v1")
            for typed in (
                "http://h:1/v1",
                " HTTP://H:1/v1/ ",
                "http://h:1",
                "http://h:1/v1/chat/completions/",
            )
        ),
        ("openai", None, "openai-responses", "https://api.openai.com/v1"),
        ("openai-chat", "https://api.openai.com", "openai-chat", "https://api.openai.com/v1"),
        ("openai", "https://api.deepseek.com", "deepseek", "https://api.deepseek.com/v1"),
        ("openai", "https://openrouter.ai/api", "openrouter", "https://openrouter.ai/api/v1"),
        ("groq", "https://api.groq.com/v1", "groq", "https://api.groq.com/openai/v1"),
        ("zhipu", "https://open.bigmodel.cn/api/paas/v4/", "zhipu", "https://open.bigmodel.cn/api/paas/v4"),
        ("anthropic", "https://api.anthropic.com/v1/messages", "anthropic", "https://api.anthropic.com"),
        ("anthropic", "https://gateway.test/claude/v1", "anthropic", "https://gateway.test/claude"),
        ("gemini", "https://g.test/v1beta/models/x:generateContent", "gemini", "https://g.test/v1beta"),
        ("azure", "https://r.openai.azure.com/", "azure", "https://r.openai.azure.com/openai/v1"),
        (
            "openai",
            "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1",
            "azure-chat",
            "https://r.openai.azure.com/openai/deployments/d?api-version=1",
        ),
        ("LM Studio", None, "lmstudio", "http://localhost:1234/v1"),
        ("llama.cpp", "http://box:9", "llamacpp", "http://box:9/v1"),
    ],
)
def test_a_provider_and_url_may_be_given_in_any_usual_form(name, typed, vendor, url):
    form = read_config({"id": "m", "model": "x", "provider": name, "url": typed})
    assert identify(form.provider, form.url or "") == vendor
    assert base_url(VENDORS[vendor], form.url or "") == url


@pytest.mark.parametrize(
    ("vendor", "url", "window"),
    [
        ("openai", "http://192.168.1.5/v1", 4096),
        ("openai", "http://box/v1", 4096),
        ("openai", "http://box.lan/v1", 4096),
        ("openai", "http://[2606:4700::1]/v1", 128_000),
        ("vllm", "https://a.test/v1", 4096),
        ("openai", "https://a.test/v1", 128_000),
    ],
)
def test_an_unknown_window_is_small_for_a_self_hosted_server(vendor, url, window):
    assert Profile(Model("m", vendor, "x", url)).window == window


def test_the_price_list_knows_well_known_models_at_their_vendors_only():
    facts = published_facts(
        Profile(Model("m", "openai-responses", "gpt-4o-mini", "https://api.openai.com/v1"))
    )
    assert facts == Facts(128_000, prices=(Rates(0.15, 0.6, 0.075),))
    assert published_facts(Profile(Model("m", "ollama", "gpt-4o-mini"))) == Facts()
    assert published_facts(Profile(Model("m", "anthropic", "unheard-of"))) == Facts()
    assert [
        rates.above for rates in published_facts(Profile(Model("m", "gemini", "gemini-2.5-pro"))).prices
    ] == [0, 200_000]


def test_cost_counts_cached_tokens_and_tiers_unless_the_provider_reports_it():
    profile = Profile(
        Model("m", "anthropic", "x", found=Facts(prices=(Rates(2, 10, 0.5, 4), Rates(20, 100, above=1000))))
    )
    assert profile.priced(Usage(1000, 10, 200, 100)).cost == (700 * 2 + 200 * 0.5 + 100 * 4 + 10 * 10) / 1e6
    assert profile.priced(Usage(1001, 10, 200)).cost == (1001 * 20 + 10 * 100) / 1e6
    assert profile.priced(Usage(1000, 10, cost=7)).cost == 7


LISTED = {"/v1/models": {"data": [{"id": "x"}]}}


@pytest.mark.parametrize(
    ("vendor", "pages", "window", "abilities"),
    [
        ("openai", LISTED, 4096, {"tools", "reasoning"}),
        (
            "openai",
            {"/v1/models": {"data": [{"id": "x", "max_model_len": True}]}},
            4096,
            {"tools", "reasoning"},
        ),
        (
            "openai",
            {"/v1/models": {"data": [{"id": "x", "max_model_len": 9000}]}},
            9000,
            {"tools", "reasoning"},
        ),
        (
            "openai",
            {
                **LISTED,
                "/props": {"default_generation_settings": {"n_ctx": 2048}, "modalities": {"vision": True}},
            },
            2048,
            {"vision", "tools", "reasoning"},
        ),
        (
            "lmstudio",
            {
                **LISTED,
                "/api/v0/models": {
                    "data": [
                        {
                            "id": "x",
                            "type": "vlm",
                            "max_context_length": 131072,
                            "loaded_context_length": 8000,
                        }
                    ]
                },
            },
            8000,
            {"vision", "tools", "reasoning"},
        ),
        (
            "ollama",
            {
                **LISTED,
                "/api/ps": {"models": []},
                "/api/show": {"capabilities": ["vision"], "model_info": {"llama.context_length": 131072}},
            },
            4096,
            {"vision"},
        ),
        (
            "ollama",
            {
                **LISTED,
                "/api/ps": {"models": [{"name": "x:latest", "context_length": 7000}]},
                "/api/show": {"capabilities": ["tools"]},
            },
            7000,
            {"tools"},
        ),
        (
            "openrouter",
            {
                "/api/v1/models": {
                    "data": [
                        {
                            "id": "x",
                            "context_length": 5000,
                            "architecture": {"input_modalities": ["image", "file"]},
                            "supported_parameters": [],
                        }
                    ]
                }
            },
            5000,
            {"vision", "pdf"},
        ),
        (
            "gemini",
            {
                "/v1beta/models?pageSize=1000": {"nextPageToken": "t"},
                "/v1beta/models?pageSize=1000&pageToken=t": {
                    "models": [{"name": "models/x", "inputTokenLimit": 6000, "thinking": False}]
                },
            },
            6000,
            {"tools"},
        ),
        (
            "anthropic",
            {
                "/v1/models?limit=1000": {"data": [], "has_more": True, "last_id": "w"},
                "/v1/models?limit=1000&after_id=w": {
                    "data": [
                        {
                            "id": "x",
                            "max_input_tokens": 3000,
                            "capabilities": {"thinking": {"types": {"adaptive": {"supported": True}}}},
                        }
                    ]
                },
            },
            3000,
            {"tools", "reasoning", "adaptive-thinking"},
        ),
    ],
)
def test_model_details_are_read_from_each_kind_of_server(home, provider, vendor, pages, window, abilities):
    provider.pages.update({path: json_page(value) for path, value in pages.items()})
    assert (
        home.run(
            "model", "add", "m", "--provider", vendor, "--url", provider.origin, "--model", "x"
        ).stderr.count("server")
        == 0
    )
    (model,) = home.json("model", "list")
    assert (model["contextWindow"], set(model["abilities"]), provider.requests) == (window, abilities, [])


def test_user_settings_override_detected_values_and_survive_a_refresh(home, provider):
    provider.pages["/v1/models"] = json_page({"data": [{"id": "m-name", "max_model_len": 9000}]})
    home.add_model(
        "m",
        provider.url,
        "--context-window",
        "500",
        "--can",
        "vision",
        "--cannot",
        "tools",
        "--price",
        "$1/2.5",
    )
    home.run("model", "add", "n", "--provider", "vllm", "--url", provider.url, "--model", "m-name")
    provider.pages["/v1/models"] = json_page({"data": [{"id": "m-name", "max_model_len": 7000}]})
    home.run("model", "refresh")
    chosen, found = home.json("model", "list")
    assert (chosen["contextWindow"], found["contextWindow"]) == (500, 7000)
    assert (chosen["abilities"], chosen["prices"]) == (["vision", "reasoning"], [{"input": 1, "output": 2.5}])


def test_adding_warns_of_a_wrong_name_or_a_silent_server_and_finds_the_missing_v1(home, provider):
    provider.pages |= {
        "/gw/models": json_page({}, 404),
        "/gw/v1/models": json_page({"data": [{"id": "m-naem"}]}),
    }
    assert "most similar names are: m-naem" in home.add_model("m", f"{provider.origin}/gw").stderr
    assert "is not running" in home.add_model("n", closed_port_url()).stderr
    assert home.json("model", "list")[0]["url"] == f"{provider.origin}/gw/v1"


def test_available_lists_a_providers_models_with_the_key_and_stores_nothing(home, provider):
    entry = {"id": "b", "context_length": 5, "pricing": {"prompt": "0.000001", "completion": "0.000002"}}
    provider.pages["/v1/models"] = json_page({"data": [entry, {"id": "a"}]})
    command = ["model", "available", "--provider", "openai", "--url", provider.url, "--key-stdin"]
    assert home.json(*command, stdin="sk-listing") == [
        {"model": "a", "contextWindow": None},
        {"model": "b", "contextWindow": 5},
    ]
    assert provider.visits[-1].headers["authorization"] == "Bearer sk-listing"
    assert "$1 in, $2 out" in home.run(*command, stdin="k").stdout
    provider.pages["/v1/models"] = json_page({"error": "Bad key sk-listing"}, 401)
    assert "Bad key [key]" in home.run(*command, stdin="sk-listing", ok=False).stderr
