"""Chat Completions: the wire format of OpenAI and of the servers compatible with it."""

from catagent.providers.openai_chat.reading import ChunkReader as reader  # noqa: N813
from catagent.providers.openai_chat.writing import body, headers, path, tool_schema

__all__ = ["body", "headers", "path", "reader", "tool_schema"]
