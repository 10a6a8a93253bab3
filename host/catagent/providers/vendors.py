"""The table of vendors: each one's API format, default URL and quirks."""

import re
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

WireName = Literal["openai", "openai-responses", "anthropic", "gemini", "local"]


@dataclass(frozen=True)
class Vendor:
    wire: WireName
    """The API format ("wire format") that the vendor uses."""
    url: str = ""
    path: str = "/v1"
    """The path to add when the user enters a URL without one."""
    prices: str | None = None
    """The vendor's id in the genai-prices list."""
    self_hosted: bool = False
    key_header: str | None = None
    """The header that carries the API key, if it differs from the API format's default."""
    most_images: int = 100
    file_bytes: int = 20_000_000
    """How much of images, PDFs and audio fits a request. Base64 makes it a third larger."""

    # The remaining fields apply only to the Chat Completions format.
    limit_field: str = "max_tokens"
    reasoning_switch: Literal["effort", "nested", "type", "flag", "template"] = "effort"
    """Which request field turns reasoning on or off. See `ChatWriter._reasoning`."""
    always_reasoning_content: bool = False
    """Every assistant message must have a `reasoning_content` field, even if it is empty."""
    schemas: Literal["json_schema", "json_object"] = "json_schema"
    accepts_stream_options: bool = True
    """The vendor accepts the `stream_options` field."""
    alternating_roles: bool = False
    """Roles must alternate: a user message cannot follow another user message or a tool result."""
    short_call_ids: bool = False
    """Tool call ids must be exactly nine letters and digits."""
    audio_as_url: bool = False
    """Audio is sent as a data URL instead of plain base64."""
    forwards_cache_control: bool = False
    """The vendor forwards `cache_control` markers to Anthropic."""


def _hosted(wire: WireName, url: str, prices: str | None = None) -> Vendor:
    return Vendor(wire, url, urlsplit(url).path, prices)


def _self_hosted(port: int) -> Vendor:
    return Vendor("openai", f"http://localhost:{port}/v1", self_hosted=True, alternating_roles=True)


_OPENAI = "https://api.openai.com/v1"
_AZURE = Vendor("openai-responses", path="/openai/v1", prices="azure", key_header="api-key")

VENDORS: dict[str, Vendor] = {
    # "openai" means any compatible server. `identify` recognises known vendors by their URL.
    "openai": _hosted("openai", _OPENAI, "openai"),
    "openai-responses": _hosted("openai-responses", _OPENAI, "openai"),
    "openai-chat": replace(_hosted("openai", _OPENAI, "openai"), limit_field="max_completion_tokens"),
    "azure": _AZURE,
    "azure-chat": replace(_AZURE, wire="openai", limit_field="max_completion_tokens"),
    "anthropic": _hosted("anthropic", "https://api.anthropic.com", "anthropic"),
    "gemini": replace(
        _hosted("gemini", "https://generativelanguage.googleapis.com/v1beta", "google"), file_bytes=13_000_000
    ),
    "deepseek": replace(
        _hosted("openai", "https://api.deepseek.com/v1", "deepseek"),
        reasoning_switch="type",
        always_reasoning_content=True,
        schemas="json_object",
    ),
    "zhipu": replace(
        _hosted("openai", "https://open.bigmodel.cn/api/paas/v4", "zhipuai"),
        reasoning_switch="type",
        schemas="json_object",
    ),
    "qwen": replace(
        _hosted("openai", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
        reasoning_switch="flag",
        schemas="json_object",
        audio_as_url=True,
    ),
    "mistral": replace(
        _hosted("openai", "https://api.mistral.ai/v1", "mistral"),
        accepts_stream_options=False,
        alternating_roles=True,
        short_call_ids=True,
    ),
    "groq": _hosted("openai", "https://api.groq.com/openai/v1", "groq"),
    "xai": _hosted("openai", "https://api.x.ai/v1", "x-ai"),
    "openrouter": replace(
        _hosted("openai", "https://openrouter.ai/api/v1", "openrouter"),
        reasoning_switch="nested",
        forwards_cache_control=True,
    ),
    "ollama": replace(_self_hosted(11434), alternating_roles=False),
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
    """Return the key in VENDORS for a provider name and a URL. The URL may be empty."""
    parts = urlsplit(url or VENDORS[name].url)
    if name == "openai":
        hosts = {re.escape(urlsplit(v.url).netloc): n for n, v in VENDORS.items() if v.wire == "openai"}
        # OpenAI's newer models reject tools in Chat Completions, so use the Responses API.
        hosts |= {**_OTHER_HOSTS, re.escape("api.openai.com"): "openai-responses"}
        known = (
            n for host, n in hosts.items() if re.fullmatch(host, parts.netloc) and not VENDORS[n].self_hosted
        )
        name = next(known, name)
    if name == "azure" and re.search("/deployments/|/chat/completions", parts.path):
        return "azure-chat"
    return name


def base_url(vendor: Vendor, url: str) -> str:
    """Derive the base URL from a pasted URL, which may lack the version or include an endpoint's path."""
    parts = urlsplit(url or vendor.url)
    path = _ENDPOINT.sub("", parts.path.rstrip("/"))
    if vendor.wire == "anthropic":
        path = path.removesuffix("/v1")
    is_vendors_host = parts.netloc == urlsplit(vendor.url).netloc
    if (f"{vendor.path}/".startswith(f"{path}/") and not parts.query) or (is_vendors_host and path == "/v1"):
        path = vendor.path
    return parts._replace(path=path, fragment="").geturl()
