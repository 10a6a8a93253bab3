"""Estimates a request's size in tokens, starting from the provider's last count where there is one."""

from collections.abc import Callable

from catagent.providers.request import Request
from catagent.types.history import Step, is_summary
from catagent.types.messages import Media, Message, ToolSpec, text_of

ReadCopy = Callable[[str], bytes]

BYTES_PER_TOKEN = 4
IMAGE_TOKENS = 1500
FILE_BYTES_PER_TOKEN = {"pdf": 50, "audio": 500}
SAMPLES = 32
SAMPLE_CHARACTERS = 256
SMALLEST_MEASURED_TOKENS = 500

_DIGITS_AS_ZEROS = bytes(ord("0" if byte in b"0123456789" else " ") for byte in range(256))


def text_tokens(*texts: str) -> int:
    """Prose takes a token for four letters. A digit, the character after a number and a CJK character each
    take about a whole token.
    """
    eighths = 0
    for text in texts:
        # A long text is judged by evenly spread samples.
        starts = (
            range(0, len(text), len(text) // SAMPLES) if len(text) > 2 * SAMPLES * SAMPLE_CHARACTERS else ()
        )
        sample = "".join(text[start : start + SAMPLE_CHARACTERS] for start in starts) if starts else text
        if sample:
            digits = sample.encode(errors="replace").translate(_DIGITS_AS_ZEROS)
            dense = digits.count(b"0") + digits.count(b"0 ")
            weight = 2 * len(sample) + 6 * dense + 3 * (len(digits) - len(sample))
            eighths += weight * len(text) // len(sample)
    return eighths // 8


def step_tokens(step: Step, read_copy: ReadCopy) -> int:
    return sum(_message_tokens(message, read_copy) for message in (step.message, *step.results))


def fixed_tokens(request: Request) -> int:
    """The system prompt and the tool definitions, which a summary cannot shrink."""
    return text_tokens(request.system) + tool_tokens(request.tools)


def tool_tokens(tools: list[ToolSpec]) -> int:
    schemas = sum(len(tool.parameters) for tool in tools) // BYTES_PER_TOKEN
    return schemas + text_tokens(*(tool.name + tool.description for tool in tools))


def tools_fit(tools: list[ToolSpec], window: int) -> bool:
    """Tools that nobody asked for may take up to half of the model's context window."""
    return tool_tokens(tools) <= window // 2


def request_tokens(request: Request) -> int:
    counted, estimated = _counted_and_estimated(request)
    return counted + round(estimated * request.token_ratio)


def measured_ratio(request: Request, reported: int) -> float:
    """Return the factor for later estimates, given the provider's count of this request's tokens."""
    counted, estimated = _counted_and_estimated(request)
    # A short text says little about the tokenizer, and the tokens of files are only guessed.
    if estimated < max(SMALLEST_MEASURED_TOKENS, counted // 2) or request.history.has_files:
        return request.token_ratio
    ratio = (reported - counted) / estimated
    if not 0.3 < ratio < 4 or abs(ratio - request.token_ratio) < 0.15:
        return request.token_ratio
    return round(max(ratio, 0.8), 1)  # An estimate that is too low does more harm than one that is too high.


def _counted_and_estimated(request: Request) -> tuple[int, int]:
    """Return the provider's last count, and an estimate of what has been added since."""
    steps = request.history.steps
    shortened_at = max(steps[0].position if is_summary(steps[0]) else -1, request.history.stubbed_at or -1)
    total = 0
    for step in reversed(steps):
        # A count from before a summary or a stub still includes the text that was replaced.
        if step.message.private.tokens and step.position > shortened_at:
            results = sum(_message_tokens(result, request.read_copy) for result in step.results)
            return step.message.private.tokens, total + results
        total += step_tokens(step, request.read_copy)
    return 0, total + fixed_tokens(request)


def _message_tokens(message: Message, read_copy: ReadCopy) -> int:
    calls = (call.name + call.arguments for call in message.toolCalls or ())
    text = text_tokens(text_of(message.content), message.private.instruction, *calls)
    return text + sum(_media_tokens(media, read_copy) for media in message.private.media if media.copy)


def _media_tokens(media: Media, read_copy: ReadCopy) -> int:
    if media.kind == "text":
        return text_tokens(read_copy(media.copy or "").decode())
    per_token = FILE_BYTES_PER_TOKEN.get(media.kind)
    return media.sent_size // per_token if per_token else IMAGE_TOKENS
