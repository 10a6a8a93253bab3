"""Estimates a request's size in tokens, starting from the provider's last count where there is one."""

from catagent.providers.request import Request
from catagent.types.history import Step, is_summary
from catagent.types.messages import Media, Message, ToolSpec, text_of

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1500
FILE_BYTES_PER_TOKEN = {"text": BYTES_PER_TOKEN, "pdf": 50, "audio": 500}


def text_tokens(*texts: str) -> int:
    return sum(len(text) if text.isascii() else len(text.encode()) for text in texts) // BYTES_PER_TOKEN


def step_tokens(step: Step) -> int:
    return sum(map(_message_tokens, (step.message, *step.results)))


def fixed_tokens(request: Request) -> int:
    """The system prompt and the tool definitions, which a summary cannot shrink."""
    return text_tokens(request.system) + tool_tokens(request.tools)


def tool_tokens(tools: list[ToolSpec]) -> int:
    schemas = sum(len(tool.parameters) for tool in tools) // BYTES_PER_TOKEN
    return schemas + text_tokens(*(tool.name + tool.description for tool in tools))


def request_tokens(request: Request) -> int:
    steps = request.history.steps
    shortened_at = max(steps[0].position if is_summary(steps[0]) else -1, request.history.stubbed_at or -1)
    total = 0
    for step in reversed(steps):
        # A count from before a summary or a stub still includes the text that was replaced.
        if step.message.private.tokens and step.position > shortened_at:
            return total + step.message.private.tokens + sum(map(_message_tokens, step.results))
        total += step_tokens(step)
    return total + fixed_tokens(request)


def _message_tokens(message: Message) -> int:
    calls = (call.name + call.arguments for call in message.toolCalls or ())
    text = text_tokens(text_of(message.content), message.private.instruction, *calls)
    return text + sum(_media_tokens(media) for media in message.private.media if media.copy)


def _media_tokens(media: Media) -> int:
    per_token = FILE_BYTES_PER_TOKEN.get(media.kind)
    return media.sent_size // per_token if per_token else IMAGE_TOKENS
