"""The supported API formats ("wire formats"). Each has a request writer and a response reader."""

from collections.abc import Callable
from dataclasses import dataclass

from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Reader, Response
from catagent.providers.vendors import WireName
from catagent.providers.wires.anthropic.reading import AnthropicReader
from catagent.providers.wires.anthropic.writing import AnthropicWriter
from catagent.providers.wires.gemini.reading import GeminiReader
from catagent.providers.wires.gemini.writing import GeminiWriter
from catagent.providers.wires.openai_chat.reading import ChatReader
from catagent.providers.wires.openai_chat.writing import ChatWriter
from catagent.providers.wires.openai_responses.reading import ResponsesReader
from catagent.providers.wires.openai_responses.writing import ResponsesWriter


@dataclass(frozen=True)
class Wire:
    path: str
    """The chat endpoint, relative to the base URL. {model} is replaced by the model's name."""
    body: Callable[[Profile, Request], bytes]
    reader: Callable[[Profile, Response], Reader]
    models_path: str = "/models"
    key_header: str = "authorization"
    headers: tuple[tuple[str, str], ...] = ()


WIRES: dict[WireName, Wire] = {
    "openai": Wire("/chat/completions", lambda *args: ChatWriter(*args).body(), ChatReader),
    "openai-responses": Wire("/responses", lambda *args: ResponsesWriter(*args).body(), ResponsesReader),
    "anthropic": Wire(
        "/v1/messages",
        lambda *args: AnthropicWriter(*args).body(),
        AnthropicReader,
        "/v1/models?limit=1000",
        "x-api-key",
        (("anthropic-version", "2023-06-01"),),
    ),
    "gemini": Wire(
        "/models/{model}:streamGenerateContent?alt=sse",
        lambda *args: GeminiWriter(*args).body(),
        GeminiReader,
        "/models?pageSize=1000",
        "x-goog-api-key",
    ),
}
