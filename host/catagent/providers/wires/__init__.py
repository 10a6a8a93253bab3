"""The wire formats: each writes requests and reads answers."""

from collections.abc import Callable
from dataclasses import dataclass

from catagent.providers.profile import Profile
from catagent.providers.request import Request
from catagent.providers.response import Reader, Response
from catagent.providers.vendors import WireName
from catagent.providers.wires.anthropic.reading import BlockReader
from catagent.providers.wires.anthropic.writing import MessagesWriter
from catagent.providers.wires.gemini.reading import CandidateReader
from catagent.providers.wires.gemini.writing import ContentsWriter
from catagent.providers.wires.openai_chat.reading import ChunkReader
from catagent.providers.wires.openai_chat.writing import ChatWriter
from catagent.providers.wires.openai_responses.reading import ItemReader
from catagent.providers.wires.openai_responses.writing import ResponsesWriter


@dataclass(frozen=True)
class Wire:
    path: str
    """After the base URL. {model} stands for the model's name."""
    body: Callable[[Profile, Request], bytes]
    reader: Callable[[Profile, Response], Reader]
    models_path: str = "/models"
    key_header: str = "authorization"
    headers: tuple[tuple[str, str], ...] = ()


WIRES: dict[WireName, Wire] = {
    "openai": Wire("/chat/completions", lambda *given: ChatWriter(*given).body(), ChunkReader),
    "openai-responses": Wire("/responses", lambda *given: ResponsesWriter(*given).body(), ItemReader),
    "anthropic": Wire(
        "/v1/messages",
        lambda *given: MessagesWriter(*given).body(),
        BlockReader,
        "/v1/models?limit=1000",
        "x-api-key",
        (("anthropic-version", "2023-06-01"),),
    ),
    "gemini": Wire(
        "/models/{model}:streamGenerateContent?alt=sse",
        lambda *given: ContentsWriter(*given).body(),
        CandidateReader,
        "/models?pageSize=1000",
        "x-goog-api-key",
    ),
}
