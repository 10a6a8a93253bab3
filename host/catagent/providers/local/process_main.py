"""The main loop of the child process that runs one local model with mistral.rs.

It reads one JSON line for each `Command`, and writes one for each `Chunk`.
"""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct


class Command(Struct):
    id: int
    options: dict[str, Any] | None = None
    """The engine's options for a new answer, or None to stop generating the answer with this id."""


class Chunk(Struct, omit_defaults=True):
    id: int
    text: str = ""
    thinking: str = ""
    calls: list[tuple[str, str, str]] = []
    """The id, name and arguments of each tool call."""
    hit_limit: bool = False
    usage: tuple[int, int] | None = None
    error: str = ""
    last: bool = False


LOADING = 0
"""The id of the first chunk, which says whether the model was loaded."""


def main(folder: str) -> None:
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Send stdout to stderr, so that the engine's own output cannot corrupt a chunk.
    os.environ.setdefault("RUST_LOG", "off")
    writing = threading.Lock()

    def send(chunk: Chunk) -> None:
        with writing:
            output.write(msgspec.json.encode(chunk) + b"\n")
            output.flush()

    try:
        from mistralrs import Runner, Which

        which: Any = Which.Plain(model_id=folder)
        runner = Runner(which=which, token_source="none")
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        send(Chunk(LOADING, error=str(error) or type(error).__name__))
        return
    send(Chunk(LOADING))

    wanted: set[int] = set()
    # The input ends when the host does, even if the host is killed.
    for line in sys.stdin.buffer:
        command = msgspec.json.decode(line, type=Command)
        if command.options is None:
            wanted.discard(command.id)
        else:
            wanted.add(command.id)
            arguments = (runner, command.id, command.options, wanted, send)
            threading.Thread(target=_generate, args=arguments).start()


def _generate(
    runner: Any, call_id: int, options: dict[str, Any], wanted: set[int], send: Callable[[Chunk], None]
) -> None:
    from mistralrs import ChatCompletionRequest, ToolChoice

    try:
        tool_choice = ToolChoice.Auto if "tool_schemas" in options else None
        request = ChatCompletionRequest(model="default", stream=True, tool_choice=tool_choice, **options)
        for chunk in runner.send_chat_completion_request(request):
            if call_id not in wanted:
                return  # The engine stops generating when its iterator is dropped.
            choice, usage = chunk.choices[0], chunk.usage
            send(
                Chunk(
                    call_id,
                    text=choice.delta.content or "",
                    thinking=choice.delta.reasoning_content or "",
                    calls=[
                        (c.id, c.function.name, c.function.arguments) for c in choice.delta.tool_calls or ()
                    ],
                    hit_limit=choice.finish_reason == "length",
                    usage=usage and (usage.prompt_tokens, usage.completion_tokens),
                )
            )
        send(Chunk(call_id, last=True))
    except BaseException as error:
        send(Chunk(call_id, error=str(error) or type(error).__name__))


if __name__ == "__main__":
    try:
        main(sys.argv[1])
    finally:
        os._exit(0)  # The engine's threads would delay a normal exit.
