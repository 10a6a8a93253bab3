"""Vendors, as data: the wire format each speaks, where it is, and how it differs from the rest."""

import re
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

WireName = Literal["openai", "openai-responses", "anthropic", "gemini", "local"]


@dataclass(frozen=True)
class Vendor:
    wire: WireName
    url: str = ""
    path: str = "/v1"
    """What a bare address stands for."""
    prices: str | None = None
    """Its id in the price list."""
    self_hosted: bool = False
    key_header: str | None = None
    """Where it is not the wire format's usual one."""

    # These matter to Chat Completions only.
    limit_field: str = "max_tokens"
    reasoning_switch: Literal["effort", "nested", "type", "flag", "template"] = "effort"
    """How it is told to reason; `openai_chat.writing` has the fields."""
    always_reasoning_content: bool = False
    """Every assistant message needs that field, if only an empty one."""
    schemas: Literal["json_schema", "json_object"] = "json_schema"
    usage_option: bool = True
    """It takes `stream_options`."""
    alternates: bool = False
    """A user message may follow only an assistant's."""
    short_call_ids: bool = False
    audio_as_url: bool = False
    cache_marks: bool = False
    """It passes Anthropic's cache marks on."""


def _at(wire: WireName, url: str, prices: str | None = None) -> Vendor:
    return Vendor(wire, url, urlsplit(url).path, prices)


def _self_hosted(port: int) -> Vendor:
    return Vendor("openai", f"http://localhost:{port}/v1", self_hosted=True, alternates=True)


_OPENAI = "https://api.openai.com/v1"
_AZURE = Vendor("openai-responses", path="/openai/v1", prices="azure", key_header="api-key")

VENDORS: dict[str, Vendor] = {
    # Any compatible server. At a known vendor's address it stands for that vendor; see `identify`.
    "openai": _at("openai", _OPENAI, "openai"),
    "openai-responses": _at("openai-responses", _OPENAI, "openai"),
    "openai-chat": replace(_at("openai", _OPENAI, "openai"), limit_field="max_completion_tokens"),
    "azure": _AZURE,
    "azure-chat": replace(_AZURE, wire="openai", limit_field="max_completion_tokens"),
    "anthropic": _at("anthropic", "https://api.anthropic.com", "anthropic"),
    "gemini": _at("gemini", "https://generativelanguage.googleapis.com/v1beta", "google"),
    "deepseek": replace(
        _at("openai", "https://api.deepseek.com/v1", "deepseek"),
        reasoning_switch="type",
        always_reasoning_content=True,
        schemas="json_object",
    ),
    "zhipu": replace(
        _at("openai", "https://open.bigmodel.cn/api/paas/v4", "zhipuai"),
        reasoning_switch="type",
        schemas="json_object",
    ),
    "qwen": replace(
        _at("openai", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
        reasoning_switch="flag",
        schemas="json_object",
        audio_as_url=True,
    ),
    "mistral": replace(
        _at("openai", "https://api.mistral.ai/v1", "mistral"),
        usage_option=False,
        alternates=True,
        short_call_ids=True,
    ),
    "groq": _at("openai", "https://api.groq.com/openai/v1", "groq"),
    "xai": _at("openai", "https://api.x.ai/v1", "x-ai"),
    "openrouter": replace(
        _at("openai", "https://openrouter.ai/api/v1", "openrouter"),
        reasoning_switch="nested",
        cache_marks=True,
    ),
    "ollama": replace(_self_hosted(11434), alternates=False),
    "lmstudio": _self_hosted(1234),
    "llamacpp": replace(_self_hosted(8080), reasoning_switch="template"),
    "vllm": replace(_self_hosted(8000), reasoning_switch="template"),
    "local": Vendor("local", self_hosted=True),
}

_ENDPOINT = re.compile(r"/(chat/completions|responses|messages|models(/[^/]+:\w+)?)$")
_OTHER_HOSTS = {
    r".+\.(openai|cognitiveservices)\.azure\.com": "azure",
    r"dashscope(-\w+)?\.aliyuncs\.com": "qwen",
    r"api\.z\.ai": "zhipu",
}


def identify(name: str, url: str) -> str:
    """The vendor that a user means by a provider's name and a URL, which may be empty."""
    parts = urlsplit(url or VENDORS[name].url)
    if name == "openai":
        hosts = {re.escape(urlsplit(v.url).netloc): n for n, v in VENDORS.items() if v.wire == "openai"}
        # OpenAI's newer models refuse tools on Chat Completions.
        hosts |= {**_OTHER_HOSTS, re.escape("api.openai.com"): "openai-responses"}
        known = (
            n for host, n in hosts.items() if re.fullmatch(host, parts.netloc) and not VENDORS[n].self_hosted
        )
        name = next(known, name)
    if name == "azure" and re.search("/deployments/|/chat/completions", parts.path):
        return "azure-chat"
    return name


def base_url(vendor: Vendor, url: str) -> str:
    """The base URL in what a user pasted, which may lack the version or name a whole endpoint."""
    parts = urlsplit(url or vendor.url)
    path = _ENDPOINT.sub("", parts.path.rstrip("/"))
    if vendor.wire == "anthropic":
        path = path.removesuffix("/v1")
    at_home = parts.netloc == urlsplit(vendor.url).netloc
    if (f"{vendor.path}/".startswith(f"{path}/") and not parts.query) or (at_home and path == "/v1"):
        path = vendor.path
    return parts._replace(path=path, fragment="").geturl()
